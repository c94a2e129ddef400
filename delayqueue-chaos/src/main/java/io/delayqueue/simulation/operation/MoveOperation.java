package io.delayqueue.simulation.operation;

import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Interval;
import io.delayqueue.simulation.event.Timestamp;
import io.delayqueue.simulation.runtime.Deployment;
import io.delayqueue.simulation.runtime.QueueInspector;
import io.delayqueue.simulation.runtime.ScenarioContext;
import io.delayqueue.simulation.spec.Generators;
import io.delayqueue.simulation.spec.MessageSpec;
import java.util.List;
import java.util.stream.Stream;

/** Schedules messages with new ids in a queue without a consumer, and moves them to the scenario's queue. */
public record MoveOperation(List<MessageSpec> messages, int sleepMillis) implements Operation {

    static final String SOURCE_QUEUE_CODE = "mistyped";

    public static Operation drawOperation(Generators generators) {
        int messageCount = generators.random().drawInt(2, 8);
        return new MoveOperation(
                Stream.generate(generators.messages()::drawMessage)
                        .limit(messageCount)
                        .toList(),
                generators.random().drawInt(0, 100));
    }

    @Override
    public void execute(ScenarioContext context) throws InterruptedException {
        Timestamp start = context.getLog().nextTimestamp();
        List<Event.Scheduled> sourceEvents = context.scheduleMessages(context.getService(), SOURCE_QUEUE_CODE, messages)
                .apply(context.getLog().endInterval(start));
        Thread.sleep(sleepMillis);
        moveMessages(context, sourceEvents);
    }

    /** Moves the source queue, to which the messages of {@code addedEvents} have been added since the last move. */
    static void moveMessages(ScenarioContext context, List<Event.Scheduled> addedEvents) {
        context.getSourceEvents().addAll(addedEvents);
        Timestamp start = context.getLog().nextTimestamp();
        context.getAdmin().move(SOURCE_QUEUE_CODE, Deployment.QUEUE_CODE);
        Interval interval = context.getLog().endInterval(start);
        // A message stays in the source queue if it is behind a held message of its group.
        boolean mayBeIncomplete = context.getHeldTransactions().values().stream()
                .anyMatch(held -> !held.sourceEvents().isEmpty());
        QueueInspector inspector = new QueueInspector(context);
        List<Event.Scheduled> movedEvents = context.getSourceEvents().stream()
                .filter(event -> !mayBeIncomplete || inspector.isUnused(SOURCE_QUEUE_CODE, event.id()))
                .toList();
        context.getSourceEvents().removeAll(movedEvents);
        for (Event.Scheduled event : movedEvents) {
            context.getLog()
                    .addEvent(new Event.Scheduled(
                            interval,
                            event.message(),
                            event.earliestMillis(),
                            event.latestMillis(),
                            event.outcome(),
                            true));
        }
    }
}
