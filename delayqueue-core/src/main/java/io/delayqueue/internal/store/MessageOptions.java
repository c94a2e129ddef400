package io.delayqueue.internal.store;

import java.time.Duration;
import java.util.List;
import lombok.With;
import org.jspecify.annotations.Nullable;

/**
 * The optional properties of a message. The first message with any option upgrades its queue to stored format 2, or to
 * format 3 if 0.2.0 would misread it.
 *
 * @param series the recurrence rule and state of a recurring message
 * @param expireAfter how long after its requested due time the message may still start
 * @param maxWait the maximum time by which replacements can delay the message (debounce)
 * @param retryDelays replaces the queue's retry delays; empty for no retry
 * @param timeout replaces the queue's handler timeout
 */
@With
public record MessageOptions(
        @Nullable SerializedRecurrence series,
        @Nullable Duration expireAfter,
        @Nullable Duration maxWait,
        @Nullable String group,
        @Nullable List<Duration> retryDelays,
        @Nullable Duration timeout) {

    /** No options. */
    public static final MessageOptions NONE = new MessageOptions(null, null, null, null, null, null);

    /** Returns whether no option is set. */
    public boolean isEmpty() {
        return series == null
                && expireAfter == null
                && maxWait == null
                && group == null
                && retryDelays == null
                && timeout == null;
    }
}
