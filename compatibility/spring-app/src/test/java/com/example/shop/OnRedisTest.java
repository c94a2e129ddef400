package com.example.shop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.example.shop.OrderTimeouts.Handled;
import com.example.shop.OrderTimeouts.Order;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import io.delayqueue.testbed.RedisServer;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import java.lang.management.ManagementFactory;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import javax.management.JMException;
import javax.management.ObjectName;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.redisson.api.RedissonClient;
import org.slf4j.MDC;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;

/** Starts the application as its main method does. Actuator is read by JMX and HTTP, which Boot 3.5 and 4 share. */
class OnRedisTest {
    private static final String QUEUE = "order-timeout";
    private static final Order ORDER = new Order(42, List.of("tea"), Instant.parse("2030-03-01T09:00:00.123Z"));
    private static final ConditionFactory AWAIT = await().atMost(Duration.ofSeconds(60));

    private static RedisServer redis;
    private static ConfigurableApplicationContext shop;

    @BeforeAll
    static void start() {
        redis = RedisServer.start("--requirepass", "secret");
        shop = run(false, "--spring.jmx.enabled=true");
    }

    @AfterAll
    static void stop() {
        if (shop != null) {
            shop.close();
        }
        redis.close();
    }

    private static ConfigurableApplicationContext run(boolean ownClient, String... settings) {
        List<String> arguments = new ArrayList<>(List.of(settings));
        arguments.add("--spring.data.redis.url=redis://:secret@127.0.0.1:" + redis.getPort());
        arguments.add("--server.port=0");
        arguments.add("--shop.own-client=" + ownClient);
        return SpringApplication.run(ShopApplication.class, arguments.toArray(String[]::new));
    }

    static Handled roundTrip(ConfigurableApplicationContext application) {
        String id = application
                .getBean(DelayQueueService.class)
                .schedule(QUEUE, ORDER, Duration.ofMillis(50))
                .id();
        return AWAIT.until(
                () -> application.getBean(OrderTimeouts.class).handled.get(id), Objects::nonNull);
    }

    private static String jmx(String endpoint, String operation, Object[] arguments, String... types)
            throws JMException {
        ObjectName name = new ObjectName("org.springframework.boot:type=Endpoint,name=" + endpoint);
        return String.valueOf(ManagementFactory.getPlatformMBeanServer().invoke(name, operation, arguments, types));
    }

    private static String metric(String name, String... tags) throws JMException {
        return jmx(
                "Metrics", "metric", new Object[] {name, List.of(tags)}, String.class.getName(), List.class.getName());
    }

    static String get(ConfigurableApplicationContext application, String path) throws Exception {
        URI uri =
                URI.create("http://127.0.0.1:" + application.getEnvironment().getProperty("local.server.port") + path);
        return HttpClient.newHttpClient()
                .send(HttpRequest.newBuilder(uri).build(), HttpResponse.BodyHandlers.ofString())
                .body();
    }

    @Test
    void scheduledMessageIsDelivered() {
        assertThat(roundTrip(shop).order()).isEqualTo(ORDER);
    }

    @Test
    void messageCanBeRescheduledAndCancelled() {
        DelayQueueService service = shop.getBean(DelayQueueService.class);
        service.schedule(QUEUE, DelayedMessage.of(ORDER).id("42").after(Duration.ofHours(1)));
        assertThat(service.reschedule(QUEUE, "42", Duration.ofHours(2))).isEqualTo(Outcome.RESCHEDULED);
        assertThat(service.cancel(QUEUE, "42")).isEqualTo(Outcome.CANCELLED);
    }

    @Test
    void starterCreatesClientOnlyIfNoneExists() {
        assertThat(shop.getBeanNamesForType(RedissonClient.class))
                .containsExactly(Variant.has("redisson-starter") ? "redisson" : "delayQueueRedisson");
    }

    @Test
    void applicationClientIsUsed() {
        try (ConfigurableApplicationContext other = run(true, "--delayqueue.key-prefix=other")) {
            assertThat(other.getBeanNamesForType(RedissonClient.class)).containsExactly("ownClient");
            assertThat(roundTrip(other).order()).isEqualTo(ORDER);
        }
    }

    @Test
    void handlerConsumesWithLazyInitialization() {
        try (ConfigurableApplicationContext application =
                run(false, "--delayqueue.key-prefix=lazy", "--spring.main.lazy-initialization=true")) {
            assertThat(roundTrip(application).order()).isEqualTo(ORDER);
        }
    }

    @Test
    void defaultAccessOfOtherEndpointsAllowsNoWrites() throws Exception {
        assumeTrue(Variant.has("actuator") && Variant.has("web"));
        try (ConfigurableApplicationContext application = run(
                false,
                "--delayqueue.key-prefix=access",
                "--management.endpoints.enabled-by-default=true",
                "--management.endpoints.web.exposure.include=delayqueue")) {
            assertThat(get(application, "/actuator/delayqueue/access")).contains("\"writable\":false");
        }
    }

    @Test
    void healthAndMetricsShowTheQueue() throws JMException {
        assumeTrue(Variant.has("actuator"));
        roundTrip(shop);
        AWAIT.untilAsserted(() -> {
            assertThat(jmx("Health", "health", new Object[0]))
                    .contains("order-timeout=started")
                    .doesNotContain("DOWN");
            assertThat(metric("delayqueue.attempts", "queue:" + QUEUE, "outcome:done"))
                    .containsPattern("COUNT, value=[1-9]");
            assertThat(metric("delayqueue.dead", "queue:" + QUEUE)).contains("VALUE, value=0.0");
        });
    }

    @Test
    void healthAndPrometheusAreExposedOverHttp() {
        assumeTrue(Variant.has("actuator") && Variant.has("web"));
        roundTrip(shop);
        AWAIT.untilAsserted(() -> {
            assertThat(get(shop, "/actuator/health/delayqueue"))
                    .contains("\"status\":\"UP\"", "\"order-timeout\":\"started\"");
            assertThat(get(shop, "/actuator/prometheus"))
                    .containsPattern(
                            "delayqueue_attempts_seconds_count\\{outcome=\"retry\",queue=\"order-timeout\"} [1-9]")
                    .contains("delayqueue_waiting{queue=\"order-timeout\"} 0.0", "delayqueue_lag_seconds{");
        });
    }

    @Test
    void handlerLogsWithCallerTraceId() {
        assumeTrue(Variant.has("tracing-boot-3") || Variant.has("tracing-boot-4"));
        Observation.createNotStarted("request", shop.getBean(ObservationRegistry.class))
                .observe(() -> {
                    assertThat(roundTrip(shop).traceId()).isNotBlank().isEqualTo(MDC.get("traceId"));
                });
    }
}
