package io.delayqueue.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.Outcome;
import io.delayqueue.QueueSettings;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.redis.RedisSettings;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisSentinelGroup;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class ReplicaWaitTest {

    static final RedisSettings ONE_REPLICA =
            RedisSettings.DEFAULTS.toBuilder().replicas(1).build();

    private static final RedisSettings SHORT_REPLICA_TIMEOUT =
            ONE_REPLICA.toBuilder().replicaTimeout(Duration.ofMillis(100)).build();

    @AutoClose
    static final RedisSentinelGroup REDIS = RedisSentinelGroup.start();

    @AutoClose
    private final EngineFixture engineGroup = new EngineFixture();

    static void assertFailsWithTooFewReplicas(CompletableFuture<?> write) {
        StoreException storeException = write.handle((result, error) -> error == null ? null : StoreException.of(error))
                .join();
        assertThat(storeException).hasMessageContaining("Too few replicas");
        assertThat(storeException.mayHaveExecuted()).isTrue();
    }

    @Test
    void writesAndRetriesFailUntilReplicaAcknowledges() {
        Partition partition = Retrier.retryAndWait(
                        () -> Store.unwrap(new RedisStore(REDIS.getClient(), SHORT_REPLICA_TIMEOUT))
                                .openQueue(engineGroup.queueCode, null))
                .get(0);
        WriteCommand heldCommand = PartitionClient.scheduleNow("held", "")
                .withTransaction(new WriteCommand.TransactionRef("tx", PartitionClient.LONG_DURATION));
        IdempotencyToken token = IdempotencyToken.forNewClient();
        RedisServer replica = REDIS.getReplica();

        replica.suspend();
        try {
            for (WriteCommand command : List.of(
                    WriteCommand.reschedule("a", DueTime.NOW),
                    WriteCommand.cancel("a"),
                    heldCommand,
                    heldCommand.withKind(WriteCommand.Kind.RELEASE))) {
                assertFailsWithTooFewReplicas(partition.write(IdempotencyToken.forNewClient(), List.of(command)));
            }
            assertFailsWithTooFewReplicas(partition.settleAndClaim(
                    IdempotencyToken.forNewClient(), List.of(), ClaimRequest.of(1, PartitionClient.LONG_DURATION)));
            assertFailsWithTooFewReplicas(partition.write(token, List.of(PartitionClient.scheduleNow("a", ""))));
            assertFailsWithTooFewReplicas(partition.write(token, List.of(PartitionClient.scheduleNow("a", ""))));
        } finally {
            replica.resume();
        }

        assertThat(Retrier.retryAndWait(() -> partition.write(token, List.of(PartitionClient.scheduleNow("a", "")))))
                .containsExactly(Outcome.CREATED);
    }

    @Test
    void handlerIsNotInvokedUntilReplicaAcknowledgesClaim() {
        DelayQueueEngine engine =
                engineGroup.addEngine(new RedisStore(REDIS.getClient(), SHORT_REPLICA_TIMEOUT), QueueSettings.DEFAULTS);
        engineGroup.scheduleAll(engine.service(), List.of("a"), Duration.ZERO);
        RedisServer replica = REDIS.getReplica();

        replica.suspend();
        try {
            engine.start();
            EngineFixture.waitUntil(
                    () -> String.valueOf(engine.status().get(0).outage()).contains("Too few replicas"));
            assertThat(engineGroup.handler.getReceivedMessages()).isEmpty();
        } finally {
            replica.resume();
        }

        engineGroup.assertDeliveredOnce(engine, List.of("a"));
    }
}
