package io.delayqueue.internal.producer;

/**
 * Provokes an imminent {@link StackOverflowError} before a write changes any shared state. Thrown later, the error
 * could leave a shared batch half sent, or leak a connection from Redisson's pool.
 */
final class StackDepthGuard {

    private static final int FRAMES_PER_KB = 12;

    private StackDepthGuard() {}

    /** Throws a {@link StackOverflowError} unless about {@code kilobytes} of stack are free. */
    static void requireFreeStack(int kilobytes) {
        recurse(kilobytes * FRAMES_PER_KB, 1, 2, 3, 4, 5, 6, 7, 8);
    }

    // The arguments are used after the recursive call, so the JIT compiler must keep them in every frame.
    @SuppressWarnings("TooManyParameters")
    private static long recurse(int remainingFrames, long a, long b, long c, long d, long e, long f, long g, long h) {
        if (remainingFrames == 0) {
            return a;
        }
        return ((((((recurse(remainingFrames - 1, b, c, d, e, f, g, h, a + 1) ^ a) + b) ^ c) + d) ^ e) + f ^ g) + h;
    }
}
