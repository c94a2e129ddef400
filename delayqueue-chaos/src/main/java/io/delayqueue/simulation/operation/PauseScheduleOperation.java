package io.delayqueue.simulation.operation;

import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.runtime.Deployment;
import io.delayqueue.simulation.runtime.ScenarioContext;
import io.delayqueue.simulation.spec.Generators;
import io.delayqueue.simulation.spec.MessageSpec;
import java.util.List;

/** Pauses or resumes one series. */
public record PauseScheduleOperation(String id, boolean paused) implements Operation {

    /** Schedules a series, and later pauses it for a short time. */
    public static Operation drawOperation(Generators generators) {
        MessageSpec series = generators.messages().drawSeries();
        return new CompositeOperation(List.of(
                new ScheduleOperation(List.of(series)),
                new SleepOperation(generators.random().drawInt(0, 100)),
                new PauseScheduleOperation(series.id(), true),
                new SleepOperation(generators.random().drawInt(0, 250)),
                new PauseScheduleOperation(series.id(), false)));
    }

    @Override
    public void execute(ScenarioContext context) {
        context.recordCall(
                () -> paused
                        ? context.getAdmin().pauseSchedule(Deployment.QUEUE_CODE, id)
                        : context.getAdmin().resumeSchedule(Deployment.QUEUE_CODE, id),
                (interval, outcome) -> new Event.SchedulePauseChanged(interval, id, paused));
    }
}
