package io.delayqueue;

/**
 * Buffers calls and ties them to a database transaction by a two-phase commit. Call {@link #hold()} (prepare) just
 * before the database commit, then {@link #release()} (commit) after it or {@link #discard()} (rollback) after a
 * rollback. If the database's outcome is unknown, call neither. The Spring Boot starter does this automatically.
 *
 * <p>Only one thread at a time may use a transaction. An interrupt aborts none of these steps.
 *
 * <p>A transaction accepts at most 1,000,000 calls and 256 MB; a further call throws {@link IllegalArgumentException}.
 * A call after the transaction has ended throws {@link IllegalStateException}.
 */
public interface DelayQueueTransaction extends DelayQueueService {

    /** Returns a savepoint for {@link #rollbackTo}. Savepoint 0 is the start of the transaction. */
    int savepoint();

    /** Undoes the calls made since {@code savepoint}, including held ones. A Redis failure is logged, not thrown. */
    void rollbackTo(int savepoint);

    /**
     * Prepares the commit: stores the buffered calls in Redis as held, where they change no message yet.
     * Claims already wait for them: for a message that they would change, and for their positions in groups. Each later
     * call is stored as held immediately. If neither {@link #release()} nor {@link #discard()} follows within the
     * transaction's in-doubt timeout, the messages are released {@link Delivery#inDoubt() in doubt} and the
     * cancellations are dropped. The timeout does not elapse while this method runs.
     *
     * @throws DelayQueueException if Redis did not confirm the calls; the database transaction must then roll back
     */
    void hold();

    /**
     * Starts a heartbeat that extends the in-doubt timeout for as long as this process is alive and can reach Redis,
     * however long the database commit takes. {@link #release()}, {@link #discard()} or {@link #leaveInDoubt()} must
     * follow.
     */
    void keepHeld();

    /**
     * Stops the heartbeat of {@link #keepHeld()} because the database's outcome is unknown. {@link #release()} and
     * {@link #discard()} still work, after the in-doubt timeout only on messages that have not run.
     */
    void leaveInDoubt();

    /**
     * Commits: applies the held calls. This method does not wait for Redis, but this thread's later calls
     * observe the changes, no claim or settlement can precede them, and closing the engine waits for them. A failure is logged,
     * not thrown, and the release is retried until Redis is reachable or the engine is closed.
     */
    void release();

    /** Rolls back: drops the calls. A failure is logged and retried, as for {@link #release()}. */
    void discard();
}
