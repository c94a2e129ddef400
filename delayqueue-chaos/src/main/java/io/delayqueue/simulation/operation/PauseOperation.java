package io.delayqueue.simulation.operation;

import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Timestamp;
import io.delayqueue.simulation.runtime.Deployment;
import io.delayqueue.simulation.runtime.ScenarioContext;
import io.delayqueue.simulation.spec.Generators;

/** Pauses or resumes the queue. */
public record PauseOperation(boolean paused) implements Operation {

    public static Operation drawOperation(Generators generators) {
        return new PauseOperation(generators.random().drawBoolean(30));
    }

    @Override
    public void execute(ScenarioContext context) {
        Timestamp start = context.getLog().nextTimestamp();
        if (paused) {
            context.getAdmin().pause(Deployment.QUEUE_CODE);
        } else {
            context.getAdmin().resume(Deployment.QUEUE_CODE);
        }
        context.getLog().addEvent(new Event.PauseChanged(context.getLog().endInterval(start), paused));
    }
}
