package io.delayqueue;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The health of this instance's consumer of one queue.
 *
 * @param queueCode the consumer's queue
 * @param started whether the consumer has been started and not yet stopped
 * @param stalled whether the consumer has made no progress for 10 seconds despite due messages and free workers
 * @param outage the reason why the consumer's requests to Redis fail, or null if they succeed
 * @param stuckHandlers the number of handlers that ignore their interrupt; see {@link StuckHandler}
 * @param longestStuckHandlers up to 10 of those, in descending order of running time
 * @param unreadableRule why the consumer could not read the rule of a recurring message within the last minute, or
 *     null. It leaves such a message to other instances and consumes the rest, so it is still {@link #healthy}.
 */
public record ConsumerStatus(
        String queueCode,
        boolean started,
        boolean stalled,
        @Nullable String outage,
        int stuckHandlers,
        List<StuckHandler> longestStuckHandlers,
        @Nullable String unreadableRule) {

    /** Creates a status that lists no stuck handler. */
    public ConsumerStatus(
            String queueCode, boolean started, boolean stalled, @Nullable String outage, int stuckHandlers) {
        this(queueCode, started, stalled, outage, stuckHandlers, List.of(), null);
    }

    /** Returns true if there is no stall, outage or stuck handler. A consumer that is not started is healthy. */
    public boolean healthy() {
        return !stalled && outage == null && stuckHandlers == 0;
    }
}
