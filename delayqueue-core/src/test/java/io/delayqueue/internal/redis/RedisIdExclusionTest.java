package io.delayqueue.internal.redis;

import static io.delayqueue.internal.store.PartitionClient.IN_ONE_HOUR;
import static io.delayqueue.internal.store.PartitionClient.LONG_DURATION;
import static io.delayqueue.internal.store.PartitionClient.createDoneSettlement;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.Outcome;
import io.delayqueue.internal.store.AdminStore;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.IdExclusionContract;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.SettleAndClaimResult;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisServer;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Runs the contract on Redis, and tests its cost, its recovery and the data of earlier versions. */
class RedisIdExclusionTest extends IdExclusionContract {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    private final RedisStore redisStore = new RedisStore(REDIS.getClient());

    @Override
    protected Store createStore() {
        return Store.unwrap(redisStore);
    }

    @Override
    protected AdminStore getAdminStore() {
        return (AdminStore) redisStore.admin();
    }

    @Test
    void drains300ReplaysInOrderAtConstantCostEach() {
        assertDrainsInOrderAtConstantCost(300);
    }

    @Test
    @Tag("slow")
    void drains10000ReplaysInOrderAtConstantCostEach() {
        assertDrainsInOrderAtConstantCost(10_000);
    }

    @Test
    void cancelRemovesManyReplaysInSeveralScripts() {
        createDeadOccurrences(350, null);
        replayDeadLetters();
        REDIS.executeCommand("CONFIG", "RESETSTAT");
        assertThat(client.write(WriteCommand.cancel(ID))).isEqualTo(Outcome.CANCELLED);
        assertThat(countCalls("eval(?:sha)?")).isGreaterThan(1);
        assertThat(client.countMessages().waiting()).isZero();
        assertNoSecondaryState();
    }

    @Test
    void recheckRestoresDueTimeIfEndOfAttemptWasMissed() {
        createDeadOccurrences(1, null);
        client.write(scheduleSeries(DueTime.NOW, null));
        client.claimOne();
        replayDeadLetters();
        assertThat(client.claimAll()).isEmpty();

        // Ends the attempt without unblocking, and moves the recheck time of the blocked message to 1000.
        REDIS.executeCommand("HDEL", getKey("messages"), ID);
        REDIS.executeCommand("EVAL", """
                local byId = redis.call('ZRANGE', KEYS[1], 0, 0)[1]:sub(1, -10) .. struct.pack('>dB', 1000, 0)
                local key = redis.call('ZRANGE', KEYS[2], 0, 0)[1]
                redis.call('DEL', KEYS[1])
                redis.call('ZADD', KEYS[1], 0, byId, 0, '\\255' .. struct.pack('>d', 1000) .. key .. '\\254' .. byId)
                return redis.call('ZADD', KEYS[2], 1000, key)
                """.replace('\n', ' '), "2", getKey("blocked"), getKey("waiting"));
        assertThat(client.claimAll())
                .extracting(ClaimedMessage::scheduledForMillis)
                .containsExactly(1L);
    }

    @Test
    void replayThatEarlierVersionClaimedBlocksSeries() {
        createDeadOccurrences(1, null);
        replayDeadLetters();
        ClaimedMessage replay = client.claimOne();
        client.write(scheduleSeries(DueTime.NOW, null));
        deleteSecondaryState();
        assertThat(client.claimAll()).isEmpty();
        client.settle(replay, Disposition.DONE);
        assertThat(client.claimAll()).hasSize(1);
        assertNoSecondaryState();
    }

    @Test
    void cancelFindsReplaysThatEarlierVersionStoredInLargeBacklog() {
        createDeadOccurrences(20, null);
        replayDeadLetters();
        client.write(scheduleSeries(IN_ONE_HOUR, null));
        IntStream.range(0, 8)
                .forEach(page -> client.writeAll(IntStream.range(0, 250)
                        .mapToObj(i -> PartitionClient.scheduleLater(page + "-" + i, ""))
                        .toList()));
        deleteSecondaryState();
        assertThat(client.write(WriteCommand.cancel(ID))).isEqualTo(Outcome.CANCELLED);
        assertThat(client.countMessages().waiting()).isEqualTo(2000);
        assertNoSecondaryState();
    }

    private void assertDrainsInOrderAtConstantCost(int replayCount) {
        createDeadOccurrences(replayCount, null);
        replayDeadLetters();
        REDIS.executeCommand("CONFIG", "RESETSTAT");
        List<Long> scheduledTimes = new ArrayList<>();
        List<Settlement> settlements = List.of();
        SettleAndClaimResult result;
        do {
            result = client.settleAndClaim(settlements, ClaimRequest.of(ClaimRequest.MAX_LIMIT, LONG_DURATION));
            assertThat(result.claims()).hasSizeLessThanOrEqualTo(1);
            result.claims().forEach(claim -> scheduledTimes.add(claim.scheduledForMillis()));
            settlements = result.claims().stream()
                    .map(claim -> createDoneSettlement(claim))
                    .toList();
        } while (!settlements.isEmpty() || result.waitMicros() == 0);
        assertThat(scheduledTimes).hasSize(replayCount).isSorted();
        assertThat(countCalls("\\w+")).isLessThan(80L * replayCount);
        assertNoSecondaryState();
    }

    /** Leaves the partition as version 0.2.0 stores it. */
    private void deleteSecondaryState() {
        REDIS.executeCommand("DEL", getKey("secondary"));
        REDIS.executeCommand("HDEL", getKey("meta"), "secondary", "lock:" + ID);
    }

    private void assertNoSecondaryState() {
        client.claimAll();
        assertThat(REDIS.executeCommand("EXISTS", getKey("secondary"), getKey("blocked")))
                .isEqualTo(0L);
        assertThat(REDIS.executeCommand("HEXISTS", getKey("meta"), "lock:" + ID))
                .isEqualTo(0L);
        assertThat(REDIS.executeCommand("HGET", getKey("meta"), "secondary")).isEqualTo("none");
    }

    private String getKey(String name) {
        return "delayqueue:{" + queueCode + "}:" + name;
    }

    private static long countCalls(String commandPattern) {
        return Pattern.compile("cmdstat_" + commandPattern + ":calls=(\\d+)")
                .matcher(String.valueOf(REDIS.executeCommand("INFO", "commandstats")))
                .results()
                .mapToLong(match -> Long.parseLong(match.group(1)))
                .sum();
    }
}
