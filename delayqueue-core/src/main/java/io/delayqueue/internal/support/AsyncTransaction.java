package io.delayqueue.internal.support;

import java.util.concurrent.CompletableFuture;

/**
 * The non-blocking steps of a {@code DelayQueueTransaction}, which every transaction of an engine implements. No other
 * method of the transaction may be called until a step's future is complete. It usually completes on a network thread.
 */
public interface AsyncTransaction {

    /** Holds the buffered calls. The future fails with a {@code DelayQueueException} if Redis does not confirm them. */
    CompletableFuture<?> holdAsync();

    /** Releases the calls. The future completes normally once the release has been submitted. */
    CompletableFuture<?> releaseAsync();

    /**
     * Discards the calls. The future completes normally when the first attempt has ended, or at once after a failed
     * hold.
     */
    CompletableFuture<?> discardAsync();
}
