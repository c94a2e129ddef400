package io.delayqueue.test.memory;

import static org.awaitility.Awaitility.await;

import io.delayqueue.DeadFilter;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.internal.store.AdminPartition;
import io.delayqueue.internal.store.AdminStore;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.GroupClaimOptions;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.MovePartition;
import io.delayqueue.internal.store.MovePartition.MessageSnapshot;
import io.delayqueue.internal.store.PageCursor;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.redis.RedisSettings;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;

/** Two queues in either store, for tests of replacement, replay and move. */
final class TransferFixture implements AutoCloseable {

    static final String SOURCE_QUEUE = "source";
    static final String TARGET_QUEUE = "target";

    enum StoreKind {
        REDIS,
        MEMORY
    }

    final String keyPrefix = "transfer-" + UUID.randomUUID();
    final DelayQueueAdmin admin;
    final PartitionClient source;
    final PartitionClient target;
    private final StoreKind storeKind;
    private final VirtualClock clock = new VirtualClock(Instant.now());
    private final Store store;
    private final AdminStore adminStore;

    TransferFixture(StoreKind storeKind, RedisServer redis) {
        this.storeKind = storeKind;
        if (storeKind == StoreKind.REDIS) {
            RedisStore redisStore = new RedisStore(
                    redis.getClient(),
                    RedisSettings.DEFAULTS.toBuilder().keyPrefix(keyPrefix).build());
            store = Store.unwrap(redisStore);
            adminStore = (AdminStore) redisStore.admin();
        } else {
            MemoryStore memoryStore = new MemoryStore(clock);
            store = memoryStore;
            adminStore = new MemoryAdminStore(memoryStore, Map::of);
        }
        admin = new StoreAdmin(adminStore);
        source = openQueue(SOURCE_QUEUE);
        target = openQueue(TARGET_QUEUE);
    }

    static WriteCommand createSchedule(String id, DueTime dueTime, MessageOptions options) {
        return WriteCommand.schedule(id, dueTime, PartitionClient.createBody(id).withOptions(options));
    }

    static WriteCommand createGroupedSchedule(String id) {
        return createSchedule(id, DueTime.NOW, MessageOptions.NONE.withGroup("g"));
    }

    /** Claims until nothing is claimable, settles each message with {@code disposition}, and returns the ids. */
    static List<String> drainQueue(PartitionClient client, Disposition disposition) {
        ClaimRequest request = ClaimRequest.of(ClaimRequest.MAX_LIMIT, PartitionClient.LONG_DURATION)
                .withGroupOptions(GroupClaimOptions.ORDERED.withMaxClaimsPerGroup(ClaimRequest.MAX_LIMIT));
        List<String> ids = new ArrayList<>();
        List<ClaimedMessage> claims = List.of();
        do {
            claims = client.settleAndClaim(
                            claims.stream()
                                    .map(claim ->
                                            PartitionClient.createSettlement(claim, disposition, DueTime.NOW, "boom"))
                                    .toList(),
                            request)
                    .claims();
            claims.forEach(claim -> ids.add(claim.id()));
        } while (!claims.isEmpty());
        return ids;
    }

    static List<MessageSnapshot> readAllSnapshots(MovePartition movePartition) {
        List<MessageSnapshot> snapshots = new ArrayList<>();
        PageCursor cursor = null;
        do {
            AdminPartition.Page<MessageSnapshot> page =
                    movePartition.snapshotWaiting(cursor).join();
            snapshots.addAll(page.entries());
            cursor = page.nextCursor();
        } while (cursor != null);
        return snapshots;
    }

    /** Moves the movable messages out of a partition and back in, and returns their qualified ids in sorted order, without the time in a qualifier. */
    static CompletableFuture<List<String>> moveOutAndBack(MovePartition movePartition) {
        List<MessageSnapshot> snapshots = readAllSnapshots(movePartition).stream()
                .filter(MessageSnapshot::movable)
                .toList();
        IdempotencyToken token = IdempotencyToken.forNewClient();
        List<MessageKey> removedKeys = movePartition.removeIfUnchanged(token, snapshots).join().stream()
                .map(MessageSnapshot::key)
                .toList();
        movePartition
                .holdMoved(token.next(), "model", PartitionClient.LONG_DURATION, snapshots)
                .join();
        return movePartition
                .completeMove(token.next().next(), "model", snapshots, Set.copyOf(removedKeys))
                .thenApply(ignored -> removedKeys.stream()
                        .map(key -> key.toQualifiedId().replaceAll("-\\d{13}-", "-"))
                        .sorted()
                        .toList());
    }

    AdminPartition getAdminPartition(String queueCode) {
        return Retrier.retryAndWait(() -> adminStore.getPartitions(queueCode)).get(0);
    }

    void replayDeadLetters(DeadFilter filter, Duration spread) {
        admin.replay(admin.selectDead(SOURCE_QUEUE, filter), spread);
    }

    void advanceTime(long millis) {
        if (storeKind == StoreKind.MEMORY) {
            clock.setMillis(clock.millis() + millis);
        } else {
            long targetMillis = source.currentTimeMillis() + millis;
            await().pollInSameThread()
                    .pollInterval(Duration.ofMillis(2))
                    .until(() -> source.currentTimeMillis() >= targetMillis);
        }
    }

    @Override
    public void close() {
        store.close();
    }

    private PartitionClient openQueue(String queueCode) {
        PartitionClient client = new PartitionClient(
                Retrier.retryAndWait(() -> store.openQueue(queueCode, null)).get(0));
        // The admin API finds only a queue that has been written to.
        client.write(WriteCommand.cancel("absent"));
        return client;
    }
}
