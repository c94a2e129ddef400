package io.delayqueue.sample;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.sample.order.OrderService;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.support.TransactionTemplate;

/** Tests the recipes of docs/recipes.md on virtual time, without Redis. */
class RecipesTest extends AbstractVirtualTimeTest {

    @Nested
    class Orders {

        @Test
        void unpaidOrderIsCancelledAndRejectsPayment() {
            String orderPath = "/orders/" + http.post("/orders").getField("id");

            tester.advance(Duration.ofMinutes(30).minusMillis(1));
            assertThat(http.get(orderPath).getField("status")).isEqualTo("UNPAID");
            tester.advance(Duration.ofMillis(1));

            assertThat(http.post(orderPath + "/pay").status()).isEqualTo(409);
            assertThat(http.get(orderPath).getField("status")).isEqualTo("CANCELLED");
        }

        @Test
        void paymentCancelsTimeoutAndIsIdempotent() {
            String id = http.post("/orders?timeout=1h30m").getField("id");
            assertThat(tester.queue("order-timeout")).waiting(id).isDueIn(Duration.ofMinutes(90));

            assertThat(http.post("/orders/" + id + "/pay").getField("status")).isEqualTo("PAID");

            assertThat(tester.queue("order-timeout")).isEmpty();
            assertThat(http.post("/orders/" + id + "/pay").getField("status")).isEqualTo("PAID");
        }

        @Test
        void timeoutDuringPaymentDoesNotCancelOrder(
                @Autowired OrderService orders, @Autowired TransactionTemplate transaction) {
            String id = orders.placeOrder(Duration.ZERO).id();

            transaction.executeWithoutResult(status -> {
                orders.payOrder(id);
                assertThat(tester.runDue()).isOne();
            });

            assertThat(http.get("/orders/" + id).getField("status")).isEqualTo("PAID");
        }

        @Test
        void rolledBackOrderSchedulesNoTimeout(
                @Autowired OrderService orders, @Autowired TransactionTemplate transaction) {
            transaction.executeWithoutResult(status -> {
                orders.placeOrder(Duration.ofMinutes(30));
                status.setRollbackOnly();
            });

            assertThat(tester.queue("order-timeout")).isEmpty();
        }
    }

    @Nested
    class Heartbeats {

        @Test
        void eachHeartbeatResetsTimeout() {
            for (int heartbeatIndex = 0; heartbeatIndex < 5; heartbeatIndex++) {
                http.post("/devices/pump/beat");
                tester.advance(Duration.ofSeconds(9));
                assertThat(http.get("/devices/pump").getField("online")).isEqualTo("true");
            }
            assertThat(tester.queue("heartbeat")).singleWaiting().isDueIn(Duration.ofSeconds(1));

            tester.advance(Duration.ofSeconds(1));
            assertThat(http.get("/devices/pump").getField("online")).isEqualTo("false");

            http.post("/devices/pump/beat");
            assertThat(http.get("/devices/pump").getField("online")).isEqualTo("true");
        }
    }

    @Nested
    class Webhooks {

        private static int executedTestCount;

        /**
         * All tests start at the same virtual second, in which the partner stub has counted earlier tests' requests.
         */
        @BeforeEach
        void advanceToUnusedRateLimitWindow() {
            tester.advance(Duration.ofDays(++executedTestCount));
        }

        @Test
        void burstIsRateLimitedAndFullyDelivered() {
            List<String> ids =
                    Stream.generate(() -> sendWebhook("shipped")).limit(20).toList();

            assertThat(tester.runDue()).isBetween(1, 5);
            tester.advance(Duration.ofSeconds(5));

            assertThat(http.get("/partner/inbox").body()).contains(ids);
            assertThat(tester.queue("webhook")).isEmpty();
        }

        @Test
        void tenantBacklogDoesNotDelayOtherTenant() {
            for (int i = 0; i < 50; i++) {
                sendWebhook("shipped&tenant=large");
            }
            tester.advance(Duration.ofSeconds(1));
            String smallTenantWebhookId = sendWebhook("shipped&tenant=small");

            tester.advance(Duration.ofSeconds(1));

            assertThat(http.get("/partner/inbox").body()).contains(smallTenantWebhookId);
            assertThat(tester.waiting("webhook")).hasSizeGreaterThan(30);
        }

        @Test
        void status429PostponesAndKeepsAttemptCount() {
            for (int requestIndex = 0; requestIndex < 5; requestIndex++) {
                http.postWebhookToPartner("another caller");
            }
            String id = sendWebhook("shipped");

            tester.runDue();
            assertThat(tester.queue("webhook")).waiting(id).hasAttempts(0).isDueIn(Duration.ofSeconds(1));

            tester.advance(Duration.ofSeconds(1));
            assertThat(http.get("/partner/inbox").body()).contains(id);
        }

        @Test
        void serverErrorIsRetriedThenDeadLettered() {
            String id = sendWebhook("broken");

            tester.advance(Duration.ofSeconds(5));
            assertThat(tester.queue("webhook")).waiting(id).hasAttempts(2).isDueIn(Duration.ofMinutes(1));

            tester.advance(Duration.ofHours(8));
            assertThat(tester.queue("webhook")).dead(id).hasAttempts(6).hasErrorContaining("503");
        }

        @Test
        void clientErrorIsDeadLetteredWithoutRetry() {
            String id = sendWebhook("unwanted");

            tester.runDue();

            assertThat(tester.queue("webhook")).dead(id).hasAttempts(1).hasErrorContaining("410");
        }

