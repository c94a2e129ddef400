package io.delayqueue.internal.consumer.execution;

import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueMeter;
import io.delayqueue.DelayQueueMeter.Finding;
import io.delayqueue.internal.event.DeliveryFailureLogger;
import io.delayqueue.internal.event.EventPublisher;
import io.delayqueue.internal.store.DeliveryKind;
import io.delayqueue.internal.store.RecoveryResult;
import io.delayqueue.internal.store.SettleAndClaimResult;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.Settlement.SettlementResult;
import io.delayqueue.internal.support.LogSanitizer;
import java.util.concurrent.Executor;

/**
 * Reports the results that the store has confirmed as metrics, events and log lines. The meter is called on the calling
 * thread, which is the event loop; listeners and logging run on the executor passed to the constructor.
 */
public final class DeliveryEventReporter {

    private final String queueCode;
    private final DelayQueueMeter meter;
    private final EventPublisher eventPublisher;

    public DeliveryEventReporter(HandlerRegistration registration, Executor executor) {
        this.queueCode = registration.getQueueCode();
        this.meter = registration.meter();
        this.eventPublisher =
                new EventPublisher(registration.listeners(), new DeliveryFailureLogger(queueCode), executor);
    }

    /** Reports an attempt after the store has replied to its settlement. */
    public void onSettled(DeliveryAttempt attempt, SettlementResult settlementResult) {
        Disposition disposition = attempt.getSettlement().disposition();
        if (settlementResult == SettlementResult.MISSING) {
            reportMissingRecords(LogSanitizer.quote(attempt.id()), 1);
        } else if (attempt.wasExecuted()) {
            attempt.getStrategy().recordMetrics(meter, queueCode, attempt, settlementResult);
        }
        if (settlementResult == SettlementResult.LEASE_LOST && attempt.wasExecuted()) {
            eventPublisher.publish(new DelayQueueEvent.LeaseLost(queueCode, attempt.id(), attempt.attempt(), true));
        }
        if (settlementResult == SettlementResult.APPLIED && disposition != Disposition.REQUEUE) {
            recordMaintenanceEvent(
                    Finding.SKIPPED, (int) Math.min(attempt.getSkippedOccurrenceCount(), Integer.MAX_VALUE));
        }
        if (settlementResult == SettlementResult.APPLIED && disposition == Disposition.EXPIRED) {
            recordMaintenanceEvent(Finding.EXPIRED, 1);
            eventPublisher.publish(
                    new DelayQueueEvent.Expired(queueCode, attempt.id(), attempt.attempt(), attempt.scheduledFor()));
        }
        if (settlementResult == SettlementResult.APPLIED && disposition == Disposition.DEAD && !attempt.wasExecuted()) {
            // A poison message is dead-lettered without an execution, so recordMetrics has not counted it.
            recordMaintenanceEvent(Finding.DEAD, 1);
        }
        if (settlementResult == SettlementResult.APPLIED
                && disposition == Disposition.DROPPED
                && attempt.getKind() == DeliveryKind.DEAD_LETTER_CALLBACK) {
            recordMaintenanceEvent(Finding.ON_DEAD_EXHAUSTED, 1);
        }
        String unreadableRuleError = attempt.getSettlement().getUnreadableRuleError();
        if (unreadableRuleError != null) {
            eventPublisher.submitLog(failureLogger -> failureLogger.logUnreadableRule(unreadableRuleError));
        }
        Throwable error = attempt.getError();
        if (error != null && disposition != Disposition.POSTPONE) {
            eventPublisher.publish(createFailureEvent(attempt, settlementResult, error));
        }
    }

    private DelayQueueEvent createFailureEvent(
            DeliveryAttempt attempt, SettlementResult settlementResult, Throwable error) {
        return switch (settlementResult) {
            case APPLIED -> attempt.getStrategy().createFailureEvent(queueCode, attempt, error);
            case SUPERSEDED ->
                createFailedEvent(attempt, "it is not retried, because it was cancelled or replaced", error);
            case LEASE_LOST ->
                createFailedEvent(attempt, "the result is discarded, because the lease had expired", error);
            case MISSING ->
                createFailedEvent(attempt, "it is not retried, because its record is missing in Redis", error);
            case DEFERRED -> throw new IllegalArgumentException("A DEFERRED settlement has no final result to report");
        };
    }

    private DelayQueueEvent createFailedEvent(DeliveryAttempt attempt, String consequence, Throwable error) {
        return new DelayQueueEvent.Failed(queueCode, attempt.id(), attempt.attempt(), consequence, error);
    }

    /** Logs an exception thrown by a batch handler. Called on a worker thread. */
    void onBatchFailed(int batchSize, Throwable error) {
        eventPublisher.submitLog(failureLogger -> failureLogger.logBatchFailure(batchSize, error));
    }

    /** Reports the messages whose records the request found to be missing. */
    public void onSettleAndClaimResult(SettleAndClaimResult result) {
        result.missingIds().forEach(id -> reportMissingRecords(LogSanitizer.quote(id), 1));
        if (result.missingAcknowledgedCount() > 0) {
            reportMissingRecords(
                    result.missingAcknowledgedCount() + " acknowledged messages", result.missingAcknowledgedCount());
        }
    }

    /** Reports expired leases, removed dead letters and messages that were released in doubt. */
    public void onRecoveryResult(RecoveryResult recoveryResult) {
        for (RecoveryResult.RecoveredMessage recoveredMessage : recoveryResult.recoveredMessages()) {
            recordMaintenanceEvent(Finding.LEASE_LOST, 1);
            eventPublisher.publish(
                    new DelayQueueEvent.LeaseLost(queueCode, recoveredMessage.id(), recoveredMessage.attempt(), false));
            if (recoveredMessage.outcome() == RecoveryResult.RecoveryOutcome.MISSING) {
                reportMissingRecords(LogSanitizer.quote(recoveredMessage.id()), 1);
            }
        }
        recordMaintenanceEvent(Finding.DEAD_REMOVED, recoveryResult.removedDeadLetterCount());
        recordMaintenanceEvent(Finding.IN_DOUBT, recoveryResult.inDoubtCount());
        if (recoveryResult.inDoubtCount() > 0) {
            eventPublisher.submitLog(failureLogger -> failureLogger.logInDoubtRelease(recoveryResult.inDoubtCount()));
        }
    }

    private void reportMissingRecords(String description, int count) {
        recordMaintenanceEvent(Finding.MISSING, count);
        eventPublisher.submitLog(failureLogger -> failureLogger.logMissingRecord(description));
    }

    private void recordMaintenanceEvent(Finding event, int count) {
        if (count > 0) {
            meter.found(queueCode, event, count);
        }
    }
}
