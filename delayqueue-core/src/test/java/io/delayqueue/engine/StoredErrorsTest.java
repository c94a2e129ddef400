package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DeadFilter;
import io.delayqueue.DeadSelection;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.DelayedMessage;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.redis.RedisStore;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Tests the memory that failures use in Redis. A stack trace is stored once, and is deleted with the last message that
 * references it.
 */
class StoredErrorsTest extends AbstractRedisTest {

    private static final String STACKS_KEY = "delayqueue:{orders}:stacks";

    private final DelayQueueAdmin admin = new StoreAdmin(new RedisStore(redis.getClient()).admin());

    private static IllegalStateException createDeepStackException(String message) {
        IllegalStateException error = new IllegalStateException(message);
        error.setStackTrace(IntStream.range(0, 60)
                .mapToObj(i -> new StackTraceElement("com.example.partner.Layer" + i, "call", "Layer.java", i))
                .toArray(StackTraceElement[]::new));
        return error;
    }

    private static RecordingHandler createFailingHandler() {
        return new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            throw createDeepStackException("503 for " + delivery.id());
        });
    }

    private static List<DelayedMessage> createMessages(int messageCount) {
        return IntStream.range(0, messageCount)
                .mapToObj(i -> DelayedMessage.of("x").id(new UUID(i, i).toString()))
                .toList();
    }

    private long measureStoredBytes() {
        return redis.getClient()
                .getKeys()
                .getKeysStream()
                .mapToLong(key -> (Long) redis.executeCommand("MEMORY", "USAGE", key, "SAMPLES", "0"))
                .sum();
    }

    private String readError(String id) {
        return admin.read(QUEUE_CODE, id, admin.find(QUEUE_CODE, id).get(0).ref())
                .orElseThrow()
                .error();
    }

    @AfterEach
    void resetMemoryLimit() {
        redis.executeCommand("CONFIG", "SET", "maxmemory", "0");
    }

    @Test
    void deadLetterAddsAtMost500BytesAndKeepsStackTrace() {
        List<DelayedMessage> messages = createMessages(5000);
        startProducer().scheduleAll(QUEUE_CODE, messages);
        long waitingBytes = measureStoredBytes();

        startConsumer(createSettingsBuilder().retryDelays(List.of(ofMillis(0))), createFailingHandler());
        await().until(() -> getQueueCounts().dead() == 5000);

        assertThat((measureStoredBytes() - waitingBytes) / 5000).isBetween(1L, 500L);
        String id = messages.get(4321).id().orElseThrow();
        assertThat(readError(id))
                .startsWith("java.lang.IllegalStateException: 503 for " + id + "\n\tat com.example.partner.Layer0.call")
                .contains("Layer59.call(Layer.java:59)");
        assertThat(Stream.of("partner.LAYER42.call", "503 for " + id, "Layer60")
                        .map(text -> admin.selectDead(
                                QUEUE_CODE,
                                DeadFilter.ALL.toBuilder().errorText(text).build())))
                .extracting(DeadSelection::count)
                .containsExactly(5000L, 1L, 0L);
    }

    @Test
    void errorTextIsNotStoredWhenRedisIsOutOfMemory() {
        startProducer().scheduleAll(QUEUE_CODE, createMessages(500));
        redis.executeCommand("CONFIG", "SET", "maxmemory", "1");

        startConsumer(createSettingsBuilder().retryDelays(List.of(ofMillis(0))), createFailingHandler());
        await().until(() -> getQueueCounts().dead() == 500);

        assertThat(redis.executeCommand("EXISTS", STACKS_KEY)).isEqualTo(0L);
        assertThat((List<?>) redis.executeCommand("HVALS", "delayqueue:{orders}:dead-errors"))
                .hasSize(500)
                .allMatch(""::equals);
    }

    @Test
    void existingStackTraceIsReusedWhenRedisIsOutOfMemory() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            handlerLatch.await();
            throw createDeepStackException("503 for " + delivery.id());
        });
        DelayQueueService service = startConsumer(createSettingsBuilder().retryDelays(List.of()), handler)
                .service();
        service.schedule(QUEUE_CODE, DelayedMessage.of("x").id("first"));
        service.schedule(QUEUE_CODE, DelayedMessage.of("x").id("second").after(HOUR));
        handlerLatch.countDown();
        await().until(() -> getQueueCounts().dead() == 1);

        redis.executeCommand("CONFIG", "SET", "maxmemory", "1");
        admin.runNow(QUEUE_CODE, "second");
        await().until(() -> getQueueCounts().dead() == 2);

        assertThat(readError("second"))
                .contains("IllegalStateException", "Layer59")
                .doesNotContain("503");
    }

    enum RemovalPath {
        DONE,
        CANCEL,
        REPLACE,
        CANCEL_IN_TRANSACTION,
        CANCEL_WHILE_RUNNING,
        REPLACE_WHILE_RUNNING,
        LOST_LEASE_THEN_DONE,
        LOST_LEASE_AFTER_CANCEL,
        EXPIRY,
        ANOTHER_ERROR,
        REPLAY,
        PURGE
    }

    @ParameterizedTest
    @EnumSource
    void stackTraceIsDeletedWithLastReferencingMessage(RemovalPath removalPath) {
        boolean isDeadLetter = removalPath == RemovalPath.REPLAY || removalPath == RemovalPath.PURGE;
        DelayQueueEngine engine = startConsumer(
                createSettingsBuilder().retryDelays(isDeadLetter ? List.of() : List.of(HOUR)), createFailingHandler());
        List.of("a", "b")
                .forEach(id -> engine.service()
                        .schedule(QUEUE_CODE, DelayedMessage.of("x").id(id)));
        await().until(() -> events.size() == 2);
        engine.stop(RecordingHandler.TIMEOUT).join();

        removeMessage(removalPath, engine, "a");
        assertThat(readError("b")).contains("503 for b", "Layer59");
        removeMessage(removalPath, engine, "b");
        assertThat(redis.executeCommand("EXISTS", STACKS_KEY)).isEqualTo(0L);
    }

    private void removeMessage(RemovalPath removalPath, DelayQueueEngine engine, String id) {
        DelayQueueService service = engine.service();
        DelayedMessage replacement = DelayedMessage.of("new").id(id).after(HOUR);
        PartitionClient partitionClient = new PartitionClient(Retrier.retryAndWait(
                        () -> Store.unwrap(new RedisStore(redis.getClient())).openQueue(QUEUE_CODE, null))
                .get(0));
        Function<Duration, ClaimedMessage> claimWithLease = lease -> {
            service.reschedule(QUEUE_CODE, id, Duration.ZERO);
            return partitionClient.claim(1, lease).get(0);
        };
        Runnable loseLease = () -> await().until(() ->
                !partitionClient.recoverExpired().recoveredMessages().isEmpty());
        switch (removalPath) {
            case DONE -> partitionClient.settle(claimWithLease.apply(HOUR), Disposition.DONE);
            case EXPIRY -> partitionClient.settle(claimWithLease.apply(HOUR), Disposition.EXPIRED);
            case ANOTHER_ERROR -> partitionClient.settle(claimWithLease.apply(HOUR), Disposition.DEAD);
            case CANCEL -> service.cancel(QUEUE_CODE, id);
            case REPLACE -> service.schedule(QUEUE_CODE, replacement);
            case CANCEL_IN_TRANSACTION -> {
                DelayQueueTransaction transaction = engine.transaction(HOUR);
                transaction.cancel(QUEUE_CODE, id);
                transaction.hold();
                transaction.release();
                await().until(() -> admin.find(QUEUE_CODE, id).isEmpty());
            }
            case CANCEL_WHILE_RUNNING -> {
                ClaimedMessage runningMessage = claimWithLease.apply(HOUR);
                service.cancel(QUEUE_CODE, id);
                partitionClient.settle(runningMessage, Disposition.RETRY);
            }
            case REPLACE_WHILE_RUNNING -> {
                ClaimedMessage runningMessage = claimWithLease.apply(HOUR);
                service.schedule(QUEUE_CODE, replacement);
                partitionClient.settle(runningMessage, Disposition.DONE);
            }
            case LOST_LEASE_THEN_DONE -> {
                claimWithLease.apply(ofMillis(1));
                loseLease.run();
                assertThat(readError(id)).contains("Layer59");
                partitionClient.settle(partitionClient.claimOne(), Disposition.DONE);
            }
            case LOST_LEASE_AFTER_CANCEL -> {
                claimWithLease.apply(ofMillis(1));
                service.cancel(QUEUE_CODE, id);
                loseLease.run();
            }
            case REPLAY -> admin.replay(admin.selectDead(QUEUE_CODE, DeadFilter.ofId(id)), Duration.ZERO);
            case PURGE -> admin.purge(admin.selectDead(QUEUE_CODE, DeadFilter.ofId(id)));
        }
    }

    @Test
    void retentionDeletesStackTraceWithLastDeadLetter() {
        DelayQueueEngine retainingEngine =
                startConsumer(createSettingsBuilder().retryDelays(List.of()), createFailingHandler());
        retainingEngine.service().scheduleAll(QUEUE_CODE, createMessages(300));
        await().until(() -> getQueueCounts().dead() == 300);
        assertThat(redis.executeCommand("EXISTS", STACKS_KEY)).isEqualTo(1L);

        startConsumer(createSettingsBuilder().deadRetention(ofMillis(1)), createFailingHandler());

        await().until(() -> getQueueCounts().dead() == 0);
        assertThat(redis.executeCommand("EXISTS", STACKS_KEY)).isEqualTo(0L);
    }
}
