package io.delayqueue.internal.spring.transaction.log;

import io.delayqueue.DelayQueueTransaction;
import java.util.concurrent.CompletableFuture;

/** Inserts log rows in one reactive transaction. It refers to no type of R2DBC, which is optional. */
public interface ReactiveLogWriter {

    /** The writer of a transaction that is not logged. */
    ReactiveLogWriter NONE = transaction -> CompletableFuture.completedFuture(false);

    /**
     * Inserts the row of {@code transaction} without blocking. It must complete before the first hold.
     *
     * @return a future that tells whether the database has a log, or fails with a {@code DataAccessException}
     */
    CompletableFuture<Boolean> insertRow(DelayQueueTransaction transaction);
}
