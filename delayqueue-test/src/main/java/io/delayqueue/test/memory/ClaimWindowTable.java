package io.delayqueue.test.memory;

import io.delayqueue.internal.store.GroupClaimOptions;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;

/** How many messages a claim may take from each ordered group. It mirrors {@code include/size-group-claims.lua}. */
final class ClaimWindowTable {

    /** The windows that the current operation has earned. */
    private final Map<String, Integer> earnedWindowByGroup = new HashMap<>();

    /** The windows of the groups that wait for their turn. */
    private final Map<String, Integer> storedWindowByGroup = new HashMap<>();

    /** Grows the window of a group whose previous claim of {@code claimedCount} messages has succeeded. */
    void growWindow(String group, int claimedCount) {
        earnedWindowByGroup.put(group, GroupClaimOptions.WINDOW_GROWTH_FACTOR * claimedCount);
    }

    /** Returns the window for a claim from {@code group}, and resets it. */
    int takeWindow(String group, GroupClaimOptions options) {
        int window = earnedWindowByGroup.getOrDefault(group, storedWindowByGroup.getOrDefault(group, 0));
        removeWindow(group);
        return Math.min(options.maxClaimsPerGroup(), Math.max(GroupClaimOptions.INITIAL_WINDOW, window));
    }

    void removeWindow(String group) {
        earnedWindowByGroup.remove(group);
        storedWindowByGroup.remove(group);
    }

    /** Keeps the earned windows of the groups that are due beyond the current operation. */
    void storeWindows(Predicate<String> isDue) {
        earnedWindowByGroup.keySet().removeIf(isDue.negate());
        storedWindowByGroup.putAll(earnedWindowByGroup);
        earnedWindowByGroup.clear();
    }
}
