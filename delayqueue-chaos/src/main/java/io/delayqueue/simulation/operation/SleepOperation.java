package io.delayqueue.simulation.operation;

import io.delayqueue.simulation.runtime.ScenarioContext;

/** Lets the consumers proceed between two calls. */
public record SleepOperation(int millis) implements Operation {

    @Override
    public void execute(ScenarioContext context) throws InterruptedException {
        Thread.sleep(millis);
    }
}
