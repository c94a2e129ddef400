package io.delayqueue.simulation.operation;

import io.delayqueue.DelayQueueService;
import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Interval;
import io.delayqueue.simulation.runtime.Deployment;
import io.delayqueue.simulation.runtime.ScenarioContext;
import io.delayqueue.simulation.spec.Behavior;
import io.delayqueue.simulation.spec.Generators;
import io.delayqueue.simulation.spec.HandlerResult;
import io.delayqueue.simulation.spec.MessageSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** Calls {@code schedule} for one message, or {@code scheduleAll} for several. */
public record ScheduleOperation(List<MessageSpec> messages) implements CallOperation {

    public static Operation drawNewMessages(Generators generators) {
        int messageCount =
                generators.random().drawBoolean(50) ? 1 : generators.random().drawInt(2, 12);
        return new ScheduleOperation(Stream.generate(generators.messages()::drawMessage)
                .limit(messageCount)
                .toList());
    }

    /** Draws a message whose id may be in use. */
    public static Operation drawReplacement(Generators generators) {
        String id = generators.messages().drawRecentId();
        return new ScheduleOperation(List.of(generators.messages().drawMessage().toBuilder()
                .id(id)
                .ifAbsent(generators.random().drawBoolean(30))
                .build()));
    }

    /** Draws a message whose handler ignores interrupts for long enough to count as stuck. */
    public static Operation drawStuckMessage(Generators generators) {
        MessageSpec message =
                generators.messages().drawDueMessage(generators.messages().drawGroup());
        Behavior behavior = new Behavior(HandlerResult.RETURN, 0, Behavior.STUCK_WORK_MILLIS, true, false);
        return new ScheduleOperation(
                List.of(message.toBuilder().behaviors(List.of(behavior)).build()));
    }

    /** Draws messages that each have a new group, and succeed in their first attempt. A few are slow. */
    public static Operation drawNewGroups(Generators generators) {
        List<MessageSpec> messages = new ArrayList<>();
        for (int remainingCount = generators.random().drawInt(10, 60); remainingCount > 0; remainingCount--) {
            MessageSpec message = generators.messages().drawDueMessage(null);
            Behavior behavior =
                    new Behavior(HandlerResult.RETURN, 0, generators.random().drawBoolean(3) ? 100 : 0, false, false);
            messages.add(message.toBuilder()
                    .group("g-" + message.id())
                    .behaviors(List.of(behavior))
                    .build());
        }
        return new ScheduleOperation(messages);
    }

    @Override
    public Function<Interval, List<Event>> makeCall(ScenarioContext context, DelayQueueService service) {
        return context.scheduleMessages(service, Deployment.QUEUE_CODE, messages)
                .andThen(List::copyOf);
    }
}
