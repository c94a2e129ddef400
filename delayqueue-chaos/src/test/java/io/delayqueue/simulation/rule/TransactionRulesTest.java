package io.delayqueue.simulation.rule;

import static io.delayqueue.Outcome.DEFERRED;
import static io.delayqueue.simulation.rule.LogBuilder.TRANSACTION_TIMEOUT_MILLIS;
import static io.delayqueue.simulation.rule.LogBuilder.createMessage;
import static io.delayqueue.simulation.spec.TransactionResult.ABANDONED;
import static io.delayqueue.simulation.spec.TransactionResult.COMMITTED;
import static io.delayqueue.simulation.spec.TransactionResult.ROLLED_BACK;

import io.delayqueue.Outcome;
import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.spec.HandlerKind;
import io.delayqueue.simulation.spec.HandlerResult;
import io.delayqueue.simulation.spec.InstanceSpec;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

/** The rules about transactions, each with a log that violates it and a similar one that does not. */
class TransactionRulesTest {

    private static final long DELAY_MILLIS = 50;

    @Test
    void messageMustNotStartBeforeItsCommit() {
        holdMessage().endTransaction(COMMITTED).executeMessage(1).assertValid();
        holdMessage().executeMessage(1).endTransaction(COMMITTED).assertViolates(CommitRule.class);
    }

    @Test
    void committedMessageMustRun() {
        holdMessage().endTransaction(COMMITTED).drainQueue().assertViolates(NoLossRule.class);
        holdMessage()
                .cancelMessage(1, Outcome.CANCELLED)
                .endTransaction(COMMITTED)
                .drainQueue()
                .assertValid();
    }

    @Test
    void rolledBackMessageMustNotRun() {
        LogBuilder log = holdMessage().endTransaction(ROLLED_BACK).drainQueue();
        log.assertValid();
        log.executeMessage(1).assertViolates(CommitRule.class, AttemptSequenceRule.class);
    }

    @Test
    void rolledBackCancelMustLeaveItsTarget() {
        holdCancel().endTransaction(ROLLED_BACK).executeMessage(1).drainQueue().assertValid();
        holdCancel().endTransaction(ROLLED_BACK).drainQueue().assertViolates(NoLossRule.class);
    }

    @Test
    void finalFailureMayBeRetriedOnlyAfterRestartDuringHold() {
        InstanceSpec instance = new InstanceSpec(HandlerKind.SINGLE, false, LogBuilder.SETTINGS);
        Supplier<LogBuilder> heldFailure = () -> new LogBuilder(instance)
                .scheduleMessage(createMessage(1))
                .executeMessage(1, 1, HandlerResult.GIVE_UP)
                .cancelMessage(1, DEFERRED);

        heldFailure
                .get()
                .addEvent(interval -> new Event.InstanceStarted(interval, 0, instance))
                .endTransaction(ROLLED_BACK)
                .executeMessage(1, 2, HandlerResult.RETURN)
                .assertValid();
        heldFailure
                .get()
                .endTransaction(ROLLED_BACK)
                .addEvent(interval -> new Event.InstanceStarted(interval, 0, instance))
                .executeMessage(1, 2, HandlerResult.RETURN)
                .assertViolates(AttemptSequenceRule.class);
    }

    @Test
    void committedCancelMustBeFinal() {
        holdCancel().endTransaction(COMMITTED).drainQueue().assertValid();
        holdCancel().endTransaction(COMMITTED).executeMessage(1).assertViolates(FinalCancelRule.class);
    }

    @Test
    void targetOfHeldChangeMustNotBeClaimed() {
        holdCancel().executeMessage(1).endTransaction(ROLLED_BACK).assertViolates(HeldTargetRule.class);
        // This message was due before the hold, so it may already have been claimed.
        new LogBuilder()
                .scheduleMessage(createMessage(1))
                .cancelMessage(1, DEFERRED)
                .executeMessage(1)
                .endTransaction(ROLLED_BACK)
                .assertValid();
    }

    @Test
    void committedRescheduleMustBeApplied() {
        LogBuilder log = holdReschedule().endTransaction(COMMITTED);
        long timeMillis = log.getRequestedMillis(1) + 1;
        log.executeMessage(1, execution -> execution.scheduledForMillis(timeMillis))
                .assertValid();
        holdReschedule().endTransaction(COMMITTED).executeMessage(1).assertViolates(CommitRule.class);
    }

