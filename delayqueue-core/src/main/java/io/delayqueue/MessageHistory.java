package io.delayqueue;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The history entries of one message id.
 *
 * @param finished the entries, newest first; up to 20 for each queue
 * @param since the start of the retained history: a message that finished earlier may be missing. Null if history is
 *     disabled.
 */
public record MessageHistory(
        List<FinishedMessage> finished, @Nullable Instant since) {}
