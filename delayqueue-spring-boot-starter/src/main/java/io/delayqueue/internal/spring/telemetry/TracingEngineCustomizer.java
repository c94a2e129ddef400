package io.delayqueue.internal.spring.telemetry;

import io.delayqueue.engine.EngineBuilder;
import io.delayqueue.spring.EngineCustomizer;
import io.micrometer.tracing.Tracer;
import io.micrometer.tracing.propagation.Propagator;
import lombok.RequiredArgsConstructor;
import org.springframework.beans.factory.ObjectProvider;

/** Adds a {@link TracingInterceptor} to the engine if the application has a unique tracer and propagator. */
@RequiredArgsConstructor
public final class TracingEngineCustomizer implements EngineCustomizer {

    private final ObjectProvider<Tracer> tracerProvider;
    private final ObjectProvider<Propagator> propagatorProvider;

    @Override
    public void customize(EngineBuilder builder) {
        tracerProvider.ifUnique(tracer -> {
            // Spring Boot supplies Tracer.NOOP if no tracing bridge is on the classpath.
            if (!Tracer.NOOP.equals(tracer)) {
                propagatorProvider.ifUnique(
                        propagator -> builder.interceptor(new TracingInterceptor(tracer, propagator)));
            }
        });
    }
}
