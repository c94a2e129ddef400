package io.delayqueue.test.memory;

import io.delayqueue.internal.store.MessageKey;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The rate-limit permits that one claim used. A permit can be refunded only while the limit's state is still the one
 * recorded here, which means that no later claim has used a permit of that limit. Permits that are in the
 * {@link PermitLog} can always be refunded.
 */
final class PermitReceipt {

    /** The keys of the messages that used a permit. */
    final Set<MessageKey> chargedKeys = new HashSet<>();

    /** The time of each group's last permit after the claim. */
    final Map<String, Double> lastPermitMillisByGroup = new HashMap<>();

    /** The time of the queue's next permit after the claim; NaN, which equals no time, without a rate limit. */
    double nextPermitMillis = Double.NaN;

    /** The time of the claim if its permits are also in the {@link PermitLog}; otherwise null. */
    @Nullable
    Long loggedAtMillis;
}
