package io.delayqueue.internal.store;

import io.delayqueue.StuckHandler;
import java.util.Comparator;
import java.util.List;

/**
 * The stuck handlers of one or several consumers.
 *
 * @param count the number of stuck handlers
 * @param longestRunning up to 10 of them, in descending order of running time
 */
public record StuckHandlerReport(int count, List<StuckHandler> longestRunning) {

    public static final StuckHandlerReport NONE = new StuckHandlerReport(0, List.of());

    private static final int MAX_LISTED_COUNT = 10;

    /** Sorts and truncates {@code longestRunning}. */
    public StuckHandlerReport {
        longestRunning = longestRunning.stream()
                .sorted(Comparator.comparing(StuckHandler::runningTime).reversed())
                .limit(MAX_LISTED_COUNT)
                .toList();
    }
}
