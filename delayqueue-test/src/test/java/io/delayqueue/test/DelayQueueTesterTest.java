package io.delayqueue.test;

import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.GiveUpException;
import io.delayqueue.PostponeException;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.test.ShopApplication.Order;
import io.delayqueue.test.ShopApplication.RecordedDelivery;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.context.ApplicationContext;
import org.springframework.data.redis.connection.RedisConnectionFactory;

@SpringBootTest(
        properties = {
            "delayqueue.queues.orders.retry-delays=5s,1m",
            "delayqueue.queues.webhooks.rate-limit=1/s",
            "delayqueue.queues.reports.partitions=4"
        })
@AutoConfigureDelayQueueTester(startAt = "2030-03-01T10:00+01:00", handledElsewhere = "reports")
class DelayQueueTesterTest {
    private static final Instant START = Instant.parse("2030-03-01T09:00:00Z");
    private static final Order ORDER = new Order(42, List.of("tea"));

    @Autowired
    DelayQueueTester tester;

    @Autowired
    DelayQueueService service;

    @Autowired
    ShopApplication shop;

    @BeforeEach
    void resetApplicationState() {
        shop.deliveries.clear();
        shop.events.clear();
        shop.handlerAction = delivery -> {};
    }

    private void schedule(String queueCode, String id, Duration delay) {
        service.schedule(queueCode, DelayedMessage.of(ORDER).id(id).after(delay).header("tenant", "acme"));
    }

    private void makeHandlerThrow(RuntimeException error) {
        shop.handlerAction = delivery -> {
            throw error;
        };
    }

    private List<String> getDeliveryTimeline() {
        return shop.deliveries.stream()
                .map(delivery -> delivery.id() + "#" + delivery.attempt() + "@"
                        + (delivery.deliveredAtMillis() - START.toEpochMilli()))
                .toList();
    }

    @Test
    void messageIsDeliveredAtDueTime() {
        schedule("orders", "a", ofMinutes(30));
        assertThat(tester.advance(ofMinutes(30).minusMillis(1))).isZero();
        assertThat(tester.advance(ofMillis(1))).isOne();
        assertThat(shop.deliveries).extracting(RecordedDelivery::order).containsExactly(ORDER);
        assertThat(tester.queue("orders")).isEmpty();
    }

    @Test
    void deliveriesAreOrderedByDueTimeAcrossQueuesAndHandlerSchedules() {
        schedule("orders", "c", ofSeconds(3));
        schedule("webhooks", "a", ofSeconds(1));
        shop.handlerAction = delivery -> {
            if (delivery.id().equals("a")) {
                schedule("orders", "b", ofSeconds(1));
            }
        };
        tester.advanceTo(START.plus(ofDays(400)));
        assertThat(getDeliveryTimeline()).containsExactly("a#1@1000", "b#1@2000", "c#1@3000");
        assertThat(tester.now()).isEqualTo(START.plus(ofDays(400)));
    }

    @Test
    void retriesRunUntilMessageIsDeadLettered() {
        makeHandlerThrow(new IllegalStateException("no stock"));
        schedule("orders", "a", Duration.ZERO);
        tester.runDue();
        assertThat(tester.queue("orders")).waiting("a").hasAttempts(1).isDueIn(ofSeconds(5));
        tester.advance(ofHours(1));
        assertThat(getDeliveryTimeline()).containsExactly("a#1@0", "a#2@5000", "a#3@65000");
        assertThat(tester.queue("orders"))
                .hasNoWaiting("a")
                .dead("a")
                .hasAttempts(3)
                .hasErrorContaining("no stock")
                .hasPayload(ORDER);
        assertThat(shop.events)
                .hasExactlyElementsOfTypes(
                        DelayQueueEvent.Retry.class, DelayQueueEvent.Retry.class, DelayQueueEvent.Dead.class);
    }

    @Test
    void rateLimitThrottlesDeliveries() {
        List.of("a", "b", "c").forEach(id -> schedule("webhooks", id, Duration.ZERO));
        tester.advance(ofMinutes(1));
        assertThat(getDeliveryTimeline()).containsExactly("a#1@0", "b#1@1000", "c#1@2020");
    }

    @RepeatedTest(2)
    void dueMessageWithoutHandlerThrowsUnlessHandledElsewhere() {
        schedule("ordres", "a", ofHours(9));
        tester.advance(ofHours(8));
        assertThatIllegalStateException()
                .isThrownBy(() -> tester.advance(ofHours(1)))
                .withMessageContainingAll("in queue 'ordres'", "orders", "handledElsewhere")
                .withMessageNotContaining("nightly");

        tester.handledElsewhere("ordres");
        assertThat(tester.runDue()).isZero();
        assertThat(tester.queue("ordres")).hasWaiting(1);
    }

