package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import io.delayqueue.QueueCounts;
import io.delayqueue.ScheduleResult;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

class ServiceTest extends AbstractRedisTest {

    private static void assertRejected(String expectedMessage, ThrowingCallable action) {
        assertThatIllegalArgumentException().isThrownBy(action).withMessageContaining(expectedMessage);
    }

    @Test
    void readsDoNotCreateOrRecreateQueue() {
        DelayQueueEngine engine = startEngine(createEngineBuilder(redis.getClient()));
        engine.service().schedule(QUEUE_CODE, DelayedMessage.of("x").id("a").after(HOUR));
        assertThat(engine.service().find(QUEUE_CODE, "a")).isPresent();
        redis.executeCommand("FLUSHALL");

        for (String code : List.of(QUEUE_CODE, "unknown")) {
            assertThat(engine.service().find(code, "a")).isEmpty();
            assertThat(engine.count(code)).isEqualTo(QueueCounts.EMPTY);
        }

        assertThat(redis.getClient().getKeys().getKeysStream()).allMatch(key -> key.endsWith("{*}:meta"));
    }

    @Test
    void invalidInputIsRejectedWithLimitInErrorAndNothingIsStored() {
        DelayQueueService service = startProducer();
        DelayedMessage validMessage = DelayedMessage.of("x");
        assertRejected("queue code must not be null", () -> service.schedule(null, validMessage));
        assertRejected("not a payload", () -> service.schedule(QUEUE_CODE, validMessage, HOUR));
        assertRejected("1 to 128", () -> service.schedule("", validMessage));
        assertRejected("1 to 128", () -> service.schedule("a{b}", validMessage));
        assertRejected("1 to 128", () -> service.cancel("q".repeat(129), "a"));
        assertRejected("payload must not be null", () -> service.schedule(QUEUE_CODE, null, HOUR));
        assertRejected("delay must not be null", () -> service.schedule(QUEUE_CODE, "x", null));
        assertRejected("message must not be null", () -> service.scheduleAsync(QUEUE_CODE, null));
        assertRejected("1 to 256", () -> service.cancel(QUEUE_CODE, ""));
        assertRejected("1 to 256", () -> validMessage.id("i".repeat(257)));
        assertRejected("surrogate", () -> validMessage.id("\uD83D"));
        assertRejected("100 years", () -> service.schedule(QUEUE_CODE, "x", Duration.ofSeconds(Long.MAX_VALUE)));
        assertRejected("100 years", () -> service.reschedule(QUEUE_CODE, "a", Instant.MAX));
        assertRejected("8192", () -> validMessage.header("h", "v".repeat(8192)));
        assertRejected("max-payload-size", () -> service.schedule(QUEUE_CODE, "x".repeat(1 << 20), HOUR));
        assertRejected("cannot be written as JSON", () -> service.schedule(QUEUE_CODE, new Object(), HOUR));
        assertRejected(
                "position 1",
                () -> service.scheduleAll(QUEUE_CODE, List.of(validMessage, DelayedMessage.of(new Object()))));
        assertThat(redis.executeCommand("DBSIZE")).isEqualTo(0L);
    }

    @Test
    void inputAtLimitsIsDelivered() {
        String code = "订单.आदेश:Q-1_";
        String id = "\uD83D\uDE00".repeat(256);
        String largePayload = "x".repeat((1 << 20) - 2);
        RecordingHandler handler = new RecordingHandler(code);
        DelayQueueService service =
                startConsumer(createSettingsBuilder(), handler).service();
        service.schedule(
                code, DelayedMessage.of(largePayload).id(id).at(Instant.MIN).header("名", "é".repeat(8191)));
        service.schedule(code, "negative", Duration.ofSeconds(Long.MIN_VALUE));
        service.schedule(code, "far", Duration.ofDays(36_500));

        assertThat(handler.awaitMessages(2))
                .extracting(RecordingHandler.ReceivedMessage::payload)
                .containsExactlyInAnyOrder(largePayload, "negative");
        assertThat(handler.getReceivedMessages()).anySatisfy(message -> {
            assertThat(message.delivery().id()).isEqualTo(id);
            assertThat(message.delivery().headers()).isEqualTo(Map.of("名", "é".repeat(8191)));
        });
    }

