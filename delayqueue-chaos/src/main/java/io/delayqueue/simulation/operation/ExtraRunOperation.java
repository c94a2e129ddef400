package io.delayqueue.simulation.operation;

import io.delayqueue.Outcome;
import io.delayqueue.Repeat;
import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.runtime.Deployment;
import io.delayqueue.simulation.runtime.ScenarioContext;
import io.delayqueue.simulation.spec.Generators;
import io.delayqueue.simulation.spec.MessageSpec;
import io.delayqueue.simulation.spec.RandomSource;
import io.delayqueue.simulation.spec.SeriesSpec;
import java.util.ArrayList;
import java.util.List;

/** Calls {@code runNow} on a series, which adds an extra run or makes a retry due. */
public record ExtraRunOperation(String id) implements Operation {

    /**
     * Schedules a series, and runs it now several times, possibly while it is paused. An execution belongs to the call
     * during which it was scheduled, so all fire times are in the past, and the calls are some milliseconds apart.
     */
    public static Operation drawOperation(Generators generators) {
        RandomSource random = generators.random();
        MessageSpec series = generators.messages().drawSeries().toBuilder()
                .series(new SeriesSpec(20, random.drawInt(2, 8), Repeat.Missed.ALL))
                .offsetMillis(-200)
                .build();
        List<Operation> operations = new ArrayList<>(List.of(new ScheduleOperation(List.of(series))));
        operations.add(new PauseScheduleOperation(series.id(), random.drawBoolean(50)));
        for (int remainingCount = random.drawInt(1, 3); remainingCount > 0; remainingCount--) {
            operations.add(new ExtraRunOperation(series.id()));
            operations.add(new SleepOperation(random.drawInt(2, 40)));
        }
        operations.add(
                random.drawBoolean(20)
                        ? new CancelOperation(series.id(), false)
                        : new PauseScheduleOperation(series.id(), false));
        return new CompositeOperation(operations);
    }

    @Override
    public void execute(ScenarioContext context) {
        context.recordCall(
                () -> context.getAdmin().runNow(Deployment.QUEUE_CODE, id),
                (interval, outcome) -> outcome == Outcome.CREATED
                        ? new Event.ExtraRunAdded(interval, id)
                        : new Event.Rescheduled(interval, id, interval.start().millis(), outcome, true));
    }
}
