package io.delayqueue.test.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.delayqueue.internal.store.AdminStore;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.LoggedHold;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Verifies that random operation sequences give the same results in the in-memory store (the model) and in Redis. */
class StoreModelTest {
    private static final int STEPS_PER_ROUND = 120;
    private static final List<String> RARE_RESULTS = List.of(
            "copy=true",
            "callback=true",
            "group=gg",
            "inDoubt=true",
            "after 2 runs",
            "maxWait=PT5M",
            "lostLeaseCount=2",
            "leaseExpiredAtMillis=1",
            "outcome=SUPERSEDED",
            "settled [SUPERSEDED",
            "settled [LEASE_LOST",
            "removedDeadLetterCount=1",
            "paused=true",
            "REPLAYED",
            "EXTRA_RUN",
            "runs, paused",
            "PURGED",
            "RESCHEDULES",
            "skipped 1",
            "blocked by [",
            "rejected: PERMANENT Request rejected as stale");

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    @AutoClose
    private final RedisStore redisStore = new RedisStore(REDIS.getClient());

    private final Set<String> observedRareResults = new HashSet<>();

    @Test
    void memoryStoreMatchesRedisFor6000Steps() {
        compareStores(0, 6_000);
    }

    @Test
    @Tag("slow")
    void memoryStoreMatchesRedisFor80000Steps() {
        compareStores(1_000, 80_000);
    }

    private void compareStores(long firstSeed, int minStepCount) {
        int comparedStepCount = 0;
        long seed = firstSeed;
        // On a busy machine sequences end early at their deadline, so more seeds are required.
        while ((comparedStepCount < minStepCount || observedRareResults.size() < RARE_RESULTS.size())
                && seed < firstSeed + minStepCount / 10) {
            comparedStepCount += new Comparison(seed++).runComparison();
        }
        assertThat(comparedStepCount).isGreaterThanOrEqualTo(minStepCount);
        assertThat(observedRareResults).containsExactlyInAnyOrderElementsOf(RARE_RESULTS);
    }

    private final class Comparison {
        private final long seed;
        private final VirtualClock clock = new VirtualClock(Instant.now());
        private final MemoryStore memoryStore = new MemoryStore(clock);
        private final StoreUnderTest modelStore;
        private final StoreUnderTest actualStore;
        private final OperationGenerator generator;
        private final List<String> stepLog = new ArrayList<>();

        Comparison(long seed) {
            this.seed = seed;
            this.modelStore = openQueue(memoryStore, new MemoryAdminStore(memoryStore, Map::of));
            this.actualStore = openQueue(Store.unwrap(redisStore), (AdminStore) redisStore.admin());
            this.generator = new OperationGenerator(seed, modelStore);
        }

        private StoreUnderTest openQueue(Store store, AdminStore adminStore) {
            String queueCode = "seed-" + seed;
            Partition partition =
                    Retrier.retryAndWait(() -> store.openQueue(queueCode, null)).get(0);
            // The admin API finds only a queue that has been written to.
            Retrier.retryAndWait(
                    () -> partition.write(IdempotencyToken.forNewClient(), List.of(WriteCommand.cancel("absent"))));
            return new StoreUnderTest(
                    partition,
                    Retrier.retryAndWait(() -> adminStore.getPartitions(queueCode))
                            .get(0));
        }

        /**
         * Returns the number of steps compared. The store rechecks some in-doubt changes after 1 s and others after 10
         * s. To stay deterministic, a round ends within 900 ms, and every 16th seed waits 1 s and runs a second round.
         */
        int runComparison() {
            long startMillis = System.currentTimeMillis();
            if (runRound(startMillis + 900) && seed % 16 == 0) {
                long waitUntilMillis = System.currentTimeMillis() + 1000;
                await().pollInterval(Duration.ofMillis(20)).until(() -> System.currentTimeMillis() > waitUntilMillis);
                clock.setMillis(clock.millis() + 1000);
                runRound(Math.min(System.currentTimeMillis() + 900, startMillis + 9000));
            }
            return stepLog.size();
        }

        /** The order of different ids is unspecified outside groups. */
        private List<LoggedHold> findLoggedHolds(Store store) {
            return store.getLoggedHolds().findHolds("seed-" + seed, "log", false).join().stream()
                    .sorted(Comparator.comparing(LoggedHold::id))
                    .toList();
        }

        private boolean runRound(long deadlineMillis) {
            for (int i = 0; i < STEPS_PER_ROUND; i++) {
                OperationGenerator.Step step = generator.generateStep();
                String actual = actualStore.executeStep(step);
                long endedAtMillis = System.currentTimeMillis();
                if (endedAtMillis > deadlineMillis) {
                    return false;
                }
                String expected = modelStore.executeStep(step);
                stepLog.add(step.description() + "\n    -> " + actual);
                assertThat(actual)
                        .as(() -> "Redis against the model, seed " + seed + ":\n" + String.join("\n", stepLog))
                        .isEqualTo(expected);
                if (i % 10 == 0) {
                    assertThat(findLoggedHolds(Store.unwrap(redisStore)))
                            .as(() -> "Logged holds, seed " + seed + ":\n" + String.join("\n", stepLog))
                            .isEqualTo(findLoggedHolds(memoryStore));
                }
                RARE_RESULTS.stream().filter(actual::contains).forEach(observedRareResults::add);
                // Each step runs in its own millisecond on both clocks, so relative due times have the same order.
                clock.setMillis(clock.millis() + 1);
                await().pollInSameThread()
                        .pollDelay(Duration.ZERO)
                        .pollInterval(Duration.ofNanos(100_000))
                        .until(() -> System.currentTimeMillis() > endedAtMillis);
            }
            return true;
        }
    }
}
