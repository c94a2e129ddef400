package io.delayqueue.chaos;

import io.delayqueue.Delivery;
import java.util.List;
import java.util.Random;

/** Defines how the messages of one {@link ScenarioType} are produced and handled, and checks their invariants. */
interface Scenario {

    /** Produces one round of the steady load. Each producer thread has its own instance. */
    default void produceMessages(RecordingProducer producer, Random random) {}

    /** Returns the {@link EventLogEntry#revision()} that a delivery belongs to. */
    default int getRevision(int payload, Delivery delivery) {
        return payload;
    }

    /** Handles one attempt, between its start and end entries in the event log. All workers share one instance. */
    default void handleMessage(long messageId, Delivery delivery) throws InterruptedException {}

    /** Checks all of the scenario's traces in one call, so that an invariant can span several messages. */
    default void checkTraces(List<MessageTrace> traces, InvariantChecker checker) {
        traces.forEach(checker::checkTrace);
    }
}
