package io.delayqueue;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One page of a list of messages.
 *
 * @param next the cursor of the next page, or null on the last page
 */
public record MessagePage(
        List<MessageSummary> messages, @Nullable String next) {}
