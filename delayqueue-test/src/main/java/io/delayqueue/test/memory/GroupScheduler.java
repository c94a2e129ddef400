package io.delayqueue.test.memory;

import io.delayqueue.internal.store.GroupClaimOptions;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.RateLimitParams;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/**
 * Maintains the round-robin order of groups, and their concurrency and rate limits. Each eligible group has one
 * scheduled poll: the time from which a claim examines the group. As in Redis, a poll may be scheduled too early but
 * never too late.
 */
@RequiredArgsConstructor
final class GroupScheduler {

    private static final long RESERVATION_RECHECK_MILLIS = 1000;

    final GroupOrderTable orderTable = new GroupOrderTable();

    private final VirtualClock clock;
    private final Map<String, ScheduledPoll> pollByGroup = new HashMap<>();
    private final NavigableSet<ScheduledPoll> scheduledPolls =
            new TreeSet<>(Comparator.comparingDouble(ScheduledPoll::timeMillis)
                    .thenComparingLong(ScheduledPoll::step)
                    .thenComparing(poll -> MessageKey.of(poll.group())));
    private final Map<String, Integer> runningCountByGroup = new HashMap<>();

    private final GroupThrottleTable throttleTable = new GroupThrottleTable();

    /** The earliest due time among the messages added to each group since the last {@link #flush}. */
    private final Map<String, Long> dueMillisByGroup = new HashMap<>();

    /** The groups whose poll the next {@link #flush} recomputes from their first message. */
    private final Set<String> dirtyGroups = new HashSet<>();

    private final ClaimWindowTable claimWindows = new ClaimWindowTable();

    private long step;

    /** The virtual clock can be equal across store operations, so {@code step}, their counter, breaks ties. */
    private record ScheduledPoll(double timeMillis, long step, String group) {}

    /** Selects due messages from one group's {@code candidates}, and returns the selection. */
    interface MessageSelector {
        ClaimSelection selectMessages(Iterable<MessageRecord> candidates, int capacity, long permits);
    }

    void incrementStep() {
        step++;
    }

    /** Undoes {@link GroupOrderTable#reservePosition}. Does nothing if {@code message} is null. */
    void releasePosition(@Nullable MessageRecord message) {
        String group = message == null ? null : message.getGroup();
        if (message != null && group != null) {
            orderTable.removeReservation(group, message);
            dirtyGroups.add(group);
        }
    }

    void removeMessage(String group, MessageRecord message) {
        orderTable.removeMessage(group, message);
        dirtyGroups.add(group);
    }

    void addMessage(String group, MessageRecord message) {
        orderTable.putMessage(group, message);
        dueMillisByGroup.merge(group, message.dueMillis(), Math::min);
    }

    boolean hasThrottledGroups() {
        return !throttleTable.isEmpty();
    }

    void onAttemptEnded(String group, boolean sequential) {
        if (runningCountByGroup.compute(
                                group,
                                (name, runningCount) ->
                                        runningCount == null || runningCount == 1 ? null : runningCount - 1)
                        == null
                || !sequential) {
            dirtyGroups.add(group);
        }
    }

    /** Lets the next claim take more from a group whose last {@code claimedCount} messages have succeeded. */
    void growClaimWindow(String group, int claimedCount) {
        claimWindows.growWindow(group, claimedCount);
    }

    /** Call it after a claim: the groups that are due keep their grown windows until their turn. */
    void storeClaimWindows() {
        claimWindows.storeWindows(group ->
                pollByGroup.containsKey(group) && pollByGroup.get(group).timeMillis() <= clock.millis());
    }

    GroupThrottleTable getThrottleTable() {
        return throttleTable;
    }

    /** Schedules the polls of the groups that the current operation has changed. */
    void flush() {
        for (String group : dirtyGroups) {
            NavigableMap<SequenceKey, MessageRecord> groupMessages =
                    orderTable.getMessagesByGroup().get(group);
            Map.Entry<SequenceKey, MessageRecord> firstEntry =
                    groupMessages == null ? null : groupMessages.firstEntry();
            if (firstEntry == null) {
                claimWindows.removeWindow(group);
            }
            dueMillisByGroup.compute(
                    group,
                    (name, previousDueMillis) -> firstEntry == null
                            ? null
                            : firstEntry.getKey().timeMillis() == SequenceKey.BLOCKING_TIME_MILLIS
                                    ? firstEntry.getValue().dueMillis()
                                    : firstEntry.getKey().timeMillis());
            if (dueMillisByGroup.getOrDefault(group, Long.MAX_VALUE) > clock.millis()) {
                cancelPoll(group);
            }
        }
        dueMillisByGroup.forEach((group, dueMillis) -> schedulePollIfEarlier(
                new ScheduledPoll(Math.max(dueMillis, clock.millis()), dueMillis > clock.millis() ? 0 : step, group)));
        dirtyGroups.clear();
        dueMillisByGroup.clear();
    }

    /** Returns when a claim should next examine any group, or infinity if there is none. */
    double getNextPollTimeMillis(RateLimitParams rateLimit) {
        double nextUnthrottleMillis =
                throttleTable.getNextPermitTimesMillis(rateLimit).min().orElse(Double.POSITIVE_INFINITY);
        return Math.min(
                nextUnthrottleMillis,
                scheduledPolls.isEmpty()
                        ? Double.POSITIVE_INFINITY
                        : scheduledPolls.first().timeMillis());
    }

