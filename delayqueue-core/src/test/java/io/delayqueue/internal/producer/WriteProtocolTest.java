package io.delayqueue.internal.producer;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.Outcome;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.VirtualClock;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.redis.RedisSettings;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisServer;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Connects a {@link WriteDispatcher} on virtual time to Redis, through a seeded network that drops, delays, duplicates
 * and reorders requests and replies. Schedules and cancels of a few ids must have the outcomes of their call order.
 */
class WriteProtocolTest {

    private static final int WRITE_COUNT = 500;
    private static final int ID_COUNT = 3;

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    private final VirtualClock clock = new VirtualClock();
    private Random random;
    private Partition redisPartition;
    private long outageEndNanos;

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5, 6})
    void writesApplyAtMostOnceAndInCallOrder(int seed) {
        random = new Random(seed);
        Store store = Store.unwrap(new RedisStore(REDIS.getClient(), RedisSettings.DEFAULTS));
        redisPartition =
                Retrier.retryAndWait(() -> store.openQueue("q" + seed, null)).get(0);
        WriteDispatcher dispatcher =
                new WriteDispatcher(() -> CompletableFuture.completedFuture(List.of(createNetwork())), clock);
        boolean hasOutages = seed % 2 == 0;
        List<PendingWrite> writes = new ArrayList<>();

        for (int i = 0; i < WRITE_COUNT; i++) {
            String id = "m" + random.nextInt(ID_COUNT);
            WriteCommand command =
                    random.nextBoolean() ? PartitionClient.scheduleLater(id, "") : WriteCommand.cancel(id);
            writes.add(new PendingWrite(command, clock.nanoTime()));
            dispatcher.submit(List.of(writes.get(i)), false);
            if (hasOutages && i % 100 == 50) {
                outageEndNanos = clock.nanoTime() + Duration.ofSeconds(12).toNanos();
            }
            clock.advance(Duration.ofMillis(random.nextInt(clock.nanoTime() < outageEndNanos ? 2000 : 15)));
        }
        clock.advance(Duration.ofMinutes(1));

        assertThat(writes).allMatch(PendingWrite::isDone);
        assertThat(writes.stream().anyMatch(PendingWrite::isCompletedExceptionally))
                .isEqualTo(hasOutages);
        for (int i = 0; i < ID_COUNT; i++) {
            assertSequentialOutcomes("m" + i, writes);
        }
    }

    private void assertSequentialOutcomes(String id, List<PendingWrite> writes) {
        // Whether the message exists. After a write with an unknown outcome, both may be possible.
        Set<Boolean> possibleStates = new HashSet<>(Set.of(false));
        for (PendingWrite write : writes) {
            if (!write.command.id().equals(id)) {
                continue;
            }
            boolean isSchedule = write.command.kind().isSchedule();
            Throwable error = write.handle((outcome, cause) -> cause).join();
            if (error == null) {
                assertThat(possibleStates)
                        .as("state before write %d", writes.indexOf(write))
                        .contains(write.join() == Outcome.REPLACED || write.join() == Outcome.CANCELLED);
                possibleStates = new HashSet<>(Set.of(isSchedule));
            } else if (StoreException.of(error).mayHaveExecuted()) {
                possibleStates.add(isSchedule);
            }
        }
        assertThat(possibleStates)
                .contains(redisPartition.findMessage(id).join().isPresent());
    }

    @SuppressWarnings("unchecked")
    private Partition createNetwork() {
        return (Partition) Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {Partition.class},
                (proxy, method, args) -> sendRequest((IdempotencyToken) args[0], (List<WriteCommand>) args[1]));
    }

    private CompletableFuture<List<Outcome>> sendRequest(IdempotencyToken token, List<WriteCommand> commands) {
        CompletableFuture<List<Outcome>> reply = new CompletableFuture<>();
        if (random.nextInt(30) == 0) {
            runAfterLatency(() -> failRequest(reply, false));
            return reply;
        }
        boolean isOutage = clock.nanoTime() < outageEndNanos;
        if (isOutage || random.nextInt(15) == 0) {
            // A request that times out may have executed, or may do so much later.
            clock.schedule(Duration.ofMillis(isOutage ? 3000 : 50).toNanos(), () -> failRequest(reply, true));
            if (random.nextBoolean()) {
                long delayMillis = random.nextInt(isOutage ? 15_000 : 200);
                clock.schedule(Duration.ofMillis(delayMillis).toNanos(), () -> executeRequest(token, commands));
            }
            return reply;
        }
        // A script may process only a prefix.
        List<WriteCommand> prefix =
                random.nextInt(8) == 0 ? commands.subList(0, 1 + random.nextInt(commands.size())) : commands;
        runAfterLatency(() -> {
            if (random.nextInt(10) == 0) {
                executeRequest(token, prefix);
            }
            CompletableFuture<List<Outcome>> result = executeRequest(token, prefix);
            runAfterLatency(() -> result.whenComplete((outcomes, error) -> {
                if (error == null) {
                    reply.complete(outcomes);
                } else {
                    reply.completeExceptionally(error);
                }
            }));
        });
        return reply;
    }

    /** Returns a completed future. */
    private CompletableFuture<List<Outcome>> executeRequest(IdempotencyToken token, List<WriteCommand> commands) {
        CompletableFuture<List<Outcome>> result = redisPartition.write(token, commands);
        result.exceptionally(error -> null).join();
        return result;
    }

    private void runAfterLatency(Runnable task) {
        clock.schedule(Duration.ofMillis(10 + random.nextInt(8)).toNanos(), task);
    }

    private static void failRequest(CompletableFuture<?> reply, boolean mayHaveExecuted) {
        reply.completeExceptionally(
                new StoreException(StoreException.Kind.TRANSIENT, mayHaveExecuted, "Injected failure.", null));
    }
}
