package io.delayqueue.test.memory;

import io.delayqueue.internal.store.RateLimitParams;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.DoubleStream;

/**
 * The groups that wait for their rate limit. It stores the time of each one's last permit, not of the next, so that a
 * changed limit applies immediately.
 */
final class GroupThrottleTable {

    private final Map<String, Double> lastPermitMillisByGroup = new HashMap<>();

    boolean isEmpty() {
        return lastPermitMillisByGroup.isEmpty();
    }

    boolean isThrottled(String group) {
        return lastPermitMillisByGroup.containsKey(group);
    }

    void throttleGroup(String group, double lastPermitMillis, PermitReceipt receipt) {
        lastPermitMillisByGroup.put(group, lastPermitMillis);
        receipt.lastPermitMillisByGroup.put(group, lastPermitMillis);
    }

    /** Ends the throttling of {@code group}, and returns the time of its next permit. */
    double unthrottleGroup(String group, RateLimitParams rateLimit) {
        return Objects.requireNonNull(lastPermitMillisByGroup.remove(group)) + rateLimit.intervalMillis();
    }

    /** Refunds one permit of a group, unless a claim after that of {@code receipt} has used one. */
    void refundPermit(String group, PermitReceipt receipt, RateLimitParams rateLimit) {
        Double lastPermitMillis = lastPermitMillisByGroup.get(group);
        if (lastPermitMillis != null && lastPermitMillis.equals(receipt.lastPermitMillisByGroup.get(group))) {
            throttleGroup(group, lastPermitMillis - rateLimit.intervalMillis(), receipt);
        }
    }

    /** Returns the time at which each throttled group has its next permit. */
    DoubleStream getNextPermitTimesMillis(RateLimitParams rateLimit) {
        return lastPermitMillisByGroup.values().stream()
                .mapToDouble(lastPermitMillis -> lastPermitMillis + rateLimit.intervalMillis());
    }

    /** Returns the throttled groups whose next permit is due at {@code nowMillis}. */
    List<String> listGroupsWithPermit(RateLimitParams rateLimit, long nowMillis) {
        return lastPermitMillisByGroup.entrySet().stream()
                .filter(entry -> entry.getValue() + rateLimit.intervalMillis() <= nowMillis)
                .map(Map.Entry::getKey)
                .toList();
    }
}
