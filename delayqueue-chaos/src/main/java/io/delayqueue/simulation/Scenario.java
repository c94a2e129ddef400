package io.delayqueue.simulation;

import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.EventLog;
import io.delayqueue.simulation.operation.Operation;
import io.delayqueue.simulation.runtime.ScenarioContext;
import java.util.Arrays;
import java.util.List;
import org.redisson.api.RedissonClient;

/** The operations on one queue. The seed and the index determine them, but not how the threads interleave. */
record Scenario(long seed, int index, int partitionCount, List<Operation> operations) {

    String getName() {
        return seed + ":" + index;
    }

    /** Executes the operations, and returns what was observed. */
    List<Event> execute(RedissonClient redisson, String keyPrefix) throws InterruptedException {
        EventLog log = new EventLog();
        try (ScenarioContext context = new ScenarioContext(redisson, keyPrefix, partitionCount, log)) {
            for (Operation operation : operations) {
                operation.execute(context);
            }
        } catch (RuntimeException e) {
            String description =
                    e + " at " + Arrays.stream(e.getStackTrace()).limit(12).toList();
            log.addInstantEvent(interval -> new Event.ErrorObserved(interval, description));
        }
        return log.getEvents();
    }
}
