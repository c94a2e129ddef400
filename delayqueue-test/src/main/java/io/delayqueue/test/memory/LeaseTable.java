package io.delayqueue.test.memory;

import io.delayqueue.internal.store.AttemptHistory;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.GroupClaimOptions;
import io.delayqueue.internal.store.PoisonCheck;
import io.delayqueue.internal.store.RateLimitParams;
import io.delayqueue.internal.store.RecoveryResult;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import lombok.RequiredArgsConstructor;

/** Claims due messages under leases, applies the queue's rate limit, and recovers the messages of expired leases. */
@RequiredArgsConstructor
final class LeaseTable {

    private final MessageTable messageTable;
    private final GroupScheduler groupScheduler;
    private final VirtualClock clock;
    private final BatchClaimer batchClaimer;
    private final HeldChangeTable heldChangeTable;
    private final Map<String, Lease> leasesById = new TreeMap<>();
    private final Map<PermitReceipt, List<ClaimedMessage>> pendingRefunds = new LinkedHashMap<>();
    private final List<PermitReceipt> newReceipts = new ArrayList<>();
    private double nextPermitMillis;
    private RateLimitParams groupRateLimit = RateLimitParams.NONE;

    /** {@code unsettledMessages} is keyed by {@link ClaimedMessage#position()}. */
    private record Lease(
            String leaseId,
            long expiresAtMillis,
            Map<Integer, MessageRecord> unsettledMessages,
            ClaimSelection selection) {}

    void claimMessages(String leaseId, ClaimRequest request) {
        double firstPermitMillis = computeNextPermitMillis(request);
        double rateIntervalMillis = request.rateLimit().intervalMillis();
        long permits = rateIntervalMillis > 0
                ? (long) Math.floor((clock.millis() - firstPermitMillis) / rateIntervalMillis) + 1
                : Integer.MAX_VALUE;
        if (!request.groupOptions().strictOrder()) {
            resequenceAtDueTimes(
                    groupScheduler.orderTable.findBlockingMessages(GroupClaimOptions.MAX_UNBLOCKED_PER_REQUEST));
        }
        int usedPermits = request.batchOptions() == null || request.limit() == 0
                ? claimUnderLease(leaseId, request, new ClaimSelection(request.limit(), permits, null)).usedPermits
                : batchClaimer.claimBatches(
                        request,
                        request.batchOptions(),
                        permits,
                        firstPermitMillis,
                        (selection, leaseIndex) -> claimUnderLease(toLeaseId(leaseId, leaseIndex), request, selection));
        if (rateIntervalMillis > 0 && usedPermits > 0) {
            nextPermitMillis = firstPermitMillis + usedPermits * rateIntervalMillis;
            int chargedCount = 0;
            for (PermitReceipt receipt : newReceipts) {
                chargedCount += receipt.chargedKeys.size();
                receipt.nextPermitMillis = firstPermitMillis + chargedCount * rateIntervalMillis;
                receipt.loggedAtMillis = getPermitsPerPeriod(request) > 0 ? clock.millis() : null;
            }
        } else if (usedPermits > 0) {
            nextPermitMillis = 0;
        }
        if (usedPermits > 0 && getPermitsPerPeriod(request) == 0) {
            batchClaimer.permitLog.clear();
        }
        newReceipts.clear();
        groupScheduler.storeClaimWindows();
    }

    private void claimFromGroups(
            GroupClaimOptions options, ClaimSelection selection, GroupScheduler.MessageSelector selector) {
        List<MessageRecord> stalledHeads = groupScheduler.claimFromDueGroups(options, selection, selector);
        if (!options.strictOrder()) {
            resequenceAtDueTimes(stalledHeads);
        }
    }

    /** Orders waiting messages by their due times, so that they no longer block their groups. */
    private void resequenceAtDueTimes(List<MessageRecord> messages) {
        messages.forEach(message -> messageTable.getIdLockTable().releaseWaitingMessage(message.key()));
        for (MessageRecord stalledMessage : messages) {
            MessageRecord message = Objects.requireNonNull(messageTable.findWaiting(stalledMessage.key()));
            messageTable.resequenceWaiting(message.withSequenceKey(groupScheduler.orderTable.createSequenceKey(
                    Math.max(message.dueMillis(), SequenceKey.BLOCKING_TIME_MILLIS + 1))));
        }
        groupScheduler.flush();
    }

    /** Records that an unsettled claim ends without having started. {@link #applyRefunds} returns its permits. */
    void addRefund(ClaimedMessage claim) {
        PermitReceipt receipt = getSelection(claim).receipt;
        if (receipt.chargedKeys.contains(claim.key())) {
            pendingRefunds.computeIfAbsent(receipt, key -> new ArrayList<>()).add(claim);
        }
    }

