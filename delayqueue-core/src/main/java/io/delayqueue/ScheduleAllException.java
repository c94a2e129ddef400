package io.delayqueue;

import java.util.Collections;
import java.util.SortedMap;
import java.util.SortedSet;

/**
 * Thrown if {@link DelayQueueService#scheduleAll} fails before all messages are confirmed. Indexes are zero-based and
 * refer to the list that was passed. A message in neither {@link #stored()} nor {@link #uncertain()} was not stored.
 */
public final class ScheduleAllException extends DelayQueueException {

    private static final long serialVersionUID = 1L;

    private final transient SortedMap<Integer, ScheduleResult> stored;
    private final transient SortedSet<Integer> uncertain;

    /** Creates an exception for a list of {@code totalCount} messages. */
    public ScheduleAllException(
            int totalCount, SortedMap<Integer, ScheduleResult> stored, SortedSet<Integer> uncertain, Throwable cause) {
        super(
                "Of %d messages, %d were stored and %d more may have been. %s"
                        .formatted(totalCount, stored.size(), uncertain.size(), cause.getMessage()),
                !stored.isEmpty() || !uncertain.isEmpty(),
                cause);
        this.stored = Collections.unmodifiableSortedMap(stored);
        this.uncertain = Collections.unmodifiableSortedSet(uncertain);
    }

    /** Returns the results that Redis confirmed, by index. */
    public SortedMap<Integer, ScheduleResult> stored() {
        return stored;
    }

    /** Returns the indexes of the messages that were sent but not confirmed. */
    public SortedSet<Integer> uncertain() {
        return uncertain;
    }
}
