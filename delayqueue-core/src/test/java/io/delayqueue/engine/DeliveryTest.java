package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import io.delayqueue.RateLimit;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class DeliveryTest extends AbstractRedisTest {

    private static List<DelayedMessage> createNumberedMessages(int messageCount) {
        return IntStream.range(0, messageCount)
                .mapToObj(i -> DelayedMessage.of("m" + i))
                .toList();
    }

    @Test
    void noMessageStartsBeforeDueTimeOnRedisClock() {
        Map<String, Long> startMicrosByPayload = new ConcurrentHashMap<>();
        RecordingHandler handler = new RecordingHandler(
                QUEUE_CODE, (payload, delivery) -> startMicrosByPayload.put(payload, getRedisTimeMicros()));
        DelayQueueService service =
                startConsumer(createSettingsBuilder().concurrency(4), handler).service();
        Random random = new Random(1);
        Map<String, Long> minStartMicrosByPayload = new ConcurrentHashMap<>();
        for (int i = 0; i < 1000; i++) {
            long delayMicros = 1000 + random.nextInt(2_000_000);
            minStartMicrosByPayload.put("m" + i, getRedisTimeMicros() + delayMicros);
            service.schedule(QUEUE_CODE, "m" + i, Duration.ofNanos(delayMicros * 1000));
        }
        await().until(() -> startMicrosByPayload.size() == 1000);
        startMicrosByPayload.forEach((payload, startMicros) ->
                assertThat(startMicros).as(payload).isGreaterThanOrEqualTo(minStartMicrosByPayload.get(payload)));
    }

    @Test
    void consumeOnlyInstanceReceivesOverdueMessagesInOrder() {
        Instant baseTime = Instant.ofEpochMilli(getRedisTimeMicros() / 1000).plusSeconds(3600);
        List<DelayedMessage> messages = new ArrayList<>();
        IntStream.range(0, 3000)
                .forEach(
                        i -> messages.add(DelayedMessage.of("m" + i).id("m" + i).at(baseTime.plusMillis(i))));
        Collections.shuffle(messages, new Random(2));
        startProducer().scheduleAll(QUEUE_CODE, messages);
        redis.executeCommand(
                "EVAL",
                "for _, id in ipairs(redis.call('ZRANGE', KEYS[1], 0, -1)) do"
                        + " redis.call('ZINCRBY', KEYS[1], -7200000, id) end",
                "1",
                "delayqueue:{orders}:waiting");

        RecordingHandler handler = new RecordingHandler(QUEUE_CODE);
        startConsumer(createSettingsBuilder(), handler);
        handler.awaitMessages(3000);
        assertThat(handler.getPayloads())
                .isEqualTo(IntStream.range(0, 3000).mapToObj(i -> "m" + i).toList());
        awaitNoMessageKeys();
    }

    @Test
    void eachMessageIsHandledOnceOrCancelledUnderLoad() {
        List<RecordingHandler> handlers = List.of(
                new RecordingHandler(QUEUE_CODE), new RecordingHandler(QUEUE_CODE), new RecordingHandler(QUEUE_CODE));
        handlers.forEach(handler -> startConsumer(createSettingsBuilder().concurrency(4), handler));
        Set<String> expectedIds = ConcurrentHashMap.newKeySet();
        Set<String> cancelledIds = ConcurrentHashMap.newKeySet();
        // A message that is cancelled after its claim still runs, unless it is requeued before its handler starts.
        Set<String> cancelledWhileRunningIds = ConcurrentHashMap.newKeySet();
        ExecutorService executor = Executors.newCachedThreadPool();
        List<CompletableFuture<Void>> producers = new ArrayList<>();
        for (int producerIndex = 0; producerIndex < 4; producerIndex++) {
            DelayQueueService service = startProducer();
            Random random = new Random(producerIndex);
            String prefix = "p" + producerIndex + "-";
            producers.add(CompletableFuture.runAsync(
                    () -> {
                        List<String> ids = IntStream.range(0, 25_000)
                                .mapToObj(i -> prefix + i)
                                .toList();
                        for (int fromIndex = 0; fromIndex < ids.size(); fromIndex += 100) {
                            List<String> chunkIds = ids.subList(fromIndex, fromIndex + 100);
                            service.scheduleAll(
                                    QUEUE_CODE,
                                    chunkIds.stream()
                                            .map(id ->
                                                    DelayedMessage.of(id).id(id).after(ofMillis(random.nextInt(1000))))
                                            .toList());
                            for (String id : chunkIds) {
                                Outcome cancelOutcome =
                                        random.nextInt(10) == 0 ? service.cancel(QUEUE_CODE, id) : Outcome.NOT_FOUND;
                                (cancelOutcome == Outcome.CANCELLED
                                                ? cancelledIds
                                                : cancelOutcome == Outcome.RUNNING
                                                        ? cancelledWhileRunningIds
                                                        : expectedIds)
                                        .add(id);
                            }
                        }
                    },
                    executor));
        }
        producers.forEach(CompletableFuture::join);
        executor.shutdown();
        awaitNoMessageKeys();

        List<String> handledIds = handlers.stream()
                .flatMap(handler -> handler.getPayloads().stream())
                .toList();
        Set<String> distinctHandledIds = Set.copyOf(handledIds);
        assertThat(handledIds.size()).isEqualTo(distinctHandledIds.size());
        assertThat(expectedIds.stream().filter(id -> !distinctHandledIds.contains(id)))
                .isEmpty();
        assertThat(cancelledIds).isNotEmpty().noneMatch(distinctHandledIds::contains);
        assertThat(expectedIds.size() + cancelledIds.size() + cancelledWhileRunningIds.size())
                .isEqualTo(100_000);
    }

    @Test
    void handlerCanScheduleCurrentIdWithIfAbsent() {
        DelayQueueService service = startProducer();
        List<Outcome> outcomes = new CopyOnWriteArrayList<>();
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            if (payload.equals("first")) {
                handlerLatch.await();
                outcomes.add(service.schedule(
                                QUEUE_CODE,
                                DelayedMessage.of("from handler").id("a").ifAbsent())
                        .outcome());
            }
        });
        startConsumer(createSettingsBuilder(), handler);
        service.schedule(QUEUE_CODE, DelayedMessage.of("first").id("a"));
        handler.awaitMessages(1);
        outcomes.add(
                service.schedule(QUEUE_CODE, DelayedMessage.of("other").id("a").ifAbsent())
                        .outcome());
        handlerLatch.countDown();

        assertThat(handler.awaitMessages(2))
                .extracting(RecordingHandler.ReceivedMessage::payload)
                .containsExactly("first", "from handler");
        assertThat(outcomes).containsExactly(Outcome.KEPT, Outcome.CREATED);
    }

    @Test
    void messagesPrefetchedBehindSlowHandlerAreRequeuedWithoutCountingAttempt() {
        List<DelayedMessage> messages = new ArrayList<>(createNumberedMessages(2000));
        messages.set(1500, DelayedMessage.of("slow"));
        startProducer().scheduleAll(QUEUE_CODE, messages);
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            if (payload.equals("slow")) {
                handlerLatch.await();
            }
        });
        startConsumer(createSettingsBuilder(), handler);
        handler.awaitMessages(1501);
        await().until(() -> getQueueCounts().running() == 1 && getQueueCounts().waiting() == 499);
        handlerLatch.countDown();

        assertThat(handler.awaitMessages(2000))
                .allMatch(message -> message.delivery().attempt() == 1);
        assertThat(handler.getPayloads())
                .isEqualTo(messages.stream().map(DelayedMessage::payload).toList());
    }

    @Test
    void slowHandlersClaimOneMessagePerWorker() {
        RecordingHandler firstHandler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> handlerLatch.await());
        RecordingHandler secondHandler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> handlerLatch.await());
        startConsumer(createSettingsBuilder().concurrency(3), firstHandler);
        startConsumer(createSettingsBuilder().concurrency(2), secondHandler)
                .service()
                .scheduleAll(QUEUE_CODE, createNumberedMessages(50));
        firstHandler.awaitMessages(3);
        secondHandler.awaitMessages(2);
        assertThat(getQueueCounts().running()).isEqualTo(5);
    }

    @Test
    void rateLimitAppliesAcrossInstancesAndKeepsAttemptCount() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE);
        for (int i = 0; i < 3; i++) {
            startConsumer(createSettingsBuilder().concurrency(8).rateLimit(new RateLimit(50, ofMillis(250))), handler);
        }
        long startMicros = getRedisTimeMicros();
        startProducer().scheduleAll(QUEUE_CODE, createNumberedMessages(201));
        assertThat(handler.awaitMessages(201))
                .allMatch(message -> message.delivery().attempt() == 1);
        assertThat(getRedisTimeMicros() - startMicros).isGreaterThanOrEqualTo(1_000_000);
    }

    @Test
    void idleQueueSendsAtMost20CommandsPerSecond() {
        startConsumer(createSettingsBuilder().deadRetention(HOUR), new RecordingHandler(QUEUE_CODE))
                .service()
                .schedule(QUEUE_CODE, "later", HOUR);
        await().until(() ->
                redis.executeCommand("EXISTS", "delayqueue:{orders}:consumers").equals(1L));
        awaitRedisTimeElapsed(ofMillis(500));
        long startMicros = getRedisTimeMicros();
        long initialCommandCount = Long.parseLong(redis.getInfoField("total_commands_processed"));
        // BLPOP waits 5 s on the server without polling, so the test adds only 2 commands to commandCount.
        redis.executeCommand("BLPOP", "missing-key", "5");
        long commandCount = Long.parseLong(redis.getInfoField("total_commands_processed")) - initialCommandCount - 2;
        assertThat(commandCount * 1e6 / (getRedisTimeMicros() - startMicros)).isBetween(1.0, 20.0);
    }

    @Test
    void stopSettlesRunningMessagesKeepsWaitingMessagesAndAllowsRestart() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> handlerLatch.await());
        DelayQueueEngine engine = startConsumer(createSettingsBuilder().concurrency(4), handler);
        engine.service().scheduleAll(QUEUE_CODE, createNumberedMessages(1000));
        handler.awaitMessages(4);

        CompletableFuture<Void> stopFuture = engine.stop(RecordingHandler.TIMEOUT);
        engine.service().schedule(QUEUE_CODE, "while stopping", Duration.ZERO);
        assertThat(stopFuture).isNotDone();
        handlerLatch.countDown();
        stopFuture.join();
        assertThat(handler.getReceivedMessages()).hasSize(4);
        assertThat(List.of(getQueueCounts().waiting(), getQueueCounts().running()))
                .containsExactly(997L, 0L);
        await().until(() -> Thread.getAllStackTraces().keySet().stream()
                .noneMatch(thread -> thread.getName().startsWith("delayqueue-orders")));

        engine.start();
        handler.awaitMessages(1001);
        awaitNoMessageKeys();
        assertThat(handler.getPayloads()).hasSize(1001).doesNotHaveDuplicates();
    }

    @Test
    void handlerExceedingShutdownTimeoutIsInterruptedWithoutConsumingRetry() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> handlerLatch.await());
        DelayQueueEngine engine = startConsumer(createSettingsBuilder().retryDelays(List.of()), handler);
        engine.service().schedule(QUEUE_CODE, "long", Duration.ZERO);
        handler.awaitMessages(1);
        engine.stop(Duration.ofSeconds(4)).join();
        assertThat(List.of(getQueueCounts().overdue(), getQueueCounts().dead())).containsExactly(1L, 0L);

        engine.start();
        assertThat(handler.awaitMessages(2).get(1).delivery().attempt()).isEqualTo(2);
    }
}
