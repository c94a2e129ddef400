package io.delayqueue.admin;

import static io.delayqueue.admin.AdminFixture.QUEUE;
import static io.delayqueue.admin.AdminFixture.readAllPages;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.MessageSummary;
import io.delayqueue.SweepProgress;
import io.delayqueue.UnknownQueueException;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.MessageBody;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.FaultProxy;
import io.delayqueue.testbed.PausedCommand;
import io.delayqueue.testbed.RedisCluster;
import io.delayqueue.testbed.RedisServer;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class MoveMessagesOperationTest {

    static final String SOURCE_QUEUE = "ordres";

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    @Test
    void movesWaitingMessagesAcrossShardsAndSkipsConflictingIds() {
        try (RedisCluster cluster = RedisCluster.start(0)) {
            AdminFixture fixture = new AdminFixture(cluster.getClient(), 3);
            PartitionClient sourceClient = createSourceQueue(fixture, 250);
            MessageBody body = new MessageBody(Map.of("tenant", "a"), "1".getBytes(UTF_8));
            sourceClient.write(WriteCommand.schedule("overdue", DueTime.atEvenIfPast(1000), body));
            fixture.applyCommand(PartitionClient.scheduleLater("m7", "newer"));
            await().ignoreExceptions()
                    .until(() -> fixture.admin.overview().queues().stream().allMatch(queue -> queue.problem() == null));

            assertThat(fixture.admin.move(SOURCE_QUEUE, QUEUE)).isEqualTo(new SweepProgress(250, 1, null));
            assertThat(fixture.admin.waiting(SOURCE_QUEUE, null, 10).messages())
                    .extracting("id")
                    .containsExactly("m7");
            assertThat(readAllPages(cursor -> fixture.admin.waiting(QUEUE, cursor, 100)))
                    .hasSize(251);
            assertThat(readPayload(fixture, QUEUE, "m7")).isEqualTo("newer");
            assertThat(fixture.admin.read(QUEUE, "overdue", "timer").orElseThrow())
                    .extracting("headers", "summary.dueAt")
                    .containsExactly(body.headers(), Instant.ofEpochMilli(1000));
        }
    }

    @Test
    void moveInterruptedAfterCopyIsCompletedByNextMove() {
        AdminFixture fixture = new AdminFixture(REDIS.getClient(), 1);
        createSourceQueue(fixture, 3);
        for (MessageSummary message :
                fixture.admin.waiting(SOURCE_QUEUE, null, 2).messages()) {
            fixture.applyCommand(WriteCommand.schedule(
                    message.id(), DueTime.atOrNow(message.dueAt()), PartitionClient.createBody("1")));
        }
        assertThat(fixture.admin.move(SOURCE_QUEUE, QUEUE)).isEqualTo(new SweepProgress(3, 0, null));
        assertThat(fixture.partitionClients.get(0).countMessages().waiting()).isEqualTo(3);
    }

    @Test
    void messageReplacedDuringMoveStaysOnlyInSource() {
        AdminFixture fixture = new AdminFixture(REDIS.getClient(), 1);
        PartitionClient sourceClient = createSourceQueue(fixture, 0);
        DueTime dueTime = DueTime.atOrNow(Instant.now().plusSeconds(3600));
        sourceClient.write(WriteCommand.schedule("a", dueTime, PartitionClient.createBody("first version")));
        try (FaultProxy proxy = FaultProxy.start(REDIS)) {
            DelayQueueAdmin admin = new StoreAdmin(new RedisStore(proxy.getClient(), fixture.settings).admin());
            PausedCommand pausedCopyCommand = proxy.pauseNextCommand("first version");
            CompletableFuture<SweepProgress> moveFuture =
                    CompletableFuture.supplyAsync(() -> admin.move(SOURCE_QUEUE, QUEUE));
            pausedCopyCommand.awaitPaused();
            sourceClient.write(WriteCommand.schedule("a", dueTime, PartitionClient.createBody("second version")));
            pausedCopyCommand.resumeAndAwaitReply();
            assertThat(moveFuture.join()).isEqualTo(new SweepProgress(0, 1, null));
        }
        assertThat(readPayload(fixture, SOURCE_QUEUE, "a")).isEqualTo("second version");
        assertThat(fixture.admin.read(QUEUE, "a", "timer")).isEmpty();
        assertThat(fixture.partitionClients.get(0).countMessages().held()).isZero();
    }

    @Test
    void rejectedRemovalLeavesNoHoldInTarget() {
        AdminFixture fixture = new AdminFixture(REDIS.getClient(), 1);
        createSourceQueue(fixture, 0).write(PartitionClient.scheduleLater("a", "held payload"));
        try (FaultProxy proxy = FaultProxy.start(REDIS)) {
            DelayQueueAdmin admin = new StoreAdmin(new RedisStore(proxy.getClient(), fixture.settings).admin());
            PausedCommand pausedHoldCommand = proxy.pauseNextCommand("held payload");
            CompletableFuture<SweepProgress> moveFuture =
                    CompletableFuture.supplyAsync(() -> admin.move(SOURCE_QUEUE, QUEUE));
            pausedHoldCommand.awaitPaused();
            // Scripts reject a partition of a later format before they write.
            REDIS.executeCommand("HSET", fixture.settings.keyPrefix() + ":{" + SOURCE_QUEUE + "}:meta", "format", "99");
            pausedHoldCommand.resumeAndAwaitReply();
            assertThatThrownBy(moveFuture::join).hasMessageContaining("did not take effect");
        }
        assertThat(fixture.partitionClients.get(0).countMessages().held()).isZero();
    }

    @Test
    void moveFailsWithoutDataLossWhenRedisIsOutOfMemory() {
        AdminFixture fixture = new AdminFixture(REDIS.getClient(), 1);
        PartitionClient sourceClient = createSourceQueue(fixture, 3);
        REDIS.executeCommand("CONFIG", "SET", "maxmemory", "1");
        try {
            assertThatThrownBy(() -> fixture.admin.move(SOURCE_QUEUE, QUEUE)).hasMessageContaining("Redis is full");
        } finally {
            REDIS.executeCommand("CONFIG", "SET", "maxmemory", "0");
        }
        assertThat(sourceClient.countMessages().waiting()).isEqualTo(3);
    }

    @Test
    void rejectsUnknownTargetSameQueueAndSourceWithConsumer() {
        AdminFixture fixture = new AdminFixture(REDIS.getClient(), 1);
        PartitionClient sourceClient = createSourceQueue(fixture, 1);
        assertThatThrownBy(() -> fixture.admin.move(SOURCE_QUEUE, "odrers")).isInstanceOf(UnknownQueueException.class);
        assertThatThrownBy(() -> fixture.admin.move(SOURCE_QUEUE, SOURCE_QUEUE)).hasMessageContaining("two queues");
        sourceClient.recoverExpired();
        assertThatThrownBy(() -> fixture.admin.move(SOURCE_QUEUE, QUEUE)).hasMessageContaining("has a consumer");
        assertThat(sourceClient.countMessages().waiting()).isOne();
    }

    private static PartitionClient createSourceQueue(AdminFixture fixture, int messageCount) {
        PartitionClient sourceClient =
                new PartitionClient(Retrier.retryAndWait(() -> fixture.store.openQueue(SOURCE_QUEUE, 1))
                        .get(0));
        IntStream.range(0, messageCount).forEach(i -> sourceClient.write(PartitionClient.scheduleLater("m" + i, "1")));
        return sourceClient;
    }

    private static String readPayload(AdminFixture fixture, String queueCode, String id) {
        return new String(
                fixture.admin.read(queueCode, id, "timer").orElseThrow().payload(), UTF_8);
    }
}
