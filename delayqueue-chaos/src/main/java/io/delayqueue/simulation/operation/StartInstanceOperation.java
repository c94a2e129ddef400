package io.delayqueue.simulation.operation;

import io.delayqueue.simulation.runtime.Deployment;
import io.delayqueue.simulation.runtime.QueueInspector;
import io.delayqueue.simulation.runtime.ScenarioContext;
import io.delayqueue.simulation.spec.Generators;
import io.delayqueue.simulation.spec.InstanceSpec;
import io.delayqueue.testbed.Polling;
import java.time.Duration;

/** Starts an instance, or restarts it with other settings. */
public record StartInstanceOperation(int instanceIndex, InstanceSpec instance) implements Operation {

    public static Operation drawOperation(Generators generators) {
        return new StartInstanceOperation(
                generators.random().drawInt(0, Deployment.INSTANCE_COUNT - 1),
                generators.instances().drawInstance());
    }

    @Override
    public void execute(ScenarioContext context) {
        context.getDeployment().startInstance(instanceIndex, instance);
        // The admin API rejects a queue that its consumer has not created yet.
        Polling.await("the queue exists", Duration.ofMillis(20), Duration.ofSeconds(30))
                .until(new QueueInspector(context)::queueExists);
    }
}
