package io.delayqueue.simulation.runtime;

import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Interval;
import java.time.Duration;
import java.util.List;

/**
 * A transaction between its hold and its end.
 *
 * @param ids the ids that it addresses in the scenario's queue
 * @param sourceEvents the messages that it schedules in the source queue of a move
 */
public record HeldTransaction(
        DelayQueueTransaction transaction,
        Interval hold,
        Duration timeout,
        List<String> ids,
        List<Event.Scheduled> sourceEvents) {}
