package io.delayqueue.internal.spring.telemetry;

import static io.delayqueue.internal.spring.telemetry.TelemetryTestApplications.awaitWithDefaultTimeout;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueMeter.Finding;
import io.delayqueue.DelayQueueMeter.Operation;
import io.delayqueue.DelayQueueMeter.ServerProblem;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import io.delayqueue.QueueCounts;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.testbed.RedisServer;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;

class MetricsTest {
    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    private final MeterRegistry registry = new SimpleMeterRegistry();

    private ApplicationContextRunner createContextRunner(
            RedisServer redis, TelemetryTestApplications.HandlerAction action) {
        return TelemetryTestApplications.createContextRunner(redis.getClient(), action)
                .withBean(MeterRegistry.class, () -> registry);
    }

    private Timer getTimer(String name, String... tags) {
        return registry.get("delayqueue." + name)
                .tag("queue", "orders")
                .tags(tags)
                .timer();
    }

    private List<Double> readGauges(String queueCode, String... names) {
        return Stream.of(names)
                .map(name -> registry.get("delayqueue." + name)
                        .tag("queue", queueCode)
                        .gauge()
                        .value())
                .toList();
    }

    @Test
    void callsAndAttemptsAreTimedByOutcome() {
        createContextRunner(REDIS, delivery -> {
                    if (delivery.id().equals("bad")) {
                        throw new IllegalStateException();
                    }
                })
                .withPropertyValues("delayqueue.defaults.retry-delays=0s,0s")
                .run(context -> {
                    assertThat(getTimer("attempts", "outcome", "dead").count()).isZero();
                    DelayQueueService service = context.getBean(DelayQueueService.class);
                    Stream.of("good", "good", "bad")
                            .forEach(id -> service.schedule(
                                    "orders", DelayedMessage.of("").id(id)));
                    service.cancel("orders", "unknown");
                    context.getBean(DelayQueueEngine.class).start();
                    awaitWithDefaultTimeout()
                            .untilAsserted(() -> assertThat(List.of(
                                            getTimer("calls", "operation", "schedule", "outcome", "created"),
                                            getTimer("calls", "operation", "schedule", "outcome", "replaced"),
                                            getTimer("calls", "operation", "cancel", "outcome", "not_found"),
                                            getTimer("attempts", "outcome", "done"),
                                            getTimer("attempts", "outcome", "retry"),
                                            getTimer("attempts", "outcome", "dead"),
                                            getTimer("lateness")))
                                    .extracting(Timer::count)
                                    .containsExactly(2L, 1L, 1L, 1L, 2L, 1L, 4L));
                    assertThat(getTimer("lateness").totalTime(MILLISECONDS)).isPositive();
                    assertThat(readGauges("orders", "dead", "waiting")).containsExactly(1.0, 0.0);
                });
    }

    @Test
    void failedCallTimersAreRegisteredBeforeFirstFailure() {
        createContextRunner(REDIS, delivery -> {}).run(context -> {
            context.getBean(DelayQueueService.class).cancel("mail", "unknown");
            for (String queueCode : List.of("orders", "mail")) {
                assertThat(registry.get("delayqueue.calls")
                                .tags("queue", queueCode, "outcome", "failed")
                                .timers())
                        .hasSize(Operation.values().length)
                        .allMatch(timer -> timer.count() == 0);
            }
        });
    }

    @Test
    void gaugesAreRegisteredForProducerOnlyQueue() {
        createContextRunner(REDIS, delivery -> {}).run(context -> {
            DelayQueueService service = context.getBean(DelayQueueService.class);
            service.schedule("mail", "now", Duration.ZERO);
            service.schedule("mail", "later", Duration.ofHours(1));
            awaitWithDefaultTimeout().ignoreExceptions().untilAsserted(() -> {
                // "held" counts the ids with a prepared, uncommitted write of a transaction.
                assertThat(readGauges("mail", "waiting", "overdue", "running", "held", "dead", "paused"))
                        .containsExactly(2.0, 1.0, 0.0, 0.0, 0.0, 0.0);
                assertThat(readGauges("mail", "lag").get(0)).isStrictlyBetween(0.0, 120.0);
            });
        });
    }

