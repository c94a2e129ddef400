package io.delayqueue.internal.transaction;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.DelayedMessage;
import io.delayqueue.QueueCounts;
import io.delayqueue.Repeat;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.engine.RecordingHandler;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.RecoveryResult;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.WriteCommand.TransactionRef;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.FaultProxy;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.UUID;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Tests transactions whose outcome reaches Redis after their timeout, or never. */
class TransactionOutageTest {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    @AutoClose
    static final FaultProxy PROXY = FaultProxy.start(REDIS);

    private final String queueCode = UUID.randomUUID().toString();
    private final RecordingHandler handler = new RecordingHandler(queueCode);

    @AutoClose
    private final DelayQueueEngine producerEngine =
            DelayQueueEngine.builder(new RedisStore(PROXY.getClient())).build();

    @AutoClose
    private final DelayQueueEngine consumerEngine = DelayQueueEngine.builder(new RedisStore(REDIS.getClient()))
            .handler(String.class, handler)
            .build();

    @Test
    @Tag("slow")
    void committedCancelAppliesAfterOutageLongerThanTimeout() {
        producerEngine
                .service()
                .schedule(queueCode, DelayedMessage.of("a").id("a").after(Duration.ofHours(1)));
        DelayQueueTransaction transaction = producerEngine.transaction(Duration.ofSeconds(1));
        transaction.cancel(queueCode, "a");
        transaction.hold();
        PROXY.refuseConnections();
        consumerEngine.start();

        transaction.release();

        // The first read waits until the first attempt of the release has failed.
        await().pollInSameThread()
                .atMost(RecordingHandler.TIMEOUT)
                .until(() -> consumerEngine.count(queueCode).held() == 0);
        assertThat(consumerEngine.count(queueCode).waiting()).isOne();
        PROXY.clearFaults();
        await().atMost(RecordingHandler.TIMEOUT)
                .until(() -> consumerEngine.count(queueCode).equals(QueueCounts.EMPTY));
    }

    @Test
    void noHoldTimesOutImmediatelyAfterOutage() {
        try (RedisStore store = new RedisStore(REDIS.getClient())) {
            PartitionClient client = new PartitionClient(
                    Store.unwrap(store).openQueue(queueCode, null).join().get(0));
            client.write(
                    PartitionClient.scheduleNow("a", "a").withTransaction(new TransactionRef("live", Duration.ZERO)));
            String lastHeartbeatMillis = Long.toString(client.currentTimeMillis() - 45_000);
            REDIS.executeCommand("ZADD", "delayqueue:{" + queueCode + "}:consumers", lastHeartbeatMillis, "test");

            RecoveryResult firstResult = client.recoverExpired();

            assertThat(firstResult.inDoubtCount()).isZero();
            assertThat(firstResult.waitMillis()).isEqualTo(10_000);
            assertThat(client.recoverExpired().inDoubtCount()).isZero();
        }
    }

    @Test
    void everyOccurrenceIsInDoubtUntilSeriesIsScheduledAgain() {
        DelayedMessage series = DelayedMessage.of("a").id("a").repeat(Repeat.every(Duration.ofMillis(100)));
        DelayQueueTransaction transaction = producerEngine.transaction(Duration.ofMillis(1));
        transaction.schedule(queueCode, series);
        transaction.hold();
        consumerEngine.start();
        await().atMost(RecordingHandler.TIMEOUT)
                .until(() -> handler.getReceivedMessages().size() >= 3);
        assertThat(handler.getReceivedMessages())
                .allMatch(received -> received.delivery().inDoubt());

        producerEngine.service().schedule(queueCode, series);

        await().atMost(RecordingHandler.TIMEOUT)
                .until(() -> handler.getReceivedMessages().stream()
                        .anyMatch(received -> !received.delivery().inDoubt()));
    }
}
