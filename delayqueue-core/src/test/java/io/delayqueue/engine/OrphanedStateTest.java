package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.RateLimit;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.redis.RedisStore;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;

/** Tests that stale state from a previous setting, clock value, message or client does not block or slow a queue. */
class OrphanedStateTest extends AbstractRedisTest {

    private static final String KEY_PREFIX = "delayqueue:{orders}:";

    private String getTomorrowEpochMillis() {
        return Long.toString(getRedisTimeMicros() / 1000 + Duration.ofDays(1).toMillis());
    }

    private PartitionClient createPartitionClient() {
        return new PartitionClient(Retrier.retryAndWait(
                        () -> Store.unwrap(new RedisStore(redis.getClient())).openQueue(QUEUE_CODE, null))
                .get(0));
    }

    @Test
    void higherRateLimitIgnoresPermitTimeOfPreviousLimit() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE);
        DelayQueueEngine slowEngine = startConsumer(createSettingsBuilder().rateLimit(new RateLimit(1, HOUR)), handler);
        slowEngine.service().scheduleAll(QUEUE_CODE, Collections.nCopies(10, DelayedMessage.of("x")));
        handler.awaitMessages(1);
        slowEngine.stop(RecordingHandler.TIMEOUT).join();
        assertThat(handler.getReceivedMessages()).hasSize(1);

        startConsumer(createSettingsBuilder().rateLimit(new RateLimit(100, ofMillis(1000))), handler);

        handler.awaitMessages(10);
    }

    @Test
    void farFuturePermitTimeDoesNotBlockDelivery() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE);
        DelayQueueService service = startConsumer(
                        createSettingsBuilder().rateLimit(new RateLimit(100, ofMillis(1000))), handler)
                .service();
        redis.executeCommand("HSET", KEY_PREFIX + "meta", "permit-at", getTomorrowEpochMillis());

        service.scheduleAll(QUEUE_CODE, Collections.nCopies(10, DelayedMessage.of("x")));

        handler.awaitMessages(10);
    }

    @Test
    void farFutureLeasesExpireAfterLeaseDuration() {
        PartitionClient crashedClient = createPartitionClient();
        for (String id : List.of("a", "b", "c")) {
            crashedClient.write(PartitionClient.scheduleNow(id, "\"x\""));
            redis.executeCommand(
                    "ZADD",
                    KEY_PREFIX + "leases",
                    getTomorrowEpochMillis(),
                    crashedClient.claim(1, ofMillis(200)).get(0).leaseId());
        }
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE);

        startConsumer(createSettingsBuilder(), handler);

        assertThat(handler.awaitMessages(3))
                .allMatch(message -> message.delivery().attempt() == 2);
    }

    @Test
    void farFutureHeartbeatIsRemovedByCleanup() {
        PartitionClient partitionClient = createPartitionClient();
        partitionClient.recoverExpired();
        redis.executeCommand("ZADD", KEY_PREFIX + "consumers", getTomorrowEpochMillis(), "stale-consumer");

        Retrier.retryAndWait(partitionClient.partition::removeStaleMetadata);

        assertThat(redis.executeCommand("ZRANGE", KEY_PREFIX + "consumers", "0", "-1"))
                .isEqualTo(List.of("test"));
    }

    @Test
    void removedLargeMessageAddsNoCommandsForLaterMessages() {
        PartitionClient partitionClient = createPartitionClient();
        partitionClient.write(PartitionClient.scheduleLater("waiting", "1"));
        long baselineCommandCount = countCommandsForSmallMessages(partitionClient);

        partitionClient.write(PartitionClient.scheduleLater("large", "x".repeat(900_000)));
        partitionClient.write(WriteCommand.cancel("large"));

        assertThat(countCommandsForSmallMessages(partitionClient))
                .isLessThan(baselineCommandCount + baselineCommandCount / 5);
    }

    private long countCommandsForSmallMessages(PartitionClient partitionClient) {
        long initialCommandCount = Long.parseLong(redis.getInfoField("total_commands_processed"));
        for (int iteration = 0; iteration < 10; iteration++) {
            partitionClient.writeAll(IntStream.range(0, 200)
                    .mapToObj(i -> PartitionClient.scheduleNow("m" + i, "1"))
                    .toList());
            partitionClient.settleAndClaim(
                    partitionClient.claimAll().stream()
                            .map(PartitionClient::createDoneSettlement)
                            .toList(),
                    ClaimRequest.of(0, HOUR));
        }
        return Long.parseLong(redis.getInfoField("total_commands_processed")) - initialCommandCount;
    }

    @Test
    void engineStopsAfterHandlersCompleteWhenClientIsShutDown() {
        RedissonClient client = Redisson.create(redis.createConfig());
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> handlerLatch.await());
        DelayQueueEngine engine = startEngine(createEngineBuilder(client).handler(String.class, handler));
        engine.service().scheduleAll(QUEUE_CODE, Collections.nCopies(2, DelayedMessage.of("x")));
        handler.awaitMessages(1);
        client.shutdown();

        CompletableFuture<Void> stopFuture = engine.stop(HOUR);
        awaitRedisTimeElapsed(ofMillis(200));
        assertThat(stopFuture).isNotDone();
        handlerLatch.countDown();

        assertThat(stopFuture).succeedsWithin(RecordingHandler.TIMEOUT);
        assertThat(CompletableFuture.runAsync(engine::close)).succeedsWithin(Retrier.RETRY_TIMEOUT);
    }
}
