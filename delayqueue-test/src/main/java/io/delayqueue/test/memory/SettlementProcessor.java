package io.delayqueue.test.memory;

import io.delayqueue.internal.store.AttemptHistory;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DeliveryKind;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.Settlement.SettlementResult;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.SerializedError;
import java.util.Set;
import lombok.RequiredArgsConstructor;

/** Applies the {@link Settlement} of a claimed message: removes it, requeues it or dead-letters it. */
@RequiredArgsConstructor
final class SettlementProcessor {

    /** START_POISON_CHECK ends a claim only if the message has been cancelled or replaced. */
    private static final Set<Disposition> UNSTARTED_DISPOSITIONS =
            Set.of(Disposition.REQUEUE, Disposition.EXPIRED, Disposition.SKIPPED, Disposition.START_POISON_CHECK);

    private final MessageTable messageTable;
    private final GroupScheduler groupScheduler;
    private final LeaseTable leaseTable;
    private final HeldChangeTable heldChangeTable;
    private final DeadLetterTable deadLetterTable;
    private final HistoryTable historyTable;
    private final BlockingExpiryCap expiryCap;
    private final VirtualClock clock;

    SettlementResult settle(Settlement settlement, ClaimRequest request) {
        ClaimedMessage claim = settlement.claim();
        Disposition disposition = settlement.disposition();
        if (!leaseTable.isUnsettled(claim)) {
            return SettlementResult.LEASE_LOST;
        }
        if (mustDefer(settlement)) {
            return SettlementResult.DEFERRED;
        }
        String group = messageTable.getRunningMessage(claim.key()).getGroup();
        boolean startsPoisonCheck =
                disposition == Disposition.START_POISON_CHECK && messageTable.isRunningAndActive(claim.key());
        // An occurrence keeps its retries and its dead letter through a rule change or a reschedule of its series.
        boolean isMerged = disposition.retainsMessage()
                && messageTable
                        .getSeriesScheduler()
                        .mergeSeriesChange(claim.key(), !UNSTARTED_DISPOSITIONS.contains(disposition));
        boolean endsChangedOccurrence =
                !disposition.retainsMessage() && messageTable.findSeriesChange(claim.key()) != null;
        MessageRecord runningMessage = messageTable.getRunningMessage(claim.key());
        MessageRecord settledMessage = settlement.needsNoRecord()
                ? runningMessage
                : runningMessage
                        .withAttemptHistory(recordAttemptHistory(settlement))
                        .withInDoubt(runningMessage.attemptHistory().inDoubt())
                        .withDueTimes(new DueTimes(
                                disposition.retainsMessage() && disposition != Disposition.START_POISON_CHECK
                                        ? clock.resolveDueMillis(settlement.dueTime())
                                        : runningMessage.dueMillis(),
                                claim.scheduledForMillis()))
                        .withFirstScheduledAtMillis(null);
        if (startsPoisonCheck) {
            messageTable.updateRunning(settledMessage);
            return SettlementResult.APPLIED;
        }
        if (UNSTARTED_DISPOSITIONS.contains(disposition)) {
            leaseTable.addRefund(claim);
        } else if (disposition == Disposition.DONE && group != null) {
            leaseTable.growClaimWindow(claim, group);
        }
        leaseTable.markSettled(claim);
        historyTable.recordSettlement(settlement);
        if (group != null) {
            groupScheduler.onAttemptEnded(group, request.groupOptions().concurrency() == 1);
        }
        Settlement.NextOccurrence nextOccurrence = disposition.retainsMessage() ? null : settlement.nextOccurrence();
        if (!messageTable.removeRunning(claim.key(), nextOccurrence) && !endsChangedOccurrence) {
            return SettlementResult.SUPERSEDED;
        }
        if (isMerged && (disposition == Disposition.START_POISON_CHECK || settlement.needsNoRecord())) {
            messageTable.put(runningMessage);
            return SettlementResult.SUPERSEDED;
        }
        if (disposition == Disposition.DEAD) {
            addDeadLetter(settledMessage, request.deadLetterCallbacks());
            deadLetterTable.trimSeries(settledMessage);
        } else if (disposition == Disposition.DROPPED
                && settlement.failure() != null
                && claim.key().getKind() == DeliveryKind.DEAD_LETTER_CALLBACK) {
            deadLetterTable.recordCallbackFailure(
                    claim.key(), settlement.attemptHistory().error());
        }
        if (disposition.retainsMessage()) {
            requeueMessage(settledMessage, disposition, request);
        } else if (nextOccurrence != null && !endsChangedOccurrence) {
            messageTable.getSeriesScheduler().advanceSeries(runningMessage, nextOccurrence);
        } else if (claim.key().equals(MessageKey.ofInDoubtCopy(claim.key().id()))) {
            heldChangeTable.removeCopyMarkers(claim.key().id());
        }
        return SettlementResult.APPLIED;
    }

    private void requeueMessage(MessageRecord message, Disposition disposition, ClaimRequest request) {
        SequenceKey sequenceKey = message.sequenceKey();
        if (message.getGroup() == null
                || (disposition.keepsGroupPosition() && message.dueMillis() <= clock.millis() && sequenceKey != null)) {
            messageTable.put(message);
        } else if (request.groupOptions().strictOrder() && sequenceKey != null) {
            expiryCap.invalidateCap(request);
            messageTable.put(message.withSequenceKey(sequenceKey.toBlocking()));
        } else {
            messageTable.put(message.withSequenceKey(groupScheduler.orderTable.createSequenceKey(message.dueMillis())));
        }
    }

    /** A success that removes the message has the same result before a release as after it, except for a reschedule. */
    private boolean mustDefer(Settlement settlement) {
        Disposition disposition = settlement.disposition();
        boolean removesMessage = disposition == Disposition.DONE && settlement.nextOccurrence() == null;
        return !settlement.forced()
                && disposition != Disposition.REQUEUE
                && disposition != Disposition.INTERRUPTED
                && disposition != Disposition.START_POISON_CHECK
                && heldChangeTable.findBlockingChanges(settlement.claim().key(), true).stream()
                        .anyMatch(change -> !removesMessage || change.kind() == WriteCommand.Kind.RESCHEDULE);
    }

    void addDeadLetter(MessageRecord deadLetter, boolean scheduleCallback) {
        MessageKey key = deadLetterTable.add(deadLetter.withMarks(Set.of()));
        if (scheduleCallback) {
            AttemptHistory history = deadLetter.attemptHistory();
            messageTable.put(deadLetter
                    .withKey(key)
                    .withSequenceKey(null)
                    .withAttemptHistory(AttemptHistory.NONE
                            .withAttemptCount(history.attemptCount())
                            .withInDoubt(history.inDoubt())
                            .withError(history.error())));
        }
    }

    private AttemptHistory recordAttemptHistory(Settlement settlement) {
        SerializedError failure = settlement.failure();
        if (failure == null) {
            return settlement.attemptHistory();
        }
        deadLetterTable.putStackTrace(failure);
        return settlement.attemptHistory().withFailedAtMillis(clock.millis());
    }
}
