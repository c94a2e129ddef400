package io.delayqueue.simulation.rule;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.Outcome;
import io.delayqueue.QueueSettings;
import io.delayqueue.simulation.event.DeadLetter;
import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Execution;
import io.delayqueue.simulation.event.Interval;
import io.delayqueue.simulation.event.Timestamp;
import io.delayqueue.simulation.spec.HandlerKind;
import io.delayqueue.simulation.spec.HandlerResult;
import io.delayqueue.simulation.spec.InstanceSpec;
import io.delayqueue.simulation.spec.MessageSpec;
import io.delayqueue.simulation.spec.TransactionResult;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Builds an event log for the rules' tests. Each event follows the previous one by at least a millisecond. */
final class LogBuilder {

    static final long RETRY_DELAY_MILLIS = 100;
    static final long TRANSACTION_TIMEOUT_MILLIS = 200;

    /** One retry. */
    static final QueueSettings SETTINGS = QueueSettings.DEFAULTS.toBuilder()
            .retryDelays(List.of(Duration.ofMillis(RETRY_DELAY_MILLIS)))
            .build();

    private final List<Event> events = new ArrayList<>();
    private final Map<Integer, Event.Scheduled> callsBySerial = new HashMap<>();
    private final InstanceSpec instance;
    private int endedTransactionCount;
    private long tick;
    private long millis = 1_000_000;

    LogBuilder() {
        this(new InstanceSpec(HandlerKind.SINGLE, false, SETTINGS));
    }

    LogBuilder(QueueSettings.QueueSettingsBuilder settings) {
        this(new InstanceSpec(HandlerKind.SINGLE, false, settings.build()));
    }

    LogBuilder(InstanceSpec instance) {
        this.instance = instance;
        addEvent(interval -> new Event.InstanceStarted(interval, 0, instance));
    }

    static MessageSpec.MessageSpecBuilder createMessage(int serial) {
        return MessageSpec.builder()
                .serial(serial)
                .id("m" + serial)
                .tenant("tenant1")
                .behaviors(List.of());
    }

    LogBuilder advanceTime(long deltaMillis) {
        millis += deltaMillis;
        return this;
    }

    LogBuilder addEvent(Function<Interval, Event> eventFactory) {
        millis++;
        tick += 10;
        events.add(eventFactory.apply(new Interval(new Timestamp(tick, millis), new Timestamp(tick + 1, millis))));
        return this;
    }

    LogBuilder scheduleMessage(MessageSpec.MessageSpecBuilder message) {
        return scheduleMessage(message, Outcome.CREATED);
    }

    LogBuilder scheduleMessage(MessageSpec.MessageSpecBuilder builder, Outcome outcome) {
        MessageSpec message = builder.build();
        return addEvent(interval -> {
            long timeMillis = interval.start().millis() + message.offsetMillis();
            Event.Scheduled call = new Event.Scheduled(interval, message, timeMillis, timeMillis, outcome, false);
            callsBySerial.put(message.serial(), call);
            return call;
        });
    }

    long getRequestedMillis(int serial) {
        return callsBySerial.get(serial).earliestMillis();
    }

    LogBuilder executeMessage(int serial, int attempt, HandlerResult result) {
        return executeMessage(serial, execution -> execution.attempt(attempt).result(result));
    }

    /** Adds a successful first attempt. */
    LogBuilder executeMessage(int serial) {
        return executeMessage(serial, UnaryOperator.identity());
    }

    LogBuilder executeMessage(int serial, UnaryOperator<Execution.ExecutionBuilder> customizer) {
        MessageSpec message = callsBySerial.get(serial).message();
        return addEvent(interval -> customizer
                .apply(Execution.builder()
                        .interval(interval)
                        .message(message)
                        .instance(instance)
                        .id(message.id())
                        .group(message.group())
                        .attempt(1)
                        .dueAtMillis(getRequestedMillis(serial))
                        .scheduledForMillis(getRequestedMillis(serial))
                        .contextTenant(message.tenant())
                        .batchSize(1)
                        .result(HandlerResult.RETURN))
                .build());
    }

    /** Extends the last event, which must be an execution, past the end of the log. */
    LogBuilder extendLastExecution() {
        Execution last = (Execution) events.remove(events.size() - 1);
        events.add(last.toBuilder()
                .interval(new Interval(last.interval().start(), new Timestamp(Integer.MAX_VALUE, millis)))
                .build());
        return this;
    }

    LogBuilder cancelMessage(int serial, Outcome outcome) {
        return addEvent(interval -> new Event.Cancelled(interval, "m" + serial, outcome));
    }

    LogBuilder removeDeadLetter(int serial, int attempts, boolean replayed) {
        return addEvent(interval -> new Event.DeadLetterRemoved(
                interval,
                new DeadLetter(
                        "m" + serial, "ref", serial, attempts, interval.start().millis(), getRequestedMillis(serial)),
                replayed));
    }

    LogBuilder rescheduleMessage(int serial, long timeMillis, Outcome outcome) {
        return addEvent(interval -> new Event.Rescheduled(interval, "m" + serial, timeMillis, outcome, false));
    }

    /** Ends the transaction of the earliest deferred call whose transaction has not ended. */
    LogBuilder endTransaction(TransactionResult result) {
        Event call = events.stream()
                .filter(LogBuilder::isDeferred)
                .skip(endedTransactionCount++)
                .findFirst()
                .orElseThrow();
        return addEvent(interval -> new Event.TransactionEnded(
                interval, call.interval(), List.of(call.id()), result, TRANSACTION_TIMEOUT_MILLIS));
    }

    private static boolean isDeferred(Event event) {
        return (event instanceof Event.Scheduled scheduled && scheduled.outcome() == Outcome.DEFERRED)
                || (event instanceof Event.Rescheduled rescheduled && rescheduled.outcome() == Outcome.DEFERRED)
                || (event instanceof Event.Cancelled cancelled && cancelled.outcome() == Outcome.DEFERRED);
    }

    LogBuilder drainQueue() {
        return addEvent(interval -> new Event.DrainAwaited(interval, List.of(), List.of()));
    }

    /** Asserts that the checker reports violations of exactly these rules. */
    void assertViolates(Class<?>... ruleTypes) {
        List<Violation> violations = Checker.findViolations(events);
        assertThat(violations.stream().map(Violation::ruleName).distinct())
                .as("%s", violations)
                .containsExactlyInAnyOrderElementsOf(
                        Stream.of(ruleTypes).map(Class::getSimpleName).toList());
    }

    void assertValid() {
        assertViolates();
    }
}
