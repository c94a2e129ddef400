package io.delayqueue.chaos;

import java.util.List;

/**
 * The load and the sequence of faults for one topology.
 *
 * @param minMessageCount the load continues after the last fault until this many messages have been accepted
 * @param messagesPerSecond the total rate of all producers
 * @param jvmOptions additional options for the producer and consumer JVMs
 */
record TestPlan(
        Topology topology,
        List<Fault> faults,
        long minMessageCount,
        int messagesPerSecond,
        long seed,
        List<String> jvmOptions) {}
