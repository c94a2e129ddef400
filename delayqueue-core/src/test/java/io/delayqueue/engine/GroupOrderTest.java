package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DeadFilter;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.DelayedMessage;
import io.delayqueue.GiveUpException;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.redis.RedisStore;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the order within a group for messages that are added by a transaction or by a dead-letter replay. */
class GroupOrderTest extends AbstractRedisTest {

    private static DelayedMessage createGroupedMessage(String id) {
        return DelayedMessage.of(id).id(id).group("order-42");
    }

    /** The ids are descending, so sorting by id fails the test. The 600 messages span several write batches. */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void transactionMessagesWithEqualDueTimeRunInScheduleOrder(boolean useSameInstant) {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE);
        DelayQueueTransaction transaction =
                startConsumer(createSettingsBuilder().concurrency(4), handler).transaction(HOUR);
        List<String> ids =
                IntStream.range(0, 600).mapToObj(i -> "m" + (999 - i)).toList();
        Instant now = Instant.now();
        for (String id : ids) {
            transaction.schedule(
                    QUEUE_CODE, useSameInstant ? createGroupedMessage(id).at(now) : createGroupedMessage(id));
        }
        transaction.hold();
        transaction.release();

        handler.awaitMessages(ids.size());
        assertThat(handler.getPayloads()).isEqualTo(ids);
    }

    @Test
    void deadLettersWithRandomIdsRunInCallOrderWhileConsumerIsActive() {
        AtomicBoolean shouldFail = new AtomicBoolean(true);
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            if (shouldFail.get()) {
                throw new GiveUpException("broken");
            }
        });
        List<String> ids =
                Stream.generate(() -> UUID.randomUUID().toString()).limit(200).toList();
        startConsumer(createSettingsBuilder().concurrency(4), handler)
                .service()
                .scheduleAll(
                        QUEUE_CODE,
                        ids.stream().map(GroupOrderTest::createGroupedMessage).toList());
        await().until(() -> getQueueCounts().dead() == ids.size());

        shouldFail.set(false);
        DelayQueueAdmin admin = new StoreAdmin(new RedisStore(redis.getClient()).admin());
        admin.replay(admin.selectDead(QUEUE_CODE, DeadFilter.ALL), Duration.ZERO);

        handler.awaitMessages(2 * ids.size());
        assertThat(handler.getPayloads().subList(ids.size(), 2 * ids.size())).isEqualTo(ids);
        awaitNoMessageKeys();
    }

    @Test
    void replayedDeadLetterRunsBeforeLaterMessagesOfGroup() {
        AtomicBoolean shouldFail = new AtomicBoolean(true);
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            if (shouldFail.getAndSet(false)) {
                throw new GiveUpException("broken");
            }
            if (payload.equals("slow")) {
                handlerLatch.await();
            }
        });
        DelayQueueService service =
                startConsumer(createSettingsBuilder().concurrency(4), handler).service();
        service.scheduleAll(
                QUEUE_CODE,
                List.of(
                        createGroupedMessage("replayed"),
                        createGroupedMessage("slow"),
                        createGroupedMessage("waiting")));
        handler.awaitMessages(2);
        await().until(() -> getQueueCounts().dead() == 1);

        DelayQueueAdmin admin = new StoreAdmin(new RedisStore(redis.getClient()).admin());
        admin.replay(admin.selectDead(QUEUE_CODE, DeadFilter.ALL), Duration.ZERO);
        service.schedule(QUEUE_CODE, "no group", ofMillis(20));
        handler.awaitMessages(3);
        handlerLatch.countDown();

        assertThat(handler.awaitMessages(5).get(4).delivery().group()).isEqualTo(Optional.of("order-42"));
        assertThat(handler.getPayloads()).containsExactly("replayed", "slow", "no group", "replayed", "waiting");
    }
}
