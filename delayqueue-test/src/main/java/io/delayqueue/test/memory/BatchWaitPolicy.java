package io.delayqueue.test.memory;

import io.delayqueue.internal.store.BatchClaimOptions;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.GroupClaimOptions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.DoubleStream;
import lombok.RequiredArgsConstructor;

/** Decides whether due messages keep waiting for their batch to fill. It mirrors {@code include/check-batch-wait.lua}. */
@RequiredArgsConstructor
final class BatchWaitPolicy {

    private static final Decision CLAIM_ALL = new Decision(Long.MAX_VALUE, 0, 0);

    private final MessageTable messageTable;
    private final GroupScheduler groupScheduler;
    private final VirtualClock clock;

    /** How many messages to claim now and, if that is 0, when to check again and how many could be claimed. */
    record Decision(long readyCount, double recheckMillis, int deferredCount) {}

    /**
     * Decides for a batch that is full at {@code targetCount} messages.
     *
     * @param permits the available permits; at least 1
     * @param permitMillis since when the first of them is available
     */
    Decision checkWait(
            ClaimRequest request, BatchClaimOptions options, int targetCount, long permits, double permitMillis) {
        long nowMillis = clock.millis();
        List<MessageRecord> candidates = new ArrayList<>(messageTable.getUngroupedMessages().stream()
                .takeWhile(message -> message.dueMillis() <= nowMillis)
                .limit((long) request.limit() * options.size())
                .toList());
        long fullBatchCount = Math.min(candidates.size() + groupScheduler.countDuePolls(), permits) / targetCount;
        if (fullBatchCount > 0) {
            return new Decision(fullBatchCount * targetCount, 0, 0);
        }
        candidates
                .subList(Math.min(targetCount, candidates.size()), candidates.size())
                .clear();
        int backloggedCount = addGroupCandidates(candidates, request.groupOptions(), targetCount);
        int count = candidates.size();
        if (Math.min(count, permits) >= targetCount || (count == backloggedCount && permits >= count)) {
            return CLAIM_ALL;
        }
        double waitStartMillis = (double)
                candidates.stream().mapToLong(MessageRecord::dueMillis).min().orElseThrow();
        double recheckMillis = count < targetCount ? getNextArrivalMillis(request) : Double.POSITIVE_INFINITY;
        if (permits < count) {
            waitStartMillis = Math.max(waitStartMillis, permitMillis);
            recheckMillis = Math.min(
                    recheckMillis,
                    permitMillis + (count - 1) * request.rateLimit().intervalMillis());
        }
        double claimMillis = waitStartMillis + (double) options.maxWait().toMillis();
        for (MessageRecord candidate : candidates) {
            claimMillis = Math.min(claimMillis, getLatestClaimMillis(candidate, request, options));
        }
        return claimMillis <= nowMillis
                ? CLAIM_ALL
                : new Decision(0, Math.min(claimMillis, recheckMillis), (int) Math.min(count, permits));
    }

    /** Adds the due messages of groups that could join a batch. Returns how many have further due ones behind them. */
    private int addGroupCandidates(List<MessageRecord> candidates, GroupClaimOptions options, int targetCount) {
        int backloggedCount = 0;
        for (String group : groupScheduler.listPollableGroups(options.rateLimit())) {
            int maxCount = Math.min(
                    Math.min(
                            options.concurrency() - groupScheduler.getRunningCount(group),
                            options.rateLimit().intervalMillis() > 0 ? 1 : targetCount),
                    targetCount - candidates.size());
            if (maxCount > 0 && groupScheduler.orderTable.getMessagesByGroup().containsKey(group)) {
                List<MessageRecord> dueMessages =
                        groupScheduler.orderTable.getMessagesByGroup().get(group).values().stream()
                                .takeWhile(message -> message.dueMillis() <= clock.millis())
                                .limit(maxCount + 1L)
                                .toList();
                candidates.addAll(dueMessages.subList(0, Math.min(maxCount, dueMessages.size())));
                backloggedCount += dueMessages.size() > maxCount ? maxCount : 0;
            }
        }
        return backloggedCount;
    }

    /** Returns the next time at which a message becomes due or a group is polled. */
    private double getNextArrivalMillis(ClaimRequest request) {
        long nowMillis = clock.millis();
        return DoubleStream.concat(
                        messageTable.getMessagesDueAfter(nowMillis).stream()
                                .limit(1)
                                .mapToDouble(MessageRecord::dueMillis),
                        groupScheduler.getPollTimesMillis(request.groupOptions().rateLimit()))
                .filter(timeMillis -> timeMillis > nowMillis)
                .min()
                .orElse(Double.POSITIVE_INFINITY);
    }

    private static double getLatestClaimMillis(MessageRecord message, ClaimRequest request, BatchClaimOptions options) {
        ClaimedMessage claim = message.toClaimedMessage("", 0);
        if (options.computeBatchKey(claim) == null || message.body().options().series() != null) {
            return (double) message.dueMillis();
        }
        Duration expiry = claim.resolveExpiry(request.expireAfter());
        long halfExpiryMillis = expiry == null ? 0 : expiry.toMillis() / 2;
        return expiry == null ? Double.POSITIVE_INFINITY : (double) (claim.scheduledForMillis() + halfExpiryMillis);
    }
}