    /** Applies the refunds in reverse order, because refunding a later lease can make an earlier one refundable. */
    void applyRefunds(ClaimRequest request) {
        List<PermitReceipt> receipts = new ArrayList<>(pendingRefunds.keySet());
        Collections.reverse(receipts);
        for (PermitReceipt receipt : receipts) {
            Objects.requireNonNull(pendingRefunds.remove(receipt))
                    .forEach(claim -> refundPermits(claim, receipt, request));
        }
    }

    private static int getPermitsPerPeriod(ClaimRequest request) {
        return request.batchOptions() == null ? 0 : request.batchOptions().permitsPerPeriod();
    }

    private void refundPermits(ClaimedMessage claim, PermitReceipt receipt, ClaimRequest request) {
        double intervalMillis = request.rateLimit().intervalMillis();
        Long loggedAtMillis = request.batchOptions() == null ? null : receipt.loggedAtMillis;
        if (intervalMillis > 0
                && nextPermitMillis > 0
                && (loggedAtMillis != null || nextPermitMillis == receipt.nextPermitMillis)) {
            nextPermitMillis -= intervalMillis;
            receipt.nextPermitMillis -= intervalMillis;
            if (loggedAtMillis != null) {
                batchClaimer.permitLog.removePermit(
                        loggedAtMillis, getPermitsPerPeriod(request) * intervalMillis, clock.millis());
            }
        }
        String group = claim.group();
        if (group != null) {
            groupScheduler
                    .getThrottleTable()
                    .refundPermit(group, receipt, request.groupOptions().rateLimit());
        }
    }

    /** Grows the window of a group if {@code claim}, which has succeeded, is the group's last in its lease. */
    void growClaimWindow(ClaimedMessage claim, String group) {
        List<MessageRecord> messages = getSelection(claim).messages;
        if (claim.position() == messages.size()
                || !group.equals(messages.get(claim.position()).getGroup())) {
            groupScheduler.growClaimWindow(group, (int) messages.stream()
                    .filter(message -> group.equals(message.getGroup()))
                    .count());
        }
    }

    private ClaimSelection getSelection(ClaimedMessage claim) {
        return Objects.requireNonNull(leasesById.get(claim.leaseId())).selection();
    }

    /** Returns the ids of the leases that the request with {@code firstLeaseId} has created. */
    List<String> getLeaseIds(String firstLeaseId) {
        return IntStream.iterate(0, leaseIndex -> leaseIndex + 1)
                .mapToObj(leaseIndex -> toLeaseId(firstLeaseId, leaseIndex))
                .takeWhile(leasesById::containsKey)
                .toList();
    }

    private static String toLeaseId(String firstLeaseId, int leaseIndex) {
        return leaseIndex == 0 ? firstLeaseId : firstLeaseId + "/" + leaseIndex;
    }

    private ClaimSelection claimUnderLease(String leaseId, ClaimRequest request, ClaimSelection selection) {
        long nowMillis = clock.millis();
        GroupScheduler.MessageSelector selector = (candidates, capacity, permits) -> {
            ClaimSelection partialSelection =
                    selection.selectDueMessages(candidates, capacity, permits, request.expireAfter(), nowMillis);
            selection.retainClaimed(
                    partialSelection, message -> tryClaim(message, request), request.expireAfter(), nowMillis);
            return partialSelection;
        };
        groupRateLimit = request.groupOptions().rateLimit();
        boolean groupsAreDue = groupScheduler.getNextPollTimeMillis(groupRateLimit) <= nowMillis;
        if (groupsAreDue && request.groupOptions().claimGroupsFirst() && selection.hasCapacity()) {
            claimFromGroups(request.groupOptions(), selection, selector);
        }
        boolean mayHaveMore = true;
        while (mayHaveMore && selection.hasCapacity()) {
            ClaimSelection partialSelection = selector.selectMessages(
                    messageTable.getUngroupedMessages(), selection.remainingCapacity, selection.remainingPermits);
            mayHaveMore = partialSelection.rejectedCount > 0;
        }
        if (groupsAreDue && !request.groupOptions().claimGroupsFirst() && selection.hasCapacity()) {
            claimFromGroups(request.groupOptions(), selection, selector);
        }
        Map<Integer, MessageRecord> unsettledMessages = new TreeMap<>();
        selection.messages.forEach(message -> unsettledMessages.put(unsettledMessages.size() + 1, message));
        if (!unsettledMessages.isEmpty()) {
            leasesById.put(
                    leaseId,
                    new Lease(leaseId, nowMillis + request.leaseDuration().toMillis(), unsettledMessages, selection));
        }
        newReceipts.add(selection.receipt);
        return selection;
    }

    private boolean tryClaim(MessageRecord message, ClaimRequest request) {
        boolean isLocked = messageTable
                .getIdLockTable()
                .lockOrBlock(message, request.groupOptions().strictOrder(), heldChangeTable.blocksClaim(message.key()));
        if (isLocked) {
            messageTable.markRunning(message);
        }
        return isLocked;
    }

