package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import io.delayqueue.QueueSettings;
import io.delayqueue.RateLimit;
import io.delayqueue.Repeat;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.redis.RedisStore;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests that messages wait for their batch in Redis, and when that wait ends. */
class BatchWaitTest extends AbstractBatchTest {

    private static QueueSettings.QueueSettingsBuilder createWaitingSettings(int batchSize) {
        return createSettingsBuilder().batchSize(batchSize).batchWait(HOUR);
    }

    /** Waits until a claim has found the batch incomplete since the last write. */
    private void awaitDeferredClaim() {
        await().until(() -> redis.executeCommand("HGET", "delayqueue:{orders}:meta", "batch-waiting") != null);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void messagesWaitInRedisUntilBatchIsFull(boolean grouped) {
        DelayQueueService service =
                startConsumer(createWaitingSettings(3), batch -> {}).service();

        for (String id : List.of("a", "b", "c", "d")) {
            DelayedMessage message = DelayedMessage.of(id).id(id);
            service.schedule(QUEUE_CODE, grouped ? message.group(id) : message);
            if (!id.equals("d")) {
                awaitDeferredClaim();
                assertThat(getQueueCounts().running()).isZero();
            }
            if (id.equals("b")) {
                assertThat(service.cancel(QUEUE_CODE, id)).isEqualTo(Outcome.CANCELLED);
            }
        }

        awaitNoMessageKeys();
        assertThat(batches).containsExactly(List.of("a", "c", "d"));
    }

    @Test
    void onlyFullBatchesAreClaimedFromBacklog() {
        List<String> ids = scheduleDueMessages(25);

        startConsumer(createWaitingSettings(10).concurrency(4), batch -> {});

        awaitDeferredClaim();
        await().until(() -> getQueueCounts().running() == 0);
        assertThat(batches).containsExactlyInAnyOrder(ids.subList(0, 10), ids.subList(10, 20));
        assertThat(getQueueCounts().waiting()).isEqualTo(5);
    }

    @Test
    void messagesOfSeveralPartitionsFillOneBatch() {
        DelayQueueService service = startConsumer(createWaitingSettings(10).partitions(4), batch -> {})
                .service();

        // A part that arrives over 20 ms late starts a batch of its own, so on a busy machine this takes several
        // rounds.
        await().until(() -> {
            int expectedCount = countDeliveries() + 10;
            service.scheduleAll(QUEUE_CODE, Collections.nCopies(10, DelayedMessage.of("a")));
            await().until(() -> countDeliveries() == expectedCount);
            return batches.get(batches.size() - 1).size() == 10;
        });
    }

    @Test
    void batchWaitIsNotLag() {
        startConsumer(createWaitingSettings(10), batch -> {}).service().schedule(QUEUE_CODE, "a", Duration.ZERO);
        awaitDeferredClaim();
        awaitRedisTimeElapsed(ofMillis(5));

        assertThat(getQueueCounts().overdue()).isOne();
        assertThat(getQueueCounts().lag()).isZero();
    }

    @Test
    void waitingBatchDoesNotStartAfterPause() {
        DelayQueueEngine engine = startConsumer(createSettingsBuilder().batchWait(ofMillis(1500)), batch -> {});
        DelayQueueAdmin admin = new StoreAdmin(new RedisStore(redis.getClient()).admin());
        engine.service().schedule(QUEUE_CODE, "a", Duration.ZERO);
        awaitDeferredClaim();

        admin.pause(QUEUE_CODE);

        awaitRedisTimeElapsed(ofMillis(1700));
        assertThat(batches).isEmpty();
        admin.resume(QUEUE_CODE);
        await().until(() -> batches.size() == 1);
    }

    @Test
    void backlogOfOneOrderedGroupDoesNotWait() {
        List<String> ids = IntStream.range(0, 100).mapToObj("m%03d"::formatted).toList();
        startProducer()
                .scheduleAll(
                        QUEUE_CODE,
                        ids.stream().map(id -> DelayedMessage.of(id).group("g")).toList());

        startConsumer(createWaitingSettings(100), batch -> {});

        // The last message has none behind it, so it waits unless it was claimed with an earlier one.
        await().until(() -> batches.size() >= 99);
        assertThat(batches.stream().limit(99))
                .isEqualTo(ids.stream().limit(99).map(List::of).toList());
    }

    @Test
    void messageStartsBeforeItExpires() {
        DelayQueueService service =
                startConsumer(createWaitingSettings(10), batch -> {}).service();
        service.schedule(QUEUE_CODE, "a", Duration.ZERO);
        awaitDeferredClaim();

        service.schedule(QUEUE_CODE, DelayedMessage.of("b").expireAfter(Duration.ofSeconds(3)));

        awaitNoMessageKeys();
        assertThat(batches).containsExactly(List.of("a", "b"));
    }

    @Test
    void recurringMessageDoesNotWait() {
        startConsumer(createWaitingSettings(10), batch -> {})
                .service()
                .schedule(
                        QUEUE_CODE,
                        DelayedMessage.of("a").id("a").after(ofMillis(1)).repeat(Repeat.every(Duration.ofSeconds(1))));

        await().until(() -> !batches.isEmpty());
    }

    @Test
    void permitsAccumulateUpToOneBatch() {
        scheduleDueMessages(60);
        RateLimit rateLimit = new RateLimit(20, ofMillis(200));

        startConsumer(createWaitingSettings(10).rateLimit(rateLimit), batch -> {});

        awaitNoMessageKeys();
        assertThat(batches).hasSize(6).allMatch(batch -> batch.size() == 10);
    }

    @Test
    void batchIsFullAtRateLimitCount() {
        scheduleDueMessages(30);

        startConsumer(createWaitingSettings(100).rateLimit(new RateLimit(20, HOUR)), batch -> {});

        await().until(() -> !batches.isEmpty() && getQueueCounts().running() == 0);
        assertThat(batches).singleElement().satisfies(batch -> assertThat(batch).hasSize(20));
    }
}
