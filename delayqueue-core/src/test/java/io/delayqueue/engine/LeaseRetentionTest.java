package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.Batch;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueBatchHandler;
import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.GiveUpException;
import io.delayqueue.Outcome;
import io.delayqueue.QueueSettings;
import io.delayqueue.Repeat;
import io.delayqueue.StuckHandler;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.redis.RedisStore;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A claim lasts exactly as long as its work: until a running handler returns, and 40 ms for an unstarted message. */
class LeaseRetentionTest extends AbstractRedisTest {

    private static final Duration LEASE = ofMillis(1200);

    private final AtomicInteger startCount = new AtomicInteger();
    private final AtomicInteger interruptCount = new AtomicInteger();

    @BeforeEach
    void resetCounters() {
        startCount.set(0);
        interruptCount.set(0);
    }

    private static QueueSettings.QueueSettingsBuilder createShortLeaseSettings() {
        return createSettingsBuilder().lease(LEASE).concurrency(4).retryDelays(List.of(Duration.ZERO));
    }

    private void blockIgnoringInterrupts() {
        CountDownLatch latch = handlerLatch;
        startCount.incrementAndGet();
        while (latch.getCount() > 0) {
            try {
                latch.await();
            } catch (InterruptedException e) {
                interruptCount.incrementAndGet();
            }
        }
    }

    private RecordingHandler createUninterruptibleHandler() {
        return new RecordingHandler(QUEUE_CODE, (payload, delivery) -> blockIgnoringInterrupts());
    }

    @Test
    void retryAfterTimeoutStartsOnlyWhenHandlerHasReturned() {
        RecordingHandler handler = createUninterruptibleHandler();
        DelayQueueEngine engine = startConsumer(createShortLeaseSettings().timeout(ofMillis(100)), handler);
        engine.service().schedule(QUEUE_CODE, DelayedMessage.of("x").id("job"));
        handler.awaitMessages(1);
        startConsumer(createShortLeaseSettings(), handler);

        await().until(() -> !engine.status().get(0).healthy());
        awaitRedisTimeElapsed(LEASE);
        assertThat(startCount).hasValue(1);
        assertThat(engine.status().get(0).longestStuckHandlers())
                .singleElement()
                .satisfies(stuckHandler -> {
                    assertThat(stuckHandler.id()).isEqualTo("job");
                    assertThat(stuckHandler.runningTime()).isGreaterThan(LEASE);
                });

        handlerLatch.countDown();
        assertThat(handler.awaitMessages(2).get(1).delivery().attempt()).isEqualTo(2);
        await().untilAsserted(() -> assertThat(events)
                .anyMatch(event ->
                        event instanceof DelayQueueEvent.Retry retry && retry.error() instanceof TimeoutException));
    }

    @Test
    void leaseIsRenewedAfterShutdownUntilHandlerReturns() {
        RecordingHandler handler = createUninterruptibleHandler();
        DelayQueueEngine engine = startConsumer(createShortLeaseSettings(), handler);
        engine.service().schedule(QUEUE_CODE, "x", Duration.ZERO);
        handler.awaitMessages(1);

        engine.stop(ofMillis(100)).join();
        engine.close();
        startConsumer(createShortLeaseSettings(), handler);
        awaitRedisTimeElapsed(LEASE.multipliedBy(2));
        assertThat(startCount).hasValue(1);
        assertThat(findRenewalThreads()).singleElement().matches(Thread::isDaemon);

        handlerLatch.countDown();
        awaitNoMessageKeys();
        assertThat(startCount).hasValue(1);
        await().until(() -> findRenewalThreads().isEmpty());
    }

    @Test
    void handlerOfStoppedConsumerIsShownAsStuckInOverview() {
        RecordingHandler handler = createUninterruptibleHandler();
        DelayQueueEngine engine = startConsumer(createSettingsBuilder(), handler);
        engine.service().schedule(QUEUE_CODE, DelayedMessage.of("x").id("job"));
        handler.awaitMessages(1);
        DelayQueueAdmin admin = new StoreAdmin(new RedisStore(redis.getClient()).admin());

        engine.stop(Duration.ZERO).join();

        await().pollInterval(ofMillis(100))
                .untilAsserted(() -> assertThat(
                                admin.overview(QUEUE_CODE).queues().get(0).longestStuckHandlers())
                        .map(StuckHandler::id)
                        .containsExactly("job"));
        handlerLatch.countDown();
        await().until(() -> findRenewalThreads().isEmpty());
    }

    @Test
    @Tag("slow")
    void removedHandlerThatIgnoresInterruptsKeepsItsMessageUntilItReturns() {
        RecordingHandler handler = createUninterruptibleHandler();
        DelayQueueEngine engine = startConsumer(createShortLeaseSettings(), handler);
        engine.service().schedule(QUEUE_CODE, "x", Duration.ZERO);
        handler.awaitMessages(1);

        engine.removeHandler(QUEUE_CODE).join();
        startConsumer(createShortLeaseSettings(), handler);
        awaitRedisTimeElapsed(LEASE.multipliedBy(2));

        assertThat(interruptCount).hasPositiveValue();
        assertThat(getQueueCounts().running()).isOne();
        handlerLatch.countDown();
        awaitNoMessageKeys();
        assertThat(startCount).hasValue(1);
        await().until(() -> findRenewalThreads().isEmpty());
    }

