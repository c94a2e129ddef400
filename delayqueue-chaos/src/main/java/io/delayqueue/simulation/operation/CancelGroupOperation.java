package io.delayqueue.simulation.operation;

import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.runtime.Deployment;
import io.delayqueue.simulation.runtime.ScenarioContext;
import io.delayqueue.simulation.spec.Generators;
import java.util.Objects;

/** Cancels all messages of a group. */
public record CancelGroupOperation(String group) implements Operation {

    public static Operation drawOperation(Generators generators) {
        return new CancelGroupOperation(
                Objects.requireNonNullElse(generators.messages().drawGroup(), "unknown"));
    }

    @Override
    public void execute(ScenarioContext context) {
        context.recordCall(
                () -> context.getAdmin().cancelGroup(Deployment.QUEUE_CODE, group),
                (interval, progress) -> new Event.GroupCancelled(interval, group));
    }
}
