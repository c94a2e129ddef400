package io.delayqueue.internal.support;

import io.netty.channel.EventLoop;
import io.netty.util.internal.ThreadExecutorMap;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import reactor.core.scheduler.Schedulers;

/**
 * Detects event loop threads: Netty's, and Reactor's non-blocking ones. Waiting for Redis there stalls every other
 * connection of that thread, and on Redisson's own event loop it could deadlock.
 */
public final class EventLoopGuard {

    // Neither a thread's class nor its name identifies an event loop, since Netty's blocking pools have the same ones.
    private static final BooleanSupplier NETTY_CHECK =
            disableIfUnlinkable(() -> ThreadExecutorMap.currentExecutor() instanceof EventLoop);

    // A method reference would be linked outside disableIfUnlinkable.
    private static final BooleanSupplier REACTOR_CHECK = disableIfUnlinkable(() -> Schedulers.isInNonBlockingThread());

    private EventLoopGuard() {}

    /**
     * Checks that the current thread may block. Call it before sending the request, so that a rejected call has no
     * effect.
     *
     * @throws IllegalStateException on an event loop thread
     */
    public static void requireBlockingAllowed() {
        if (!isBlockingAllowed()) {
            throw new IllegalStateException("This call waits for Redis, so it cannot be made on the event loop thread "
                    + Thread.currentThread().getName()
                    + ". Use ReactiveDelayQueueService (without Spring, scheduleAsync and the other async calls),"
                    + " or make the call on a thread that may block.");
        }
    }

    /** Returns false on an event loop thread. */
    public static boolean isBlockingAllowed() {
        return !NETTY_CHECK.getAsBoolean() && !REACTOR_CHECK.getAsBoolean();
    }

    /** Returns the Netty event loop that runs on the current thread, or null on any other thread. */
    public static @Nullable Executor findNettyEventLoop() {
        return NETTY_CHECK.getAsBoolean() ? ThreadExecutorMap.currentExecutor() : null;
    }

    /** An application may exclude a library, which then has no threads to detect. */
    private static BooleanSupplier disableIfUnlinkable(BooleanSupplier check) {
        try {
            boolean unused = check.getAsBoolean();
            return check;
        } catch (LinkageError e) {
            return () -> false;
        }
    }
}
