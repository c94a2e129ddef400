package io.delayqueue.simulation.operation;

import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.runtime.Deployment;
import io.delayqueue.simulation.runtime.ScenarioContext;
import io.delayqueue.simulation.spec.Generators;

/** Makes a message that does not recur, or its in-doubt copy, due now. */
public record RunNowOperation(String id, boolean inDoubtCopy) implements Operation {

    public static Operation drawOperation(Generators generators) {
        return new RunNowOperation(generators.messages().drawRecentId(), false);
    }

    @Override
    public void execute(ScenarioContext context) {
        context.recordCall(
                () -> context.getAdmin().runNow(Deployment.QUEUE_CODE, inDoubtCopy ? id + "#in-doubt-copy" : id),
                (interval, outcome) ->
                        new Event.Rescheduled(interval, id, interval.start().millis(), outcome, true));
    }
}
