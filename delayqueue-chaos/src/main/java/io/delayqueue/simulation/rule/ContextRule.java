package io.delayqueue.simulation.rule;

import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Execution;
import io.delayqueue.simulation.spec.MessageSpec;
import java.util.Objects;

/** Handlers and dead listeners see the tenant, the id and the group of their own message. */
final class ContextRule implements Rule {

    @Override
    public void checkHistory(History history, Reporter reporter) {
        for (Execution execution : history.getEvents(Execution.class)) {
            MessageSpec message = execution.message();
            if (!message.tenant().equals(execution.contextTenant())
                    || !message.id().equals(execution.id())
                    || !Objects.equals(message.group(), execution.group())) {
                reporter.reportViolation(
                        "the handler saw another tenant, id or group than that of " + message, execution);
            }
        }
        for (Event.DeadListenerCalled call : history.getEvents(Event.DeadListenerCalled.class)) {
            if (!call.message().tenant().equals(call.contextTenant())) {
                reporter.reportViolation("the dead listener saw another tenant than that of " + call.message(), call);
            }
        }
    }
}
