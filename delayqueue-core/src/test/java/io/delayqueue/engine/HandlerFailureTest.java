package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueMeter;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.GiveUpException;
import io.delayqueue.Outcome;
import io.delayqueue.PostponeException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class HandlerFailureTest extends AbstractRedisTest {

    private DelayQueueEvent.Dead awaitDeadEvent() {
        await().until(() -> events.stream().anyMatch(DelayQueueEvent.Dead.class::isInstance));
        return (DelayQueueEvent.Dead) events.get(events.size() - 1);
    }

    private String readHashValues(String keyName) {
        return String.valueOf(redis.executeCommand("HVALS", "delayqueue:{orders}:" + keyName));
    }

    @Test
    void failingMessageFollowsRetryDelaysThenIsDeadLetteredWithError() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            if (payload.equals("bad")) {
                throw new IllegalStateException("request rejected");
            }
        });
        DelayQueueService service = startConsumer(
                        createSettingsBuilder().retryJitter(0).retryDelays(List.of(ofMillis(30), ofMillis(90))),
                        handler)
                .service();
        service.schedule(QUEUE_CODE, DelayedMessage.of("bad").id("a"));

        assertThat(awaitDeadEvent().attempt()).isEqualTo(3);
        List<RecordingHandler.ReceivedMessage> receivedMessages = handler.getReceivedMessages();
        assertThat(receivedMessages)
                .extracting(message -> message.delivery().attempt())
                .containsExactly(1, 2, 3);
        assertThat(receivedMessages.get(2).delivery().dueAt())
                .isAfterOrEqualTo(receivedMessages.get(1).delivery().dueAt().plusMillis(90));
        assertThat(events.subList(0, 2)).extracting("delay").containsExactly(ofMillis(30), ofMillis(90));
        assertThat(readHashValues("dead-errors")).contains("request rejected");
        assertThat(readHashValues("stacks")).contains("HandlerFailureTest");

        assertThat(service.schedule(QUEUE_CODE, DelayedMessage.of("good").id("a"))
                        .outcome())
                .isEqualTo(Outcome.CREATED);
        assertThat(handler.awaitMessages(4).get(3).delivery().attempt()).isEqualTo(1);
        assertThat(getQueueCounts().dead()).isEqualTo(1);
    }

    @Test
    void postponeKeepsAttemptCountAndGiveUpSkipsRetries() {
        AtomicInteger invocationCount = new AtomicInteger();
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            throw new CompletionException(
                    invocationCount.incrementAndGet() < 4
                            ? new PostponeException(ofMillis(5))
                            : new GiveUpException("non-retryable"));
        });
        startConsumer(createSettingsBuilder(), handler).service().schedule(QUEUE_CODE, "x", Duration.ZERO);
        awaitDeadEvent();
        assertThat(handler.getReceivedMessages())
                .extracting(message -> message.delivery().attempt())
                .containsExactly(1, 1, 1, 1);
        assertThat(events).hasSize(1);
    }

    @Test
    void undecodablePayloadIsRetriedAndStoredButOmittedFromError() {
        startConsumer(createSettingsBuilder().retryDelays(List.of(ofMillis(1))), new RecordingHandler(QUEUE_CODE));
        startProducer().schedule(QUEUE_CODE, Map.of("card", "4111-secret"), Duration.ZERO);
        DelayQueueEvent.Dead deadEvent = awaitDeadEvent();
        assertThat(deadEvent.attempt()).isEqualTo(2);
        assertThat(deadEvent.error())
                .hasMessageContaining("cannot be read as java.lang.String")
                .hasNoCause();
        assertThat(readHashValues("dead-errors")).doesNotContain("secret");
        assertThat(readHashValues("dead-records")).contains("{\"card\":\"4111-secret\"}");
    }

    @Test
    void consumerSurvivesHandlerAndListenerErrors() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            assertThat(Thread.currentThread().isInterrupted()).isFalse();
            switch (payload) {
                case "error" -> throw new OutOfMemoryError("simulated");
                case "interrupt" -> Thread.currentThread().interrupt();
                case "long cause chain" -> {
                    Exception nestedException = new Exception();
                    for (int i = 0; i < 20_000; i++) {
                        nestedException = new Exception("", nestedException, false, false) {};
                    }
                    throw nestedException;
                }
                case "throwing accessors" ->
                    throw new IllegalStateException() {
                        @Override
                        public String getMessage() {
                            throw new AssertionError();
                        }

                        @Override
                        public synchronized Throwable getCause() {
                            throw new AssertionError();
                        }
                    };
                default -> {}
            }
        });
        startEngine(createEngineBuilder(redis.getClient())
                        .listener(event -> {
                            throw new AssertionError("listener");
                        })
                        .defaults(createSettingsBuilder().retryDelays(List.of()).build())
                        .handler(String.class, handler))
                .service()
                .scheduleAll(
                        QUEUE_CODE,
                        List.of("error", "interrupt", "long cause chain", "throwing accessors", "ok").stream()
                                .map(DelayedMessage::of)
                                .toList());

        handler.awaitMessages(5);
        await().until(() -> getQueueCounts().running() == 0 && events.size() == 3);
        assertThat(getQueueCounts().dead()).isEqualTo(3);
    }

    @Test
    void timedOutHandlerIsInterruptedAndFailsEvenOnNormalReturn() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            try {
                handlerLatch.await();
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        });
        startConsumer(createSettingsBuilder().timeout(ofMillis(100)).retryDelays(List.of()), handler)
                .service()
                .schedule(QUEUE_CODE, "x", Duration.ZERO);
        assertThat(awaitDeadEvent().error())
                .isInstanceOf(TimeoutException.class)
                .hasStackTraceContaining("CountDownLatch");
    }

    @Test
    void handlerIgnoringInterruptIsReportedStuckAndBlocksNoOtherConsumer() {
        RecordingHandler uninterruptibleHandler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            while (handlerLatch.getCount() > 0) {
                try {
                    handlerLatch.await();
                } catch (InterruptedException ignored) {
                    // Simulates a handler that ignores interrupts.
                }
            }
        });
        RecordingHandler otherQueueHandler = new RecordingHandler("other");
        DelayQueueEngine engine = startEngine(createEngineBuilder(redis.getClient())
                .queue(
                        QUEUE_CODE,
                        createSettingsBuilder()
                                .timeout(ofMillis(100))
                                .retryDelays(List.of(ofMillis(0)))
                                .build())
                .handler(String.class, uninterruptibleHandler)
                .handler(String.class, otherQueueHandler));
        engine.service().schedule(QUEUE_CODE, "x", Duration.ZERO);
        await().until(() -> engine.status().get(0).stuckHandlers() == 1);

        engine.service().schedule("other", "y", Duration.ZERO);
        otherQueueHandler.awaitMessages(1);
        assertThat(getQueueCounts().running()).isOne();

        handlerLatch.countDown();
        assertThat(uninterruptibleHandler.awaitMessages(2).get(1).delivery().attempt())
                .isEqualTo(2);
        await().until(() -> engine.status().get(0).healthy());
        awaitNoMessageKeys();
    }

    @Test
    void leaseIsRenewedForLongRunningHandler() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> handlerLatch.await());
        startConsumer(createSettingsBuilder().lease(ofMillis(1500)), handler);
        startConsumer(createSettingsBuilder().lease(ofMillis(1500)), handler)
                .service()
                .schedule(QUEUE_CODE, "x", Duration.ZERO);
        handler.awaitMessages(1);
        awaitRedisTimeElapsed(ofMillis(4500));
        handlerLatch.countDown();
        awaitNoMessageKeys();
        assertThat(handler.getReceivedMessages()).hasSize(1);
        assertThat(events).isEmpty();
    }

    @Test
    void noMessageDataRemainsAfterRetention() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            if (payload.equals("fail")) {
                throw new GiveUpException("non-retryable");
            }
        });
        AtomicInteger removedCount = new AtomicInteger();
        DelayQueueService service = startEngine(createEngineBuilder(redis.getClient())
                        .defaults(createSettingsBuilder()
                                .deadRetention(ofMillis(50))
                                .build())
                        .meter(new DelayQueueMeter() {
                            @Override
                            public void found(String queueCode, Finding finding, int count) {
                                removedCount.addAndGet(finding == Finding.DEAD_REMOVED ? count : 0);
                            }
                        })
                        .handler(String.class, handler))
                .service();
        service.scheduleAll(
                QUEUE_CODE,
                IntStream.range(0, 2000)
                        .mapToObj(i -> DelayedMessage.of(i % 2 == 0 ? "fail" : "ok"))
                        .toList());
        IntStream.range(0, 1000)
                .forEach(i -> service.cancel(
                        QUEUE_CODE, service.schedule(QUEUE_CODE, "x", HOUR).id()));
        await().until(() -> removedCount.get() == 1000);
        awaitNoMessageKeys();
    }
}
