package io.delayqueue.simulation.rule;

import static io.delayqueue.simulation.rule.LogBuilder.createMessage;
import static io.delayqueue.simulation.spec.HandlerResult.GIVE_UP;
import static io.delayqueue.simulation.spec.HandlerResult.POSTPONE;
import static io.delayqueue.simulation.spec.HandlerResult.RETURN;
import static io.delayqueue.simulation.spec.HandlerResult.THROW;

import io.delayqueue.Outcome;
import io.delayqueue.Repeat;
import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Execution;
import io.delayqueue.simulation.event.Interval;
import io.delayqueue.simulation.spec.HandlerKind;
import io.delayqueue.simulation.spec.HandlerResult;
import io.delayqueue.simulation.spec.InstanceSpec;
import io.delayqueue.simulation.spec.SeriesSpec;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The rules about one message, each with a log that violates it and a similar one that does not. */
class DeliveryRulesTest {

    private final LogBuilder log = new LogBuilder();

    @Test
    void unexpectedErrorIsReported() {
        log.addEvent(interval -> new Event.ErrorObserved(interval, "lease lost"))
                .assertViolates(NoErrorRule.class);
    }

    @Test
    void strandedMessageOrLeakedKeyIsReported() {
        log.drainQueue().assertValid();
        new LogBuilder()
                .addEvent(interval -> new Event.DrainAwaited(interval, List.of("m1"), List.of()))
                .assertViolates(DrainRule.class);
        new LogBuilder()
                .addEvent(interval -> new Event.DrainAwaited(interval, List.of(), List.of("group-running")))
                .assertViolates(DrainRule.class);
    }

    @Test
    void messageMustRunUnlessItIsCancelled() {
        log.scheduleMessage(createMessage(1))
                .cancelMessage(1, Outcome.CANCELLED)
                .drainQueue()
                .assertValid();
        log.scheduleMessage(createMessage(2))
                .cancelMessage(2, Outcome.NOT_FOUND)
                .assertViolates(NoLossRule.class);
    }

    @Test
    void finalFailureMustLeaveDeadLetter() {
        log.scheduleMessage(createMessage(1))
                .executeMessage(1, 1, GIVE_UP)
                .drainQueue()
                .assertViolates(NoLossRule.class);
        log.removeDeadLetter(1, 1, false).assertValid();
    }

    @Test
    void failureMustBeRetried() {
        log.scheduleMessage(createMessage(1))
                .executeMessage(1, 1, THROW)
                .drainQueue()
                .assertViolates(NoLossRule.class);
        log.advanceTime(LogBuilder.RETRY_DELAY_MILLIS)
                .executeMessage(1, 2, RETURN)
                .assertValid();
    }

    @Test
    void replayedMessageMustRun() {
        log.scheduleMessage(createMessage(1))
                .executeMessage(1, 1, GIVE_UP)
                .removeDeadLetter(1, 1, true)
                .drainQueue()
                .assertViolates(NoLossRule.class);
        log.executeMessage(1).assertValid();
    }

    @Test
    void messageRescheduledWhileRunningMustRunAgain() {
        log.scheduleMessage(createMessage(1))
                .executeMessage(1)
                .addEvent(interval -> new Event.Rescheduled(interval, "m1", 5, Outcome.RUNNING, false))
                .drainQueue()
                .assertViolates(NoLossRule.class);
        log.executeMessage(1, execution -> execution.scheduledForMillis(5)).assertValid();
    }

    @Test
    void expiryBeforeDeadlineIsLoss() {
        log.scheduleMessage(createMessage(1).expiryMillis(50))
                .addEvent(interval -> new Event.Expired(interval, "m1"))
                .drainQueue()
                .assertViolates(NoLossRule.class);
        log.advanceTime(50)
                .addEvent(interval -> new Event.Expired(interval, "m1"))
                .assertValid();
    }