    @Test
    void runningMessageMustRunAgainAfterCommittedReschedule() {
        LogBuilder log = new LogBuilder().scheduleMessage(createMessage(1)).executeMessage(1);
        log.rescheduleMessage(1, 0, DEFERRED)
                .endTransaction(COMMITTED)
                .drainQueue()
                .assertValid();
        log.scheduleMessage(createMessage(2))
                .executeMessage(2)
                .extendLastExecution()
                .rescheduleMessage(2, 0, DEFERRED)
                .endTransaction(COMMITTED)
                .assertViolates(NoLossRule.class);
    }

    @Test
    void groupMustRunInHoldOrder() {
        holdFirstOfGroup()
                .endTransaction(COMMITTED)
                .executeMessage(1)
                .executeMessage(2)
                .assertValid();
        holdFirstOfGroup()
                .executeMessage(2)
                .endTransaction(COMMITTED)
                .executeMessage(1)
                .assertViolates(GroupOrderRule.class);
    }

    @Test
    void abandonedMessageMustRunInDoubtAfterTimeout() {
        abandonTransaction(holdMessage())
                .executeMessage(1, execution -> execution.inDoubt(true))
                .drainQueue()
                .assertValid();
        abandonTransaction(holdMessage()).executeMessage(1).assertViolates(InDoubtRule.class);
        abandonTransaction(holdMessage()).drainQueue().assertViolates(NoLossRule.class);
        holdMessage()
                .endTransaction(ABANDONED)
                .executeMessage(1, execution -> execution.inDoubt(true))
                .assertViolates(CommitRule.class);
    }

    @Test
    void targetOfAbandonedCancelMustRunInDoubt() {
        abandonTransaction(holdCancel())
                .executeMessage(1, execution -> execution.inDoubt(true))
                .drainQueue()
                .assertValid();
        abandonTransaction(holdCancel()).executeMessage(1).assertViolates(InDoubtRule.class);
        abandonTransaction(holdCancel()).drainQueue().assertViolates(NoLossRule.class);
    }

    @Test
    void heldTargetOfAbandonedCancelMustRunInDoubt() {
        Supplier<LogBuilder> log = () ->
                abandonTransaction(holdMessage().cancelMessage(1, DEFERRED).endTransaction(COMMITTED));
        log.get().executeMessage(1, execution -> execution.inDoubt(true)).assertValid();
        log.get().executeMessage(1).assertViolates(InDoubtRule.class);
    }

    @Test
    void abandonedRescheduleMayAddCopyInDoubt() {
        LogBuilder log = abandonTransaction(holdReschedule()).executeMessage(1, execution -> execution.inDoubt(true));
        log.executeMessage(1, execution -> execution.inDoubt(true)).drainQueue().assertValid();
        abandonTransaction(holdReschedule()).executeMessage(1).assertViolates(InDoubtRule.class);
    }

    @Test
    void otherMessagesMustNotBeInDoubt() {
        holdMessage()
                .endTransaction(COMMITTED)
                .executeMessage(1, execution -> execution.inDoubt(true))
                .assertViolates(InDoubtRule.class);
        // A later schedule confirms the id.
        abandonTransaction(holdCancel())
                .scheduleMessage(createMessage(2).id("m1"), Outcome.REPLACED)
                .executeMessage(2, execution -> execution.inDoubt(true))
                .assertViolates(InDoubtRule.class);
    }

    private static LogBuilder holdMessage() {
        return new LogBuilder().scheduleMessage(createMessage(1), DEFERRED);
    }

    /** Returns a log in which the target has become due after the hold. */
    private static LogBuilder holdCancel() {
        return new LogBuilder()
                .scheduleMessage(createMessage(1).offsetMillis(DELAY_MILLIS))
                .cancelMessage(1, DEFERRED)
                .advanceTime(DELAY_MILLIS);
    }

    /** Returns a log with a held reschedule to 1 ms later, in which both times have passed after the hold. */
    private static LogBuilder holdReschedule() {
        LogBuilder log = new LogBuilder().scheduleMessage(createMessage(1).offsetMillis(DELAY_MILLIS));
        return log.rescheduleMessage(1, log.getRequestedMillis(1) + 1, DEFERRED).advanceTime(DELAY_MILLIS);
    }

    private static LogBuilder holdFirstOfGroup() {
        return new LogBuilder()
                .scheduleMessage(createMessage(1).group("g1"), DEFERRED)
                .scheduleMessage(createMessage(2).group("g1"));
    }

    private static LogBuilder abandonTransaction(LogBuilder log) {
        return log.endTransaction(ABANDONED).advanceTime(TRANSACTION_TIMEOUT_MILLIS);
    }
}
