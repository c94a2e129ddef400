package io.delayqueue.internal.spring.telemetry;

import static io.delayqueue.internal.spring.telemetry.TelemetryTestApplications.awaitWithDefaultTimeout;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.ConsumerStatus;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.spring.feed.FeedAutoConfiguration;
import io.delayqueue.testbed.RedisServer;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.health.contributor.Status;
import org.springframework.context.ApplicationContext;

class HealthIndicatorTest {
    @AutoClose
    private final RedisServer redis = RedisServer.start();

    private static void awaitHealth(ApplicationContext context, Status expectedStatus, String expectedDetail) {
        awaitWithDefaultTimeout().untilAsserted(() -> {
            Health health = context.getBean(HealthIndicator.class).health();
            assertThat(health.getDetails().toString()).contains(expectedDetail);
            assertThat(health.getStatus()).isEqualTo(expectedStatus);
        });
    }

    @Test
    void isDownWhileConsumerIsDisconnected() {
        TelemetryTestApplications.createContextRunner(redis.getClient(), delivery -> {})
                .run(context -> {
                    awaitHealth(context, Status.UP, "orders=not started");
                    context.getBean(DelayQueueEngine.class).start();
                    awaitHealth(context, Status.UP, "orders=started");
                    redis.kill();
                    awaitHealth(context, Status.DOWN, "orders=cut off from Redis: ");
                    redis.restart();
                    awaitHealth(context, Status.UP, "orders=started");
                });
    }

    @Test
    void isDownWhileHandlerIsStuck() {
        Semaphore handlerPermit = new Semaphore(0);
        TelemetryTestApplications.createContextRunner(
                        redis.getClient(), delivery -> handlerPermit.acquireUninterruptibly())
                .withPropertyValues("delayqueue.defaults.timeout=50ms", "delayqueue.defaults.retry-delays=1h")
                .run(context -> {
                    context.getBean(DelayQueueEngine.class).start();
                    context.getBean(DelayQueueService.class)
                            .schedule("orders", DelayedMessage.of("").id("job"));
                    try {
                        awaitHealth(
                                context,
                                Status.DOWN,
                                "orders=handlers stuck past their timeout: 1, 'job' running for ");
                    } finally {
                        handlerPermit.release();
                    }
                    awaitHealth(context, Status.UP, "orders=started");
                });
    }

    @Test
    void isDownWhileKeyspaceNotificationsAreDisabled() {
        redis.executeCommand("CONFIG", "SET", "notify-keyspace-events", "Ex");
        TelemetryTestApplications.createContextRunner(redis.getClient(), delivery -> {})
                .withConfiguration(AutoConfigurations.of(FeedAutoConfiguration.class))
                .withPropertyValues("delayqueue.queues.orders.feeds.key-expiry.prefix=order:")
                .run(context -> {
                    context.getBean(DelayQueueEngine.class).start();
                    awaitHealth(context, Status.UP, "orders/key-expiry=started");
                    redis.executeCommand("CONFIG", "SET", "notify-keyspace-events", "");
                    awaitHealth(context, Status.DOWN, "notify-keyspace-events");
                });
    }

    @Test
    void isDownIfAnyConsumerIsStalled() {
        HealthReport report = HealthReport.of(
                List.of(
                        new ConsumerStatus("mail", true, false, null, 0),
                        new ConsumerStatus("orders", true, true, null, 0)),
                List.of(),
                List.of(),
                Map.of());
        assertThat(report.status()).isEqualTo("DOWN");
        assertThat(report.details().toString()).contains("mail=started, orders=stalled");
    }

    @Test
    void isDegradedIfConsumerCannotReadRule() {
        HealthReport report = HealthReport.of(
                List.of(new ConsumerStatus("mail", true, false, null, 0, List.of(), "Unknown time-zone ID")),
                List.of(),
                List.of(),
                Map.of());
        assertThat(report.status()).isEqualTo("DEGRADED");
        assertThat(report.details().toString()).contains("another instance: Unknown time-zone ID");
    }

    @Test
    void canBeDisabled() {
        TelemetryTestApplications.createContextRunner(redis.getClient(), delivery -> {})
                .withPropertyValues("management.health.delayqueue.enabled=false")
                .run(context -> assertThat(context).hasNotFailed().doesNotHaveBean(HealthIndicator.class));
    }
}