        private String sendWebhook(String event) {
            return http.post("/webhooks?event=" + event).getField("id");
        }
    }

    @Nested
    class Reminders {

        @ParameterizedTest
        @CsvSource({
            "2030-02-01T09:00, 2030-02-01T08:00:00Z",
            "2030-07-01 09:00, 2030-07-01T07:00:00Z",
            // DST transitions: 2:30 does not exist on March 31, and occurs twice on October 27.
            "2030-03-31T02:30, 2030-03-31T01:30:00Z",
            "2030-10-27T02:30, 2030-10-27T00:30:00Z"
        })
        void reminderUsesZoneOffsetOfDueDate(String localDateTime, Instant expectedDueTime) {
            String reminderPath = "/reminders/"
                    + http.post("/reminders?text=Renew&zone=Europe/Berlin&at=" + localDateTime)
                            .getField("id");

            tester.advanceTo(expectedDueTime.minusMillis(1));
            assertThat(http.get(reminderPath).getField("sent")).isEqualTo("false");
            tester.advanceTo(expectedDueTime);
            assertThat(http.get(reminderPath).getField("sent")).isEqualTo("true");
        }
    }

    @Test
    void couponsExpireInBatchesAndOnlyMissingCouponFails(@Autowired JdbcTemplate jdbc) {
        http.post("/coupons?count=600&validFor=7d");
        jdbc.update("delete from coupons where id = (select min(id) from coupons)");

        tester.advance(Duration.ofDays(7).minusMillis(1));
        assertThat(http.get("/coupons").getField("valid")).isEqualTo("599");
        tester.advance(Duration.ofMillis(1));

        assertThat(http.get("/coupons").getField("expired")).isEqualTo("599");
        assertThat(tester.queue("coupon-expiry")).hasWaiting(0).singleDead().hasErrorContaining("no such coupon");
    }

    @Test
    void failedBookingIsRefundedAfterLastRetry() {
        String bookedShipmentPath =
                "/shipments/" + http.post("/shipments?city=Berlin").getField("id");
        String failedShipmentPath =
                "/shipments/" + http.post("/shipments?city=Atlantis").getField("id");

        tester.advance(Duration.ofSeconds(3).minusMillis(1));
        assertThat(http.get(failedShipmentPath).getField("status")).isEqualTo("PAID");
        tester.advance(Duration.ofMillis(1));

        assertThat(http.get(failedShipmentPath).getField("status")).isEqualTo("REFUNDED");
        assertThat(http.get(bookedShipmentPath).getField("status")).isEqualTo("BOOKED");
        assertThat(tester.queue("booking")).singleDead().hasAttempts(3);
    }

    @Test
    void orderEventsKeepSequenceAcrossRetry() {
        String firstOrderPath = "/tracking/" + http.post("/tracking").getField("id");
        tester.advance(Duration.ofSeconds(1));
        String secondOrderPath = "/tracking/" + http.post("/tracking").getField("id");
        tester.runDue();
        assertThat(List.of(firstOrderPath, secondOrderPath))
                .map(orderPath -> http.get(orderPath).getField("steps"))
                .containsOnly("[\"CREATED\"]");

        tester.advance(Duration.ofSeconds(1));

        assertThat(http.get(firstOrderPath).getField("steps")).isEqualTo("[\"CREATED\",\"PAID\",\"SHIPPED\"]");
    }

    @Test
    void trialEventsAreDeserializedAsSubtypes() {
        String trialPath = "/trials/" + http.post("/trials?name=Ann").getField("id");

        tester.advance(Duration.ofDays(11));
        assertThat(http.get(trialPath).body())
                .containsSubsequence("Welcome, Ann", "ends in 3 days")
                .doesNotContain("ended");
        tester.advance(Duration.ofDays(3));

        assertThat(http.get(trialPath).getField("mails[2]")).isEqualTo("Your trial has ended");
    }

    @ParameterizedTest
    @CsvSource({
        "/coupons?count=0, 400, 1 to 10000",
        "/trials?name=LONG, 400, at most 100",
        "/orders?timeout=6M, 400, is ambiguous",
        "/orders?timeout=soon, 400, 'soon'' is not a duration'",
        "/orders?timeout=30, 400, a whole number and a unit",
        "/orders?timeout=99999d, 400, at most 100 years",
        "/orders/unknown/pay, 404, no order",
        "/devices/LONG/beat, 400, 256",
        "/webhooks, 400, event",
        "/reminders?text=a&at=2030-07-01T09:00Z&zone=UTC, 400, not a local date and time",
        "/reminders?text=a&at=2300-07-01T09:00&zone=UTC, 400, 100 years",
        "/reminders?text=a&at=2030-07-01T09:00&zone=Europe/Atlantis, 400, Europe/Atlantis",
        "/reminders?text=a&at=2030-07-01T09:00&zone=, 400, zone",
        "/reminders?text=LONG&at=2030-07-01T09:00&zone=UTC, 400, at most 200"
    })
    void invalidInputReturnsProblemDetail(String path, int expectedStatus, String expectedDetail) {
        SampleHttpClient.Response response = http.post(path.replace("LONG", "x".repeat(300)));

        assertThat(response.status()).isEqualTo(expectedStatus);
        assertThat(response.getField("detail")).contains(expectedDetail);
    }
}