    /** Returns the time of each scheduled poll, and the time at which each throttled group has its next permit. */
    DoubleStream getPollTimesMillis(RateLimitParams rateLimit) {
        return DoubleStream.concat(
                scheduledPolls.stream().mapToDouble(ScheduledPoll::timeMillis),
                throttleTable.getNextPermitTimesMillis(rateLimit));
    }

    long countDuePolls() {
        return streamDueGroups().count();
    }

    /** Returns the groups that a claim would now poll and not find throttled. */
    List<String> listPollableGroups(RateLimitParams rateLimit) {
        return Stream.concat(
                        throttleTable.listGroupsWithPermit(rateLimit, clock.millis()).stream(),
                        streamDueGroups().filter(group -> !throttleTable.isThrottled(group)))
                .toList();
    }

    int getRunningCount(String group) {
        return runningCountByGroup.getOrDefault(group, 0);
    }

    private Stream<String> streamDueGroups() {
        return scheduledPolls.stream()
                .takeWhile(poll -> poll.timeMillis() <= clock.millis())
                .map(ScheduledPoll::group);
    }

    /**
     * Adds messages from the groups whose poll is due, while {@code selection} has capacity and permits. Returns the
     * messages that were first in their groups although they are not due.
     */
    List<MessageRecord> claimFromDueGroups(
            GroupClaimOptions options, ClaimSelection selection, MessageSelector selector) {
        long nowMillis = clock.millis();
        double rateIntervalMillis = options.rateLimit().intervalMillis();
        Map<String, Double> permitMillisByGroup = unthrottleGroups(options.rateLimit());
        List<String> dueGroups = streamDueGroups()
                // The same read-ahead as in the Lua script, since some polled groups yield no message.
                .limit(Math.min(selection.remainingCapacity, selection.remainingPermits) + 16)
                .toList();
        int equalShare = (int) Math.ceil((double) selection.remainingCapacity / dueGroups.size());
        List<MessageRecord> stalledHeads = new ArrayList<>();
        for (String group : dueGroups) {
            if (!selection.hasCapacity() || selection.remainingPermits < 1) {
                break;
            }
            cancelPoll(group);
            int claimWindow = claimWindows.takeWindow(group, options);
            int runningCount = getRunningCount(group);
            if (runningCount < options.concurrency() && !throttleTable.isThrottled(group)) {
                double firstPermitMillis = permitMillisByGroup.getOrDefault(group, (double) nowMillis);
                int capacityPerGroup =
                        options.concurrency() == 1 ? selection.limitClaimWindow(claimWindow) : equalShare;
                int capacity = Math.min(
                        capacityPerGroup,
                        options.concurrency() == 1 ? capacityPerGroup : options.concurrency() - runningCount);
                long permits = rateIntervalMillis > 0
                        ? (long) Math.floor((nowMillis - firstPermitMillis) / rateIntervalMillis) + 1
                        : capacityPerGroup;
                NavigableMap<SequenceKey, MessageRecord> candidates =
                        orderTable.getCandidates(group, options, nowMillis);
                MessageRecord head =
                        candidates.isEmpty() ? null : candidates.firstEntry().getValue();
                ClaimSelection groupSelection = selector.selectMessages(candidates.values(), capacity, permits);
                if (!groupSelection.messages.isEmpty()) {
                    runningCountByGroup.put(group, runningCount + groupSelection.messages.size());
                }
                dirtyGroups.remove(group);
                if (rateIntervalMillis > 0 && groupSelection.usedPermits > 0) {
                    double lastPermitMillis = firstPermitMillis + (groupSelection.usedPermits - 1) * rateIntervalMillis;
                    throttleTable.throttleGroup(group, lastPermitMillis, selection.receipt);
                } else if (head != null && head.dueMillis() > nowMillis) {
                    dueMillisByGroup.put(group, head.dueMillis());
                    stalledHeads.add(head);
                } else if (head == null && options.strictOrder() && orderTable.hasDueReservation(group, nowMillis)) {
                    dueMillisByGroup.put(group, nowMillis + RESERVATION_RECHECK_MILLIS);
                } else if (runningCount + groupSelection.messages.size() < options.concurrency()) {
                    dirtyGroups.add(group);
                }
            }
        }
        flush();
        return stalledHeads;
    }

    /** Unthrottles the groups whose next permit is due, and returns the time of that permit for each. */
    private Map<String, Double> unthrottleGroups(RateLimitParams rateLimit) {
        Map<String, Double> permitMillisByGroup = new HashMap<>();
        for (String group : throttleTable.listGroupsWithPermit(rateLimit, clock.millis())) {
            double nextPermitMillis = throttleTable.unthrottleGroup(group, rateLimit);
            permitMillisByGroup.put(
                    group, Math.max(nextPermitMillis, clock.millis() - rateLimit.burstToleranceMillis()));
            schedulePollIfEarlier(new ScheduledPoll(nextPermitMillis, 0, group));
        }
        return permitMillisByGroup;
    }

    void schedulePollNow(String group) {
        schedulePollIfEarlier(new ScheduledPoll((double) clock.millis(), step, group));
    }

    private void schedulePollIfEarlier(ScheduledPoll poll) {
        ScheduledPoll existingPoll = pollByGroup.get(poll.group());
        if (existingPoll == null || poll.timeMillis() < existingPoll.timeMillis()) {
            cancelPoll(poll.group());
            pollByGroup.put(poll.group(), poll);
            scheduledPolls.add(poll);
        }
    }

    private void cancelPoll(String group) {
        ScheduledPoll existingPoll = pollByGroup.remove(group);
        if (existingPoll != null) {
            scheduledPolls.remove(existingPoll);
        }
    }
}
