package io.delayqueue.simulation.operation;

import io.delayqueue.simulation.runtime.ScenarioContext;

/** A step of a scenario. Implementations are records, whose {@code toString} describes the step in a report. */
public interface Operation {

    void execute(ScenarioContext context) throws InterruptedException;
}
