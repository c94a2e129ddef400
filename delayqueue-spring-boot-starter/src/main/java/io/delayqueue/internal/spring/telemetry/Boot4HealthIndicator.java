package io.delayqueue.internal.spring.telemetry;

import io.delayqueue.engine.DelayQueueEngine;
import lombok.RequiredArgsConstructor;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;

/** Exposes the engine's {@link HealthReport} as a Spring Boot 4 health indicator. */
@RequiredArgsConstructor
public final class Boot4HealthIndicator implements HealthIndicator {

    private final DelayQueueEngine engine;

    @Override
    public Health health() {
        HealthReport report = HealthReport.of(engine);
        return Health.status(report.status()).withDetails(report.details()).build();
    }
}