    @Test
    void attemptMayStartButNotBeClaimedAfterExpiry() {
        log.scheduleMessage(createMessage(1).expiryMillis(50))
                .advanceTime(60)
                .executeMessage(1, 1, POSTPONE)
                .assertValid();
        log.executeMessage(1).assertViolates(ExpiryRule.class);
    }

    @Test
    void startBeforeRequestedTimeIsEarly() {
        log.scheduleMessage(createMessage(1).offsetMillis(50))
                .advanceTime(49)
                .executeMessage(1)
                .assertValid();
        log.scheduleMessage(createMessage(2).offsetMillis(50))
                .advanceTime(48)
                .executeMessage(2)
                .assertViolates(NotEarlyRule.class);
    }

    @Test
    void retryBeforeItsDelayIsEarly() {
        log.scheduleMessage(createMessage(1))
                .executeMessage(1, 1, THROW)
                .executeMessage(1, 2, RETURN)
                .assertViolates(NotEarlyRule.class);
    }

    @Test
    void startBeforeRescheduledTimeIsEarly() {
        log.scheduleMessage(createMessage(1))
                .addEvent(interval -> new Event.Rescheduled(interval, "m1", Long.MAX_VALUE, Outcome.RESCHEDULED, false))
                .executeMessage(1)
                .assertViolates(NotEarlyRule.class);
    }

    @Test
    void changedRequestedTimeIsReported() {
        log.scheduleMessage(createMessage(1))
                .executeMessage(1, execution -> execution.scheduledForMillis(5))
                .assertViolates(RequestedTimeRule.class);
    }

    @Test
    void duplicateIsReported() {
        log.scheduleMessage(createMessage(1))
                .executeMessage(1)
                .executeMessage(1, 2, RETURN)
                .assertViolates(AttemptSequenceRule.class);
    }

    @Test
    void retryAfterSuccessIsValidIfAttemptCanTimeOut() {
        new LogBuilder(LogBuilder.SETTINGS.toBuilder().timeout(Duration.ofMillis(100)))
                .scheduleMessage(createMessage(1))
                .executeMessage(1)
                .executeMessage(1, 2, RETURN)
                .assertValid();
    }

    @Test
    void postponementMustKeepAttemptNumber() {
        log.scheduleMessage(createMessage(1))
                .executeMessage(1, 1, POSTPONE)
                .executeMessage(1, 2, RETURN)
                .assertViolates(AttemptSequenceRule.class);
    }

    @Test
    void retryBeyondRetryDelaysIsReported() {
        log.scheduleMessage(createMessage(1))
                .executeMessage(1, 1, THROW)
                .advanceTime(LogBuilder.RETRY_DELAY_MILLIS)
                .executeMessage(1, 2, THROW)
                .assertValid();
        log.executeMessage(1, 3, RETURN).assertViolates(AttemptSequenceRule.class);
    }

    @Test
    void messageOfFailedBatchMustRunAlone() {
        log.scheduleMessage(createMessage(1))
                .executeMessage(1, execution -> execution.batchSize(2).result(HandlerResult.BATCH_FAILURE))
                .executeMessage(1, execution -> execution.batchSize(2))
                .assertViolates(AttemptSequenceRule.class);
    }

    @Test
    void messageThatIfAbsentRejectedMustNotRun() {
        log.scheduleMessage(createMessage(1).ifAbsent(true), Outcome.KEPT)
                .executeMessage(1)
                .assertViolates(AttemptSequenceRule.class);
    }

    @Test
    void cancelledMessageMustNotRun() {
        log.scheduleMessage(createMessage(1))
                .cancelMessage(1, Outcome.CANCELLED)
                .executeMessage(1)
                .assertViolates(FinalCancelRule.class);
    }

    @Test
    void cancelOfRunningMessageAllowsOneAttempt() {
        log.scheduleMessage(createMessage(1))
                .cancelMessage(1, Outcome.RUNNING)
                .executeMessage(1, 1, POSTPONE)
                .assertValid();
        log.executeMessage(1).assertViolates(FinalCancelRule.class);
    }