    @Test
    void scheduleRejectsPayloadThatHandlerCannotDeserialize() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> service.schedule("orders", Map.of("number", "not a number"), Duration.ZERO))
                .withMessageContaining("cannot be read");
        assertThat(tester.queue("orders")).isEmpty();
    }

    @Test
    void heldMessageOfUnfinishedTransactionIsDeliveredInDoubt(@Autowired DelayQueueEngine engine) {
        List<Delivery> deliveries = new ArrayList<>();
        shop.handlerAction = deliveries::add;
        DelayQueueTransaction transaction = engine.transaction(ofMinutes(1));
        transaction.schedule("orders", DelayedMessage.of(ORDER).id("a"));
        transaction.hold();
        tester.advance(ofHours(1));
        assertThat(getDeliveryTimeline()).containsExactly("a#1@60000");
        assertThat(deliveries).extracting(Delivery::inDoubt).containsExactly(true);
    }

    @Test
    void zeroDelayLoopThrowsWithMessageIdAndQueueCode() {
        makeHandlerThrow(new PostponeException(Duration.ZERO));
        schedule("orders", "loop", ofSeconds(1));
        assertThatIllegalStateException()
                .isThrownBy(() -> tester.advance(ofMinutes(1)))
                .withMessageContainingAll("'loop'", "'orders'", "no delay");
    }

    @Test
    void advanceRejectsPastInstantAndReentrantCall() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> tester.advanceTo(START.minusSeconds(1)))
                .withMessageContaining("must not be negative");
        shop.handlerAction = delivery -> tester.advance(ofHours(1));
        schedule("orders", "a", Duration.ZERO);
        tester.runDue();
        assertThat(tester.queue("orders")).singleWaiting().hasErrorContaining("already advancing");
    }

    @RepeatedTest(2)
    void eachTestStartsFromPostStartupState() {
        assertThat(tester.now()).isEqualTo(START);
        assertThat(tester.queue("orders")).isEmpty();
        assertThat(tester.queue("reports")).singleWaiting().isDueIn(ofHours(8)).hasPayload("sales");
        service.cancel("reports", "nightly");
        schedule("reports", "left over", ofDays(2));
        schedule("orders", "left over", ofDays(2));
        tester.advance(ofDays(1));
    }

    @Test
    void applicationClockIsVirtualAndRedisIsNotConfigured(
            @Autowired Clock clock, @Autowired ApplicationContext context) {
        tester.advance(ofHours(1));
        assertThat(clock.instant())
                .isEqualTo(START.plus(ofHours(1)))
                .isEqualTo(tester.clock().instant());
        assertThat(clock.getZone()).isEqualTo(ZoneId.of("Asia/Tokyo"));
        assertThat(context.getBeanNamesForType(RedisConnectionFactory.class)).isEmpty();
        assertThat(context.getBean(DelayQueueEngine.class).status()).hasSize(2).noneMatch(status -> status.started());
    }

    @Nested
    class AssertionApi {
        @BeforeEach
        void createDeadLetterAndWaitingMessage() {
            makeHandlerThrow(new GiveUpException("gone"));
            schedule("orders", "d", Duration.ZERO);
            schedule("orders", "w", ofMinutes(1));
            tester.runDue();
        }

        @Test
        void matchingAssertionsPass() {
            assertThat(tester.queue("orders"))
                    .hasWaiting(1)
                    .hasDead(1)
                    .waiting("w")
                    .isDueAt(START.plusSeconds(60))
                    .hasHeader("tenant", "acme")
                    .hasPayload(Map.of("items", List.of("tea"), "number", 42));
            assertThat(tester.waiting("orders").get(0).payload(Order.class)).isEqualTo(ORDER);
        }

        @Test
        void queueAssertionFailureListsActualMessages() {
            List<Consumer<QueueAssert>> failingAssertions = List.of(
                    QueueAssert::isEmpty,
                    queue -> queue.hasWaiting(2),
                    queue -> queue.hasDead(0),
                    queue -> queue.hasNoWaiting("w"),
                    queue -> queue.waiting("d"),
                    queue -> queue.dead("100%s"));
            for (Consumer<QueueAssert> assertion : failingAssertions) {
                assertThatThrownBy(() -> assertion.accept(assertThat(tester.queue("orders"))))
                        .isInstanceOf(AssertionError.class)
                        .hasMessageContainingAll(
                                "'orders'", "'w' due at 2030-03-01T09:01:00Z", "GiveUpException: gone");
            }
        }

        @Test
        void messageAssertionFailureIncludesIdAndQueueCode() {
            List<Consumer<MessageAssert>> failingAssertions = List.of(
                    message -> message.isDueIn(ofSeconds(59)),
                    message -> message.isDueAt(START),
                    message -> message.hasPayload(new Order(43, List.of("tea"))),
                    message -> message.hasHeader("tenant", "other"),
                    message -> message.hasAttempts(1),
                    message -> message.hasErrorContaining("gone"));
            for (Consumer<MessageAssert> assertion : failingAssertions) {
                assertThatThrownBy(() -> assertion.accept(
                                assertThat(tester.queue("orders")).waiting("w")))
                        .isInstanceOf(AssertionError.class)
                        .hasMessageContaining("'w' in queue 'orders'");
            }
        }
    }
}
