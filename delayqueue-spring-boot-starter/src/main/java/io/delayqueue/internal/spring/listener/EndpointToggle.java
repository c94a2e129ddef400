package io.delayqueue.internal.spring.listener;

import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.engine.Engine;
import io.delayqueue.internal.spring.support.RecurringJob;
import lombok.RequiredArgsConstructor;

/** Adds an endpoint's handler to the engine, and removes it. It is initially not added. */
@RequiredArgsConstructor
final class EndpointToggle implements RecurringJob.HandlerToggle {

    private final DelayQueueEngine engine;
    private final HandlerEndpoint endpoint;
    /** Guarded by {@code this}. */
    private boolean added;

    @Override
    public synchronized void setEnabled(boolean enabled) {
        if (enabled && !added) {
            Engine.unwrap(engine).addHandler(endpoint.createDefinition(), endpoint.createInvoker());
        } else if (!enabled && added) {
            engine.removeHandler(endpoint.createDefinition().queueCode());
        }
        added = enabled;
    }
}
