package io.delayqueue.sample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.delayqueue.testbed.SharedRedis;
import java.time.Duration;
import java.util.UUID;
import org.awaitility.core.ThrowingRunnable;
import org.junit.jupiter.api.Test;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.context.SpringBootTest.WebEnvironment;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;

/** Tests the sample over HTTP, with a real Redis and the system clock. */
@SpringBootTest(
        webEnvironment = WebEnvironment.RANDOM_PORT,
        properties = "management.prometheus.metrics.export.enabled=true")
@DirtiesContext
class EndToEndTest {

    @DynamicPropertySource
    static void registerRedisProperties(DynamicPropertyRegistry properties) {
        String keyPrefix = UUID.randomUUID().toString();
        properties.add("spring.data.redis.url", SharedRedis.getInstance()::getAddress);
        properties.add("delayqueue.key-prefix", () -> keyPrefix);
    }

    @Test
    void cancelsUnpaidOrderAndKeepsPaidOrder(@LocalServerPort int port) {
        SampleHttpClient http = new SampleHttpClient(port);
        String paidOrderPath = "/orders/" + http.post("/orders?timeout=1h").getField("id");
        SampleHttpClient.Response unpaidOrderResponse = http.post("/orders?timeout=1s");
        String webhookId = http.post("/webhooks?event=shipped").getField("id");

        assertThat(unpaidOrderResponse.getField("status")).isEqualTo("UNPAID");
        assertThat(http.post(paidOrderPath + "/pay").getField("status")).isEqualTo("PAID");
        waitUntilAsserted(() -> assertThat(http.get("/orders/" + unpaidOrderResponse.getField("id"))
                        .getField("status"))
                .isEqualTo("CANCELLED"));
        assertThat(http.get(paidOrderPath).getField("status")).isEqualTo("PAID");
        waitUntilAsserted(() -> assertThat(http.get("/partner/inbox").body()).contains(webhookId));

        waitUntilAsserted(() ->
                assertThat(http.get("/actuator/health").getField("status")).isEqualTo("UP"));
        assertThat(http.get("/actuator/health").getField("components.delayqueue.status"))
                .isEqualTo("UP");
        waitUntilAsserted(
                () -> assertThat(http.get("/actuator/prometheus").body().lines())
                        .contains(
                                "delayqueue_calls_seconds_count{operation=\"schedule\",outcome=\"deferred\",queue=\"order-timeout\"} 2",
                                "delayqueue_attempts_seconds_count{outcome=\"done\",queue=\"order-timeout\"} 1",
                                "delayqueue_waiting{queue=\"order-timeout\"} 0.0"));
    }

    @Test
    void runsBatchCompensationSealedEventAndGroupRecipes(@LocalServerPort int port) {
        SampleHttpClient http = new SampleHttpClient(port);
        http.post("/coupons?count=600&validFor=1s");
        String shipmentPath =
                "/shipments/" + http.post("/shipments?city=Atlantis").getField("id");
        String trialPath = "/trials/" + http.post("/trials?name=Ann").getField("id");
        String trackingPath = "/tracking/" + http.post("/tracking").getField("id");

        waitUntilAsserted(
                () -> assertThat(http.get("/coupons").getField("expired")).isEqualTo("600"));
        waitUntilAsserted(
                () -> assertThat(http.get(shipmentPath).getField("status")).isEqualTo("REFUNDED"));
        waitUntilAsserted(() -> assertThat(http.get(trialPath).body()).contains("Welcome, Ann"));
        waitUntilAsserted(
                () -> assertThat(http.get(trackingPath).body()).containsSubsequence("CREATED", "PAID", "SHIPPED"));
    }

    private static void waitUntilAsserted(ThrowingRunnable assertion) {
        await().atMost(Duration.ofSeconds(60)).untilAsserted(assertion);
    }
}
