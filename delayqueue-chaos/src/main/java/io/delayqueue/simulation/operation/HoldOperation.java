package io.delayqueue.simulation.operation;

import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Interval;
import io.delayqueue.simulation.event.Timestamp;
import io.delayqueue.simulation.runtime.HeldTransaction;
import io.delayqueue.simulation.runtime.ScenarioContext;
import io.delayqueue.simulation.spec.MessageSpec;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;

/**
 * Begins a transaction, makes its calls and holds them. An {@link EndTransactionOperation} with the same number follows.
 *
 * @param sourceMessages the messages to schedule in a second queue, the source queue of a move
 */
record HoldOperation(int number, Duration timeout, List<CallOperation> calls, List<MessageSpec> sourceMessages)
        implements Operation {

    @Override
    public void execute(ScenarioContext context) {
        DelayQueueTransaction transaction = context.getProducer().transaction(timeout);
        Timestamp start = context.getLog().nextTimestamp();
        List<Function<Interval, List<Event>>> eventFactories =
                calls.stream().map(call -> call.makeCall(context, transaction)).toList();
        Function<Interval, List<Event.Scheduled>> sourceEventFactory =
                context.scheduleMessages(transaction, MoveOperation.SOURCE_QUEUE_CODE, sourceMessages);
        transaction.keepHeld();
        transaction.hold();
        Interval hold = context.getLog().endInterval(start);

        List<Event> events = eventFactories.stream()
                .flatMap(factory -> factory.apply(hold).stream())
                .toList();
        events.forEach(context.getLog()::addEvent);
        List<String> ids = events.stream()
                .map(event -> String.valueOf(event.id()))
                .distinct()
                .toList();
        context.getHeldTransactions()
                .put(number, new HeldTransaction(transaction, hold, timeout, ids, sourceEventFactory.apply(hold)));
    }
}
