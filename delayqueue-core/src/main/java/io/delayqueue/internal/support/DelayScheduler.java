package io.delayqueue.internal.support;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** A {@link Ticker} that also runs delayed tasks, so that tests can replace both with virtual time. */
public interface DelayScheduler extends Ticker {

    /** Uses the system clock. Tasks run on the shared delay thread of {@link CompletableFuture}. */
    DelayScheduler SYSTEM = new DelayScheduler() {
        @Override
        public long nanoTime() {
            return System.nanoTime();
        }

        @Override
        public void schedule(long delayNanos, Runnable task) {
            CompletableFuture.delayedExecutor(delayNanos, TimeUnit.NANOSECONDS, Runnable::run)
                    .execute(task);
        }
    };

    /** Runs {@code task}, which must not block, after {@code delayNanos}. */
    void schedule(long delayNanos, Runnable task);
}