    @Test
    @Tag("slow")
    void messageWhoseLeaseExpiresInEveryAttemptIsDeadLetteredAsPoison() {
        // Suspending Redis stops renewals as a JVM freeze does. The consumer settles before it recovers leases.
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            redis.suspend();
            try {
                handlerLatch.await();
            } catch (InterruptedException e) {
                interruptCount.incrementAndGet();
            } finally {
                redis.resume();
            }
        });
        startProducer().schedule(QUEUE_CODE, "x", Duration.ZERO);

        startConsumer(createShortLeaseSettings().lease(ofMillis(600)).concurrency(1), handler);

        await().until(() ->
                interruptCount.get() > 5 || events.stream().anyMatch(DelayQueueEvent.Dead.class::isInstance));
        assertThat(interruptCount).hasValue(5);
    }

    private static List<Thread> findRenewalThreads() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().equals("delayqueue-orders-lease-renewal"))
                .toList();
    }

    @ParameterizedTest
    @ValueSource(strings = {"single", "series", "batch", "callback"})
    void handlerIsInterruptedWhenRedisIsUnreachableForLongerThanLease(String handlerKind) {
        EngineBuilder builder = createEngineBuilder(redis.getClient())
                .defaults(createShortLeaseSettings().lease(ofMillis(600)).build());
        DelayQueueEngine engine = startEngine(
                switch (handlerKind) {
                    case "batch" -> builder.handler(String.class, new BlockingBatchHandler());
                    case "callback" -> builder.handler(String.class, new BlockingCallbackHandler());
                    default -> builder.handler(String.class, createUninterruptibleHandler());
                });
        DelayedMessage message = DelayedMessage.of("x").id("job");
        engine.service()
                .schedule(
                        QUEUE_CODE,
                        handlerKind.equals("series") ? message.repeat(Repeat.every(ofMillis(1000))) : message);
        await().until(() -> startCount.get() == 1);

        redis.suspend();
        try {
            await().until(() -> interruptCount.get() == 1);
        } finally {
            redis.resume();
        }
    }

    @Test
    void interruptedAttemptUsesNoRetryAndIsNotAcknowledgedIfLeaseSurvives() {
        RecordingHandler handler = createUninterruptibleHandler();
        DelayQueueEngine engine = startConsumer(createShortLeaseSettings().retryDelays(List.of()), handler);
        engine.service().schedule(QUEUE_CODE, "x", Duration.ZERO);
        handler.awaitMessages(1);

        redis.suspend();
        try {
            await().until(() -> interruptCount.get() == 1);
            handlerLatch.countDown();
        } finally {
            redis.resume();
        }

        assertThat(handler.awaitMessages(2).get(1).delivery().attempt()).isEqualTo(2);
        awaitNoMessageKeys();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void consumerStartsNoRedeliveryBesideItsOwnRunningAttempt(boolean grouped) {
        RecordingHandler handler = createUninterruptibleHandler();
        DelayQueueEngine engine = startConsumer(createShortLeaseSettings(), handler);
        DelayedMessage message = grouped ? DelayedMessage.of("x").group("g") : DelayedMessage.of("x");
        engine.service().schedule(QUEUE_CODE, message.id("first"));
        handler.awaitMessages(1);

        // Loses the lease as a failover can. The new message has the running id, or is in the running group.
        redis.executeCommand("FLUSHALL");
        await().until(() -> interruptCount.get() == 1);
        String nextId = grouped ? "second" : "first";
        engine.service().schedule(QUEUE_CODE, message.id(nextId));
        awaitRedisTimeElapsed(ofMillis(1200));
        assertThat(startCount).hasValue(1);

        handlerLatch.countDown();
        assertThat(handler.awaitMessages(2).get(1).delivery().id()).isEqualTo(nextId);
    }

    @Test
    void messagesClaimedBehindSlowMessageOfGroupCanBeCancelled() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            if (payload.equals("slow")) {
                handlerLatch.await();
            }
        });
        DelayQueueEngine engine = startConsumer(createSettingsBuilder(), handler);
        // Fast grouped messages raise the number of messages that are claimed from one group.
        engine.service()
                .scheduleAll(
                        QUEUE_CODE,
                        IntStream.range(0, 200)
                                .mapToObj(i -> DelayedMessage.of("fast").group("g"))
                                .toList());
        handler.awaitMessages(200);
        engine.service()
                .scheduleAll(
                        QUEUE_CODE,
                        List.of("slow", "a", "cancelled", "b").stream()
                                .map(id -> DelayedMessage.of(id).id(id).group("g"))
                                .toList());
        handler.awaitMessages(201);

        await().until(() -> getQueueCounts().running() == 1);
        assertThat(engine.service().cancel(QUEUE_CODE, "cancelled")).isEqualTo(Outcome.CANCELLED);

        handlerLatch.countDown();
        awaitNoMessageKeys();
        assertThat(handler.getPayloads().stream().skip(200)).containsExactly("slow", "a", "b");
    }

    @Test
    void handlerThatSynchronizesOnItsDeliveryIsStillInterrupted() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            synchronized (delivery) {
                handlerLatch.await();
            }
        });
        DelayQueueEngine engine = startConsumer(createShortLeaseSettings().timeout(ofMillis(100)), handler);
        engine.service().schedule(QUEUE_CODE, "x", Duration.ZERO);

        await().until(() -> getQueueCounts().dead() == 1);
    }

    private final class BlockingBatchHandler implements DelayQueueBatchHandler<String> {
        @Override
        public String queueCode() {
            return QUEUE_CODE;
        }

        @Override
        public void execute(Batch<String> batch) {
            synchronized (batch) {
                synchronized (batch.delivery(0)) {
                    blockIgnoringInterrupts();
                }
            }
        }
    }

    private final class BlockingCallbackHandler implements DelayQueueHandler<String> {
        @Override
        public String queueCode() {
            return QUEUE_CODE;
        }

        @Override
        public void execute(String payload, Delivery delivery) {
            throw new GiveUpException("invalid order");
        }

        @Override
        public void onDead(String payload, Delivery delivery, String error) {
            blockIgnoringInterrupts();
        }
    }
}