    @Test
    void replacementAllowsOneAttempt() {
        log.scheduleMessage(createMessage(1))
                .scheduleMessage(createMessage(2).id("m1"), Outcome.REPLACED)
                .executeMessage(1, 1, POSTPONE)
                .assertValid();
        log.executeMessage(1).assertViolates(FinalCancelRule.class);
    }

    @Test
    void tenantOfAnotherMessageIsReported() {
        log.scheduleMessage(createMessage(1))
                .executeMessage(1, execution -> execution.contextTenant("tenant2"))
                .assertViolates(ContextRule.class);
        new LogBuilder()
                .addEvent(interval ->
                        new Event.DeadListenerCalled(interval, createMessage(1).build(), null, false))
                .assertViolates(ContextRule.class);
    }

    @Test
    void deadLetterWithRetriesLeftIsReported() {
        log.scheduleMessage(createMessage(1))
                .executeMessage(1, 1, THROW)
                .removeDeadLetter(1, 1, false)
                .assertViolates(DeadLetterRule.class);
    }

    @Test
    void deadListenerMustCompleteOnce() {
        LogBuilder listenerLog = new LogBuilder(new InstanceSpec(HandlerKind.SINGLE, true, LogBuilder.SETTINGS));
        Function<Interval, Event> call = interval ->
                new Event.DeadListenerCalled(interval, createMessage(1).build(), "tenant1", false);

        listenerLog
                .scheduleMessage(createMessage(1))
                .executeMessage(1, 1, GIVE_UP)
                .removeDeadLetter(1, 1, false)
                .drainQueue()
                .assertViolates(DeadLetterRule.class);
        listenerLog.addEvent(call).assertValid();
        listenerLog.addEvent(call).assertViolates(DeadLetterRule.class);
    }

    @Test
    void replayMayCancelDeadListener() {
        new LogBuilder(new InstanceSpec(HandlerKind.SINGLE, true, LogBuilder.SETTINGS))
                .scheduleMessage(createMessage(1))
                .executeMessage(1, 1, GIVE_UP)
                .removeDeadLetter(1, 1, true)
                .executeMessage(1)
                .drainQueue()
                .assertValid();
    }

    @Test
    void seriesMustRunEachOccurrenceOnce() {
        log.scheduleMessage(createMessage(1).series(new SeriesSpec(10, 2, Repeat.Missed.ALL)))
                .advanceTime(30);
        UnaryOperator<Execution.ExecutionBuilder> secondOccurrence =
                execution -> execution.scheduledForMillis(log.getRequestedMillis(1) + 10);

        log.executeMessage(1).drainQueue().assertViolates(OccurrenceRule.class);
        log.executeMessage(1, secondOccurrence).assertValid();
        log.executeMessage(1, secondOccurrence).assertViolates(AttemptSequenceRule.class);
    }

    @ParameterizedTest
    @ValueSource(ints = {5, 25})
    void occurrenceBeforeFixedDelayIsReported(int offsetMillis) {
        log.scheduleMessage(createMessage(1).series(new SeriesSpec(10, 2, Repeat.Missed.ONCE, true)))
                .executeMessage(1)
                .advanceTime(30)
                .executeMessage(1, execution -> execution.scheduledForMillis(log.getRequestedMillis(1) + offsetMillis));

        if (offsetMillis < 10) {
            log.assertViolates(OccurrenceRule.class);
        } else {
            log.assertValid();
        }
    }

    @Test
    void occurrenceWithoutFireTimeIsReported() {
        log.scheduleMessage(createMessage(1).series(new SeriesSpec(10, 2, Repeat.Missed.ONCE)))
                .advanceTime(30)
                .executeMessage(1, execution -> execution.scheduledForMillis(log.getRequestedMillis(1) + 5))
                .assertViolates(OccurrenceRule.class);
    }
}
