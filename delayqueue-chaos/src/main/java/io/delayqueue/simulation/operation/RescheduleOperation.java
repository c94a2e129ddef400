package io.delayqueue.simulation.operation;

import io.delayqueue.DelayQueueService;
import io.delayqueue.Outcome;
import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Interval;
import io.delayqueue.simulation.runtime.Deployment;
import io.delayqueue.simulation.runtime.ScenarioContext;
import io.delayqueue.simulation.spec.Generators;
import java.time.Instant;
import java.util.List;
import java.util.function.Function;

/** Reschedules a message that does not recur to {@code offsetMillis} from now. */
public record RescheduleOperation(String id, int offsetMillis) implements CallOperation {

    public static Operation drawOperation(Generators generators) {
        return new RescheduleOperation(
                generators.messages().drawRecentId(), generators.random().drawInt(-200, 400));
    }

    @Override
    public Function<Interval, List<Event>> makeCall(ScenarioContext context, DelayQueueService service) {
        long timeMillis = System.currentTimeMillis() + offsetMillis;
        Outcome outcome = service.reschedule(Deployment.QUEUE_CODE, id, Instant.ofEpochMilli(timeMillis));
        return interval -> List.of(new Event.Rescheduled(interval, id, timeMillis, outcome, false));
    }
}