    @Test
    void gaugeCountsStuckHandlers() {
        Semaphore handlerPermit = new Semaphore(0);
        createContextRunner(REDIS, delivery -> handlerPermit.acquireUninterruptibly())
                .withPropertyValues("delayqueue.defaults.timeout=50ms", "delayqueue.defaults.retry-delays=1h")
                .run(context -> {
                    assertThat(readGauges("orders", "stuck")).containsExactly(0.0);
                    context.getBean(DelayQueueEngine.class).start();
                    context.getBean(DelayQueueService.class).schedule("orders", "", Duration.ZERO);
                    try {
                        awaitWithDefaultTimeout()
                                .until(() -> readGauges("orders", "stuck").equals(List.of(1.0)));
                    } finally {
                        handlerPermit.release();
                    }
                });
    }

    @Test
    void gaugesAreNanDuringOutageAndRecover() {
        try (RedisServer redis = RedisServer.start()) {
            createContextRunner(redis, delivery -> {}).run(context -> {
                awaitWithDefaultTimeout()
                        .until(() -> readGauges("orders", "waiting").equals(List.of(0.0)));
                redis.kill();
                awaitWithDefaultTimeout()
                        .until(() -> readGauges("orders", "waiting").get(0).isNaN());
                redis.restart();
                awaitWithDefaultTimeout()
                        .until(() -> readGauges("orders", "waiting").equals(List.of(0.0)));
            });
        }
    }

    @Test
    @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void blockedCountRequestIsNotRepeatedAndDoesNotBlockScrapeOrOtherQueues() {
        CompletableFuture<QueueCounts> blockedCounts = new CompletableFuture<>();
        AtomicInteger blockedRequestCount = new AtomicInteger();
        try (QueueCountsCache cache = new QueueCountsCache(
                queueCode -> queueCode.equals("blocked") && blockedRequestCount.incrementAndGet() > 0
                        ? blockedCounts.join()
                        : QueueCounts.EMPTY)) {
            cache.registerQueue("blocked");
            assertThat(cache.getCounts("blocked")).isEmpty();
            cache.registerQueue("healthy");
            awaitWithDefaultTimeout()
                    .until(() -> cache.getCounts("healthy").isPresent() && blockedRequestCount.get() > 0);
            assertThat(blockedRequestCount).hasValue(1);
        } finally {
            blockedCounts.complete(QueueCounts.EMPTY);
        }
    }

    @Test
    void failedCallsAndMaintenanceEventsAreCountedAndQueueTagsAreBounded() {
        MicrometerDelayQueueMeter meter = new MicrometerDelayQueueMeter(registry);
        meter.changeFailed("orders", Operation.RESCHEDULE, 5_000_000);
        // The "upkeep" counter has the events of background maintenance; here, transactions with an unknown outcome.
        meter.found("orders", Finding.IN_DOUBT, 3);
        IntStream.range(0, 1100).forEach(i -> meter.changed("tenant-" + i, Operation.CANCEL, Outcome.CANCELLED, 1));
        assertThat(getTimer("calls", "operation", "reschedule", "outcome", "failed")
                        .totalTime(MILLISECONDS))
                .isEqualTo(5);
        assertThat(registry.get("delayqueue.upkeep")
                        .tags("queue", "orders", "finding", "in_doubt")
                        .counter()
                        .count())
                .isEqualTo(3);
        assertThat(registry.get("delayqueue.calls")
                        .tags("queue", "(other)", "outcome", "cancelled")
                        .timer()
                        .count())
                .isEqualTo(101);
    }

    @Test
    void serverProblemsAreCountedFromZero() {
        new MicrometerDelayQueueMeter(registry).serverProblemDetected(ServerProblem.DATA_LOST);
        assertThat(registry.get("delayqueue.server.problems")
                        .tag("problem", "data_lost")
                        .counter()
                        .count())
                .isOne();
        assertThat(registry.get("delayqueue.server.problems")
                        .tag("problem", "eviction_policy")
                        .counter()
                        .count())
                .isZero();
    }

    @Test
    void applicationRunsWithoutMicrometerAndActuator() {
        TelemetryTestApplications.createContextRunner(REDIS.getClient(), delivery -> {})
                .withClassLoader(new FilteredClassLoader("io.micrometer", "org.springframework.boot.health"))
                .run(context -> {
                    assertThat(context)
                            .doesNotHaveBean(QueueMetricsRegistrar.class)
                            .doesNotHaveBean("delayqueueHealthIndicator");
                    assertThat(context.getBean(DelayQueueService.class).cancel("orders", "a"))
                            .isEqualTo(Outcome.NOT_FOUND);
                });
    }
}
