package io.delayqueue.simulation.operation;

import io.delayqueue.DelayQueueService;
import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.EventLog;
import io.delayqueue.simulation.event.Interval;
import io.delayqueue.simulation.event.Timestamp;
import io.delayqueue.simulation.runtime.ScenarioContext;
import java.util.List;
import java.util.function.Function;

/** A call of the service, which either acts at once or is part of a transaction. */
interface CallOperation extends Operation {

    /** Makes the call, and returns a function from the interval in which Redis receives it to its events. */
    Function<Interval, List<Event>> makeCall(ScenarioContext context, DelayQueueService service);

    @Override
    default void execute(ScenarioContext context) {
        EventLog log = context.getLog();
        Timestamp start = log.nextTimestamp();
        Function<Interval, List<Event>> eventFactory = makeCall(context, context.getService());
        eventFactory.apply(log.endInterval(start)).forEach(log::addEvent);
    }
}
