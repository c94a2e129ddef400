package io.delayqueue.simulation.event;

import io.delayqueue.Outcome;
import io.delayqueue.simulation.spec.InstanceSpec;
import io.delayqueue.simulation.spec.MessageSpec;
import io.delayqueue.simulation.spec.TransactionResult;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An observation. One thread at a time makes the calls of a scenario, so their intervals never overlap. The calls of a
 * transaction have the outcome {@code DEFERRED}, and share the interval of its hold.
 */
public interface Event {

    Interval interval();

    /** Returns the id of the message that the event is about, or null if it is about the queue. */
    default @Nullable String id() {
        return null;
    }

    /** An instance was started. */
    record InstanceStarted(Interval interval, int instanceIndex, InstanceSpec instance) implements Event {}

    /**
     * A message was scheduled, or moved into the queue.
     *
     * @param earliestMillis the lower bound of the requested time, which for a delay depends on when Redis got the call
     * @param latestMillis the upper bound of the requested time
     */
    record Scheduled(
            Interval interval,
            MessageSpec message,
            long earliestMillis,
            long latestMillis,
            Outcome outcome,
            boolean moved)
            implements Event {

        @Override
        public String id() {
            return message.id();
        }
    }

    /** A call of {@code reschedule} or {@code runNow}; for the latter, {@code timeMillis} is the start of the call. */
    record Rescheduled(Interval interval, String id, long timeMillis, Outcome outcome, boolean runNow)
            implements Event {}

    record Cancelled(Interval interval, String id, Outcome outcome) implements Event {}

    /**
     * A transaction was committed, rolled back or abandoned.
     *
     * @param hold the interval of its calls, which identifies the transaction
     * @param ids the ids that its calls address
     * @param timeoutMillis how long its calls stay held without an outcome
     */
    record TransactionEnded(
            Interval interval, Interval hold, List<String> ids, TransactionResult result, long timeoutMillis)
            implements Event {}

    record GroupCancelled(Interval interval, String group) implements Event {}

    record PauseChanged(Interval interval, boolean paused) implements Event {}

    /** A call of {@code pauseSchedule} or {@code resumeSchedule}. */
    record SchedulePauseChanged(Interval interval, String id, boolean paused) implements Event {}

    /** A call of {@code runNow} that added an extra run to a series. */
    record ExtraRunAdded(Interval interval, String id) implements Event {}

    /** A dead letter was replayed or purged. A scenario ends with a purge, so each dead letter has one such event. */
    record DeadLetterRemoved(Interval interval, DeadLetter deadLetter, boolean replayed) implements Event {

        @Override
        public String id() {
            return deadLetter.id();
        }
    }

    /** The dead listener was called, while the interceptor's thread-local value was {@code contextTenant}. */
    record DeadListenerCalled(
            Interval interval,
            MessageSpec message,
            @Nullable String contextTenant,
            boolean failed) implements Event {

        @Override
        public String id() {
            return message.id();
        }
    }

    /** A listener received {@code DelayQueueEvent.Expired}. */
    record Expired(Interval interval, String id) implements Event {}

    /** The caller waited for the messages behind a blocked handler to be requeued; {@code claimedIds} were not. */
    record RequeueAwaited(Interval interval, List<String> claimedIds) implements Event {}

    /** The caller waited for the queue to become empty. Both lists are empty if it did. */
    record DrainAwaited(Interval interval, List<String> remainingMessages, List<String> remainingKeys)
            implements Event {}

    /** A call threw or a lease was lost, although no fault was injected. */
    record ErrorObserved(Interval interval, String description) implements Event {}
}