    @Test
    void otherInstanceCanCancelById() {
        startProducer()
                .schedule(
                        QUEUE_CODE,
                        DelayedMessage.of(Map.of("at", Instant.now())).id("a").after(HOUR));
        DelayQueueService otherService = startProducer();
        assertThat(otherService.cancel(QUEUE_CODE, "a")).isEqualTo(Outcome.CANCELLED);
        assertThat(otherService.cancel(QUEUE_CODE, "a")).isEqualTo(Outcome.NOT_FOUND);
        awaitNoMessageKeys();
    }

    @Test
    void scheduleAllReturnsResultsInOrderAcrossChunksAndGeneratedIdsSortByCreation() {
        List<DelayedMessage> messages = new ArrayList<>();
        IntStream.range(0, 5000).forEach(i -> messages.add(DelayedMessage.of(i)));
        messages.add(DelayedMessage.of(1).id("duplicate"));
        messages.add(DelayedMessage.of(2).id("duplicate").ifAbsent());
        List<ScheduleResult> results = startProducer().scheduleAll(QUEUE_CODE, messages);

        assertThat(results.subList(0, 5000).stream()
                        .map(ScheduleResult::id)
                        .distinct()
                        .toList())
                .hasSize(5000)
                .isSorted();
        assertThat(results.subList(5000, 5002))
                .extracting(ScheduleResult::outcome)
                .containsExactly(Outcome.CREATED, Outcome.KEPT);
        assertThat(getQueueCounts().waiting()).isEqualTo(5001);
    }

    @Test
    void asyncWritesPreserveOrderAndShareRoundTrips() {
        DelayQueueService service = startProducer();
        redis.executeCommand("CONFIG", "RESETSTAT");
        List<CompletableFuture<ScheduleResult>> futures = IntStream.range(0, 30_000)
                .mapToObj(i -> service.scheduleAsync(
                        QUEUE_CODE, DelayedMessage.of("v" + i).id("same")))
                .toList();

        assertThat(futures.get(0).join().outcome()).isEqualTo(Outcome.CREATED);
        assertThat(futures.stream().skip(1).map(future -> future.join().outcome()))
                .containsOnly(Outcome.REPLACED);
        String commandStats = String.valueOf(redis.executeCommand("INFO", "commandstats"));
        assertThat(Integer.parseInt(commandStats.replaceAll("(?s).*cmdstat_evalsha:calls=(\\d+).*", "$1")))
                .isLessThan(15_000);
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE);
        startConsumer(createSettingsBuilder(), handler);
        assertThat(handler.awaitMessages(1).get(0).payload()).isEqualTo("v29999");
    }

    @Test
    void asyncCallbackRunsOffNetworkThreadsAndMayBlock() throws Exception {
        DelayQueueService service = startProducer();
        redis.suspend();
        List<CompletableFuture<String>> threadNameFutures = IntStream.range(0, 20)
                .mapToObj(i -> service.scheduleAsync(QUEUE_CODE, DelayedMessage.of("x"))
                        .thenApply(result -> {
                            service.cancel(QUEUE_CODE, result.id());
                            service.scheduleAsync(QUEUE_CODE, DelayedMessage.of("y"))
                                    .join();
                            return Thread.currentThread().getName();
                        }))
                .toList();
        redis.resume();
        for (CompletableFuture<String> threadNameFuture : threadNameFutures) {
            assertThat(threadNameFuture.get(60, TimeUnit.SECONDS)).doesNotContain("redisson");
        }
        assertThat(getQueueCounts().waiting()).isEqualTo(20);
    }

    @Test
    void closeWaitsForInFlightWritesAndRejectsLaterWrites() {
        DelayQueueEngine engine = startEngine(createEngineBuilder(redis.getClient()));
        IntStream.range(0, 5000).forEach(i -> engine.service().scheduleAsync(QUEUE_CODE, DelayedMessage.of(i)));
        engine.close();
        assertThat(redis.executeCommand("ZCARD", "delayqueue:{orders}:waiting")).isEqualTo(5000L);
        assertThatIllegalStateException().isThrownBy(() -> engine.service().cancel(QUEUE_CODE, "a"));
    }
}
