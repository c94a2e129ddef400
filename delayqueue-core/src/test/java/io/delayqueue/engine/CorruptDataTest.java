package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueException;
import io.delayqueue.DelayQueueMeter;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import io.delayqueue.ScheduleAllException;
import io.delayqueue.testbed.DroppedReply;
import io.delayqueue.testbed.FaultProxy;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** Tests the engine against lost replies, an out-of-memory Redis, and deleted, corrupt or newer-format data. */
class CorruptDataTest extends AbstractRedisTest {

    @AfterEach
    void resetMemoryLimit() {
        redis.executeCommand("CONFIG", "SET", "maxmemory", "0");
    }

    @Test
    void lostRepliesDuplicateNeitherMessagesNorAttempts() {
        try (FaultProxy proxy = FaultProxy.start(redis)) {
            Config config = proxy.createConfig();
            config.useSingleServer().setTimeout(300);
            RedissonClient client = Redisson.create(config);
            RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
                // The next script call that contains the id is the settlement of this attempt.
                proxy.dropNextReply("the-id");
                if (delivery.attempt() == 1) {
                    throw new IllegalStateException();
                }
            });
            try (DelayQueueEngine engine = createEngineBuilder(client)
                    .defaults(createSettingsBuilder()
                            .retryDelays(List.of(ofMillis(0)))
                            .build())
                    .handler(String.class, handler)
                    .build()) {
                DelayQueueService service = engine.service();
                DroppedReply droppedScheduleReply = proxy.dropNextReply("the-id");
                assertThat(service.schedule(QUEUE_CODE, DelayedMessage.of("x").id("the-id"))
                                .outcome())
                        .isEqualTo(Outcome.CREATED);
                service.schedule(QUEUE_CODE, DelayedMessage.of("y").id("other-id"));
                DroppedReply droppedCancelReply = proxy.dropNextReply("other-id");
                assertThat(service.cancel(QUEUE_CODE, "other-id")).isEqualTo(Outcome.CANCELLED);
                // Matches the first claim: only settle-and-claim takes a lease id, which ends in a sequence number.
                DroppedReply droppedClaimReply = proxy.dropNextReply(".1\r\n");
                engine.start();

                handler.awaitMessages(2);
                awaitNoMessageKeys();
                engine.stop(RecordingHandler.TIMEOUT).join();
                assertThat(List.of(droppedScheduleReply, droppedCancelReply, droppedClaimReply))
                        .allMatch(DroppedReply::isDropped);
                assertThat(handler.getReceivedMessages())
                        .extracting(message -> message.delivery().attempt())
                        .containsExactly(1, 2);
                assertThat(events).singleElement().isInstanceOf(DelayQueueEvent.Retry.class);
            } finally {
                client.shutdown();
            }
        }
    }

    @Test
    void outOfMemoryRedisRejectsScheduleButAllowsCancelAndDelivery() {
        DelayQueueService service = startProducer();
        service.scheduleAll(
                QUEUE_CODE,
                IntStream.range(0, 1000)
                        .mapToObj(i -> DelayedMessage.of("m").id("m" + i))
                        .toList());
        redis.executeCommand("CONFIG", "SET", "maxmemory", "1");

        assertThatExceptionOfType(DelayQueueException.class)
                .isThrownBy(() -> service.schedule(QUEUE_CODE, "x", HOUR))
                .withMessageContaining("Redis is full")
                .matches(error -> !error.mayHaveTakenEffect());
        assertThat(service.cancel(QUEUE_CODE, "m0")).isEqualTo(Outcome.CANCELLED);
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            if (delivery.id().equals("m1") && delivery.attempt() == 1) {
                throw new IllegalStateException();
            }
        });
        startConsumer(createSettingsBuilder().retryDelays(List.of(ofMillis(0))), handler);
        handler.awaitMessages(1000);
        awaitNoMessageKeys();
    }

    @Test
    void scheduleAllExceptionListsStoredMessages() {
        DelayQueueService service = startProducer();
        redis.executeCommand(
                "CONFIG", "SET", "maxmemory", "" + (Long.parseLong(redis.getInfoField("used_memory")) + 3_000_000));
        List<DelayedMessage> messages = IntStream.range(0, 50_000)
                .mapToObj(i -> DelayedMessage.of("x".repeat(100)).id("m" + i))
                .toList();
        ScheduleAllException failure =
                catchThrowableOfType(ScheduleAllException.class, () -> service.scheduleAll(QUEUE_CODE, messages));

        assertThat(failure.uncertain()).isEmpty();
        assertThat(failure.stored()).isNotEmpty().hasSize((int) getQueueCounts().waiting());
        failure.stored().forEach((index, result) -> assertThat(result.id()).isEqualTo("m" + index));
    }

    @Test
    void runningEngineRecoversAfterFlushAll() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> handlerLatch.await());
        DelayQueueService service =
                startConsumer(createSettingsBuilder().partitions(2), handler).service();
        service.schedule(QUEUE_CODE, "before", Duration.ZERO);
        handler.awaitMessages(1);
        redis.executeCommand("FLUSHALL");
        redis.executeCommand("SCRIPT", "FLUSH");
        handlerLatch.countDown();
        IntStream.range(0, 20).forEach(i -> service.schedule(QUEUE_CODE, "after", Duration.ZERO));
        handler.awaitMessages(21);
        awaitNoMessageKeys();
        assertThat(redis.executeCommand("SISMEMBER", "delayqueue:{*}:queues", QUEUE_CODE))
                .isEqualTo(1L);
    }

    @Test
    void deletedRecordIsReportedOnceAndOtherMessagesAreDelivered() {
        AtomicInteger missingCount = new AtomicInteger();
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> handlerLatch.await());
        DelayQueueService service = startEngine(createEngineBuilder(redis.getClient())
                        .meter(new DelayQueueMeter() {
                            @Override
                            public void found(String queueCode, Finding finding, int count) {
                                missingCount.addAndGet(finding == Finding.MISSING ? count : 0);
                            }
                        })
                        .handler(String.class, handler))
                .service();
        service.scheduleAll(
                QUEUE_CODE,
                List.of("a", "b", "c").stream()
                        .map(id -> DelayedMessage.of(id).id(id))
                        .toList());
        handler.awaitMessages(1);
        redis.executeCommand("HDEL", "delayqueue:{orders}:messages", "a", "b");
        handlerLatch.countDown();

        awaitNoMessageKeys();
        await().until(() -> missingCount.get() == 2);
        assertThat(handler.getPayloads()).containsExactly("a", "c");
    }

    @Test
    void corruptRecordIsDeadLetteredWithoutBlockingQueue() {
        startProducer()
                .scheduleAll(
                        QUEUE_CODE,
                        List.of("a", "b").stream()
                                .map(id -> DelayedMessage.of(id).id(id))
                                .toList());
        redis.executeCommand("HSET", "delayqueue:{orders}:messages", "a", "\u0001\u0000garbage");
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE);
        startConsumer(createSettingsBuilder().retryDelays(List.of(ofMillis(0))), handler);
        await().until(() -> getQueueCounts().dead() == 1
                && getQueueCounts().waiting() + getQueueCounts().running() == 0);
        assertThat(handler.getPayloads()).containsExactly("b");
    }

    @Test
    void newerFormatIsRejectedWithVersionInError() {
        DelayQueueService service = startProducer();
        service.schedule(QUEUE_CODE, "x", HOUR);
        redis.executeCommand("HSET", "delayqueue:{orders}:meta", "format", "4");
        assertThatExceptionOfType(DelayQueueException.class)
                .isThrownBy(() -> service.schedule(QUEUE_CODE, "y", HOUR))
                .withMessageContaining("stored in format 4");
        assertThatExceptionOfType(DelayQueueSetupException.class)
                .isThrownBy(() -> startConsumer(createSettingsBuilder(), new RecordingHandler(QUEUE_CODE)))
                .withMessageContaining("Upgrade delayqueue");
    }
}
