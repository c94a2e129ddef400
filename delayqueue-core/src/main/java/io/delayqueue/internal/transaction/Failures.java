package io.delayqueue.internal.transaction;

import org.jspecify.annotations.Nullable;

/** Keeps the first failure of several independent steps, so that it does not prevent the others. Not thread-safe. */
final class Failures {

    private @Nullable RuntimeException firstFailure;

    void runCatching(Runnable step) {
        try {
            step.run();
        } catch (RuntimeException e) {
            firstFailure = firstFailure == null ? e : firstFailure;
        }
    }

    void throwIfAny() {
        if (firstFailure != null) {
            throw firstFailure;
        }
    }
}