    /** Returns the time of the next permit under the request's rate limit. */
    double computeNextPermitMillis(ClaimRequest request) {
        if (request.rateLimit().intervalMillis() == 0) {
            return 0;
        }
        nextPermitMillis =
                Math.min(nextPermitMillis, clock.millis() + request.rateLimit().intervalMillis());
        double millisAfterBursts = getPermitsPerPeriod(request) > 0
                ? 0
                : batchClaimer.permitLog.getPermitMillisAfterBursts(
                        request.rateLimit().intervalMillis());
        return Math.max(
                Math.max(nextPermitMillis, millisAfterBursts),
                clock.millis() - request.rateLimit().burstToleranceMillis());
    }

    /** Returns whether the queue has used a permit within the last second, or a group waits for one. */
    boolean isRateLimited() {
        return nextPermitMillis > clock.millis() - 1000 || groupScheduler.hasThrottledGroups();
    }

    List<ClaimedMessage> getClaims(String leaseId) {
        Lease lease = leasesById.get(leaseId);
        List<ClaimedMessage> claims = new ArrayList<>();
        if (lease != null) {
            lease.unsettledMessages()
                    .forEach((position, message) -> claims.add(
                            messageTable.getRunningMessage(message.key()).toClaimedMessage(leaseId, position)));
        }
        return claims;
    }

    /** Extends a lease, and returns false if it does not exist. */
    boolean renew(String leaseId, Duration leaseDuration) {
        return leasesById.computeIfPresent(
                        leaseId,
                        (key, lease) -> new Lease(
                                leaseId,
                                clock.millis() + leaseDuration.toMillis(),
                                lease.unsettledMessages(),
                                lease.selection()))
                != null;
    }

    boolean isUnsettled(ClaimedMessage claim) {
        Lease lease = leasesById.get(claim.leaseId());
        return lease != null && lease.unsettledMessages().containsKey(claim.position());
    }

    void markSettled(ClaimedMessage claim) {
        leasesById.computeIfPresent(claim.leaseId(), (leaseId, lease) -> {
            lease.unsettledMessages().remove(claim.position());
            return lease.unsettledMessages().isEmpty() ? null : lease;
        });
    }

    List<RecoveryResult.RecoveredMessage> recoverExpiredLeases() {
        List<Lease> expiredLeases = leasesById.values().stream()
                .filter(lease -> lease.expiresAtMillis() <= clock.millis())
                .sorted(Comparator.comparingLong(Lease::expiresAtMillis))
                .toList();
        List<RecoveryResult.RecoveredMessage> recoveredMessages = new ArrayList<>();
        for (Lease lease : expiredLeases) {
            leasesById.remove(lease.leaseId());
            lease.unsettledMessages()
                    .values()
                    .forEach(message -> recoveredMessages.add(
                            recoverMessage(messageTable.getRunningMessage(message.key()), lease.expiresAtMillis())));
            groupScheduler.flush();
            messageTable.getIdLockTable().releaseLocks();
        }
        return recoveredMessages;
    }

    private RecoveryResult.RecoveredMessage recoverMessage(MessageRecord claimedMessage, long expiresAtMillis) {
        messageTable.getSeriesScheduler().mergeSeriesChange(claimedMessage.key(), true);
        MessageRecord runningMessage = messageTable.getRunningMessage(claimedMessage.key());
        AttemptHistory history = runningMessage.attemptHistory();
        int attemptNumber =
                history.attemptCount() + runningMessage.key().getKind().getAttemptIncrement();
        PoisonCheck poisonCheck = history.poisonCheck();
        if (claimedMessage.getGroup() != null) {
            groupScheduler.onAttemptEnded(Objects.requireNonNull(claimedMessage.getGroup()), false);
        }
        boolean isActive = messageTable.removeRunning(runningMessage.key(), null);
        if (isActive) {
            messageTable.put(runningMessage
                    .withFirstScheduledAtMillis(null)
                    .withAttemptHistory(history.withAttemptCount(attemptNumber)
                            .withLostLeaseCount(history.lostLeaseCount() + 1)
                            .withPoisonCheck(
                                    poisonCheck != null && poisonCheck.leaseExpiredAtMillis() == 0
                                            ? poisonCheck.withLeaseExpiredAtMillis(expiresAtMillis)
                                            : poisonCheck)));
        }
        return new RecoveryResult.RecoveredMessage(
                runningMessage.key().id(),
                attemptNumber,
                isActive ? RecoveryResult.RecoveryOutcome.REQUEUED : RecoveryResult.RecoveryOutcome.SUPERSEDED);
    }

    LongStream getExpiryTimesMillis() {
        return leasesById.values().stream().mapToLong(Lease::expiresAtMillis);
    }

    /** Returns the time of the next check of a waiting batch, of the queue's next permit, and of the next group poll. */
    LongStream getNextPermitTimesMillis() {
        return LongStream.of(
                (long) Math.ceil(batchClaimer.getBatchRecheckMillis()), (long) Math.ceil(nextPermitMillis), (long)
                        Math.ceil(groupScheduler.getNextPollTimeMillis(groupRateLimit)));
    }
}
