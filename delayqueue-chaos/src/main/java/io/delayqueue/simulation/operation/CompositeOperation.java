package io.delayqueue.simulation.operation;

import io.delayqueue.simulation.runtime.ScenarioContext;
import io.delayqueue.simulation.spec.Behavior;
import io.delayqueue.simulation.spec.Generators;
import io.delayqueue.simulation.spec.HandlerResult;
import io.delayqueue.simulation.spec.MessageSpec;
import io.delayqueue.simulation.spec.RandomSource;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Consecutive operations that set up a state which independent draws would rarely reach. */
public record CompositeOperation(List<Operation> operations) implements Operation {

    /** Replaces one message repeatedly for longer than its {@code maxWait}, possibly while the queue is paused. */
    public static Operation drawDebounce(Generators generators) {
        RandomSource random = generators.random();
        String id = generators.messages().drawRecentId();
        String group = generators.messages().drawGroup();
        int expiryMillis = random.drawBoolean(60) ? 200 : 0;
        List<Operation> operations = new ArrayList<>(List.of(new PauseOperation(random.drawBoolean(50))));
        for (int remainingCount = random.drawInt(2, 6); remainingCount > 0; remainingCount--) {
            operations.add(new SleepOperation(random.drawInt(20, 120)));
            operations.add(new ScheduleOperation(List.of(generators.messages().drawDueMessage(group).toBuilder()
                    .id(id)
                    .offsetMillis(150)
                    .maxWaitMillis(60)
                    .expiryMillis(expiryMillis)
                    .build())));
        }
        operations.add(new PauseOperation(false));
        return new CompositeOperation(operations);
    }

    /** Dead-letters several messages of one group, and replays them. */
    public static Operation drawOutage(Generators generators) {
        String group = generators.messages().drawGroup();
        List<MessageSpec> messages = Stream.generate(() -> generators.messages().drawDueMessage(group).toBuilder()
                        .behaviors(List.of(Behavior.of(HandlerResult.GIVE_UP)))
                        .build())
                .limit(generators.random().drawInt(3, 6))
                .toList();
        return new CompositeOperation(
                List.of(new ScheduleOperation(messages), new SleepOperation(200), new DeadLetterOperation(true)));
    }

    /** Postpones a message for longer than the scenario, with another message of its group behind it. */
    public static Operation drawBlockedGroup(Generators generators) {
        String group = generators.messages().drawGroup();
        Behavior postponement = new Behavior(HandlerResult.POSTPONE, Behavior.LONG_DELAY_MILLIS, 0, false, false);
        MessageSpec blocker = generators.messages().drawDueMessage(group).toBuilder()
                .behaviors(List.of(postponement))
                .build();
        return new CompositeOperation(List.of(
                new PauseOperation(false),
                new ScheduleOperation(List.of(blocker, generators.messages().drawDueMessage(group))),
                new SleepOperation(300)));
    }

    /** Schedules a series, and later cancels it or replays its dead occurrences. */
    public static Operation drawSeries(Generators generators) {
        MessageSpec series = generators.messages().drawSeries();
        if (generators.random().drawBoolean(40)) {
            // The replay of the dead first occurrence then coincides with a slow later one.
            Behavior slow = new Behavior(HandlerResult.RETURN, 0, 120, false, false);
            series = series.toBuilder()
                    .behaviors(List.of(Behavior.of(HandlerResult.GIVE_UP), slow, slow, slow))
                    .build();
        }
        return new CompositeOperation(List.of(
                new ScheduleOperation(List.of(series)),
                new SleepOperation(generators.random().drawInt(0, 200)),
                generators.random().drawBoolean(30)
                        ? new CancelOperation(series.id(), false)
                        : new DeadLetterOperation(true)));
    }

    @Override
    public void execute(ScenarioContext context) throws InterruptedException {
        for (Operation operation : operations) {
            operation.execute(context);
        }
    }
}
