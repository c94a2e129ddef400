package io.delayqueue;

import org.jspecify.annotations.Nullable;

/**
 * A message group that has waiting messages.
 *
 * @param waiting the number of waiting messages, whether or not they are due
 * @param blockedBy the failed message that blocks the group, or null. If it is a replayed occurrence or an in-doubt
 *     copy, its {@link MessageSummary#id()} addresses only it
 */
public record GroupSummary(
        String group, long waiting, @Nullable MessageSummary blockedBy) {}
