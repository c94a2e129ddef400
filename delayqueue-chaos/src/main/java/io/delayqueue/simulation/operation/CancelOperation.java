package io.delayqueue.simulation.operation;

import io.delayqueue.DelayQueueService;
import io.delayqueue.Outcome;
import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Interval;
import io.delayqueue.simulation.runtime.Deployment;
import io.delayqueue.simulation.runtime.ScenarioContext;
import io.delayqueue.simulation.spec.Generators;
import java.util.List;
import java.util.function.Function;

/** Cancels a message through the service or the admin API. */
public record CancelOperation(String id, boolean byAdmin) implements CallOperation {

    public static Operation drawOperation(Generators generators) {
        return new CancelOperation(
                generators.messages().drawRecentId(), generators.random().drawBoolean(30));
    }

    @Override
    public Function<Interval, List<Event>> makeCall(ScenarioContext context, DelayQueueService service) {
        Outcome outcome = byAdmin
                ? context.getAdmin().cancel(Deployment.QUEUE_CODE, id)
                : service.cancel(Deployment.QUEUE_CODE, id);
        return interval -> List.of(new Event.Cancelled(interval, id, outcome));
    }
}
