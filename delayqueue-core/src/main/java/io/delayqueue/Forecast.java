package io.delayqueue;

import java.time.Instant;
import java.util.List;

/**
 * Counts of waiting messages by due time.
 *
 * @param from the start of the first interval, on Redis's clock
 * @param overdue the number of messages that are already due
 * @param counts the number of messages due in each interval; an interval includes its start and excludes its end
 * @param later the number of messages due after the last interval
 * @param problems in a forecast over all queues, the errors of the queues that could not be counted
 */
public record Forecast(Instant from, long overdue, List<Long> counts, long later, List<String> problems) {}
