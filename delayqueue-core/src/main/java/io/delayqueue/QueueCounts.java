package io.delayqueue;

import java.time.Duration;

/**
 * The number of a queue's messages in each state, over all instances.
 *
 * @param waiting messages that wait for their due time, a retry or a worker
 * @param overdue waiting messages that are due
 * @param running messages that a consumer has claimed
 * @param held ids that have a change stored for an unfinished transaction
 * @param dead dead letters
 * @param lag the time since the first waiting message became due, or zero if none is due. While messages wait for
 *     their batch to fill, it excludes {@code batch-wait}.
 * @param paused whether the queue is paused
 */
public record QueueCounts(
        long waiting, long overdue, long running, long held, long dead, Duration lag, boolean paused) {

    /** The counts of an empty queue. */
    public static final QueueCounts EMPTY = new QueueCounts(0, 0, 0, 0, 0, Duration.ZERO, false);

    /** Returns the sum with another partition's counts. It has the larger lag, and is paused if either is. */
    public QueueCounts plus(QueueCounts other) {
        return new QueueCounts(
                waiting + other.waiting,
                overdue + other.overdue,
                running + other.running,
                held + other.held,
                dead + other.dead,
                lag.compareTo(other.lag) >= 0 ? lag : other.lag,
                paused || other.paused);
    }
}
