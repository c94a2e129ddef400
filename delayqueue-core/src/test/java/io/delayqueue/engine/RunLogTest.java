package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.FinishedMessage;
import io.delayqueue.GiveUpException;
import io.delayqueue.Repeat;
import io.delayqueue.RunResult;
import io.delayqueue.ScheduleSummary;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.redis.RedisStore;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.redisson.client.codec.StringCodec;

/** Tests the durations and errors in the history. */
class RunLogTest extends AbstractRedisTest {

    private static final String HISTORY_KEY = "delayqueue:{orders}:history";

    private final DelayQueueAdmin admin = new StoreAdmin(new RedisStore(redis.getClient()).admin());

    @Test
    void occurrencesHaveDurationAndTruncatedError() {
        Instant startTime = Instant.ofEpochMilli(getRedisTimeMicros() / 1000).minus(HOUR.multipliedBy(2));
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            Thread.sleep(20);
            if (!delivery.scheduledFor().equals(startTime.plus(HOUR))) {
                throw new GiveUpException("ü".repeat(400) + "\nsecond line");
            }
        });
        DelayQueueService service =
                startConsumer(createSettingsBuilder(), handler).service();
        service.schedule(QUEUE_CODE, DelayedMessage.of("a").id("ordinary").at(startTime.plus(HOUR)));
        service.schedule(QUEUE_CODE, DelayedMessage.of("a").id("ordinary-dead").at(startTime));
        service.schedule(
                QUEUE_CODE,
                DelayedMessage.of("a")
                        .id("a")
                        .at(startTime)
                        .repeat(Repeat.every(HOUR).missed(Repeat.Missed.ALL)));
        await().until(() -> getQueueCounts().dead() == 3 && getQueueCounts().running() == 0);

        List<FinishedMessage> runs = getHistory("a");
        assertThat(runs)
                .map(FinishedMessage::result)
                .containsExactly(RunResult.FAILED, RunResult.DONE, RunResult.FAILED);
        assertThat(runs).allSatisfy(run -> assertThat(run.duration()).isBetween(ofMillis(20), HOUR));
        assertThat(runs.get(0).error()).hasSize(300).contains("GiveUpException").endsWith("ü");
        assertThat(runs.get(0).scheduledFor()).isEqualTo(startTime.plus(HOUR.multipliedBy(2)));
        assertThat(runs.get(1).error()).isNull();
        ScheduleSummary schedule = admin.find(QUEUE_CODE, "a").get(0).schedule();
        assertThat(schedule.lastDuration()).isEqualTo(runs.get(0).duration());
        assertThat(schedule.lastSuccessAt()).isBefore(schedule.lastRunAt());
        assertThat(getHistory("ordinary").get(0).duration()).isBetween(ofMillis(20), HOUR);
        assertThat(getHistory("ordinary-dead")).isEmpty();

        admin.runNow(QUEUE_CODE, "a");
        await().until(() -> getHistory("a").size() == 4);
        assertThat(getHistory("a").get(0).error()).isEqualTo(runs.get(0).error());
    }

    @Test
    void eachMessageOfLeaseHasItsOwnDuration() {
        PartitionClient client = createPartitionClient(1 << 20);
        long[] durationsMillis = {0, -1, 126, 127, 5, HOUR.toMillis() * 24 * 30, 7, 7, 7};
        client.writeAll(IntStream.range(0, durationsMillis.length)
                .mapToObj(i -> PartitionClient.scheduleNow("m" + i, "a"))
                .toList());
        List<ClaimedMessage> claims = client.claimAll();

        settleAll(
                client,
                IntStream.range(0, claims.size())
                        .mapToObj(i -> createSettlement(
                                        claims.get(i), i == 4 ? Disposition.RETRY : Disposition.DONE, "boom")
                                .withDurationMillis(durationsMillis[i]))
                        .toList());

        assertThat(claims.stream().flatMap(claim -> getHistory(claim.id()).stream()))
                .map(FinishedMessage::duration)
                .containsExactly(
                        Duration.ZERO,
                        null,
                        ofMillis(126),
                        ofMillis(127),
                        Duration.ofDays(30),
                        ofMillis(7),
                        ofMillis(7),
                        ofMillis(7));
    }

    @Test
    void skippedRetryIsListedOnceAndRejectedSettlementIsNotListed() {
        PartitionClient client = createPartitionClient(1 << 20);
        List<ClaimedMessage> claims = scheduleAndClaimSeries(client, List.of("dropped", "rejected"));
        client.settle(claims.get(1), Disposition.REQUEUE);

        settleAll(
                client,
                claims.stream()
                        .map(claim -> createSettlement(claim, Disposition.DROPPED, "boom"))
                        .toList());

        assertThat(getHistory("dropped"))
                .extracting(FinishedMessage::result, FinishedMessage::attempts, FinishedMessage::error)
                .containsExactly(tuple(RunResult.FAILED, 1, "boom"));
        assertThat(getHistory("rejected")).isEmpty();
    }

    @Test
    void errorsEvictOlderErrorsAndFollowHistoryLimits() {
        int maxBytes = 32 << 10;
        PartitionClient client = createPartitionClient(maxBytes);
        client.settle(createSettlement(
                scheduleAndClaimSeries(client, List.of("nightly")).get(0), Disposition.DROPPED, "boom"));
        List<ClaimedMessage> claims = scheduleAndClaimSeries(
                client, IntStream.range(0, 200).mapToObj("%03d"::formatted).toList());
        List<Settlement> settlements = claims.stream()
                .map(claim -> createSettlement(claim, Disposition.DEAD, "x".repeat(300)))
                .toList();

        settlements.subList(0, 100).forEach(client::settle);
        settleAll(client, settlements.subList(100, 200));

        assertThat(getHistory("nightly"))
                .extracting(FinishedMessage::result, FinishedMessage::error)
                .containsExactly(tuple(RunResult.FAILED, null));
        assertThat(getHistory("199").get(0).error()).hasSize(300);
        assertThat((Long) redis.executeCommand("MEMORY", "USAGE", HISTORY_KEY, "SAMPLES", "0"))
                .isLessThan(maxBytes / 16 + 1024);

        Retrier.retryAndWait(() -> client.partition.setHistoryLimits(0, HOUR));
        assertThat(redis.getClient()
                        .<String, String>getMap(HISTORY_KEY, StringCodec.INSTANCE)
                        .readAllKeySet())
                .containsExactlyInAnyOrder("state", "failure-state");
    }

    @Test
    void errorsCountTowardsHistorySize() {
        int maxBytes = 32 << 10;
        PartitionClient client = createPartitionClient(maxBytes);
        for (int i = 0; i < 200; i++) {
            client.writeAll(List.of(PartitionClient.scheduleNow("%0200d".formatted(i), "a")));
            client.settle(client.claimAll().get(0), Disposition.DONE);
            if (i >= 170) {
                ClaimedMessage claim =
                        scheduleAndClaimSeries(client, List.of("s" + i)).get(0);
                client.settle(createSettlement(claim, Disposition.DEAD, "x".repeat(300)));
                assertThat(estimateHistoryBytes()).isLessThanOrEqualTo(maxBytes);
            }
        }

        Retrier.retryAndWait(() -> client.partition.setHistoryLimits(maxBytes / 2, HOUR));

        assertThat(estimateHistoryBytes()).isBetween(maxBytes / 4L, maxBytes / 2L);
        assertThat(getHistory("s199").get(0).error()).hasSize(300);
    }

    /** Sums the estimate of {@code record-history.lua} over the entry fields of both logs. */
    private long estimateHistoryBytes() {
        String script = """
                local totalBytes = 0
                for _, field in ipairs(redis.call('HKEYS', KEYS[1])) do
                  if field:find('%d$') then
                    totalBytes = totalBytes + math.ceil(1.25 * redis.call('HSTRLEN', KEYS[1], field)) + 120
                  end
                end
                return totalBytes""";
        return (Long) redis.executeCommand("EVAL", script, "1", HISTORY_KEY);
    }

    private List<ClaimedMessage> scheduleAndClaimSeries(PartitionClient client, List<String> ids) {
        startProducer()
                .scheduleAll(
                        QUEUE_CODE,
                        ids.stream()
                                .map(id -> DelayedMessage.of("a")
                                        .id(id)
                                        .at(Instant.ofEpochSecond(1))
                                        .repeat(Repeat.every(HOUR)))
                                .toList());
        return client.claimAll();
    }

    private PartitionClient createPartitionClient(long maxHistoryBytes) {
        PartitionClient client = new PartitionClient(Retrier.retryAndWait(
                        () -> Store.unwrap(new RedisStore(redis.getClient())).openQueue(QUEUE_CODE, null))
                .get(0));
        Retrier.retryAndWait(() -> client.partition.setHistoryLimits(maxHistoryBytes, HOUR));
        return client;
    }

    private static Settlement createSettlement(ClaimedMessage claim, Disposition disposition, String error) {
        return PartitionClient.createSettlement(claim, disposition, DueTime.after(HOUR), error);
    }

    private static void settleAll(PartitionClient client, List<Settlement> settlements) {
        client.settleAndClaim(settlements, ClaimRequest.of(0, HOUR));
    }

    private List<FinishedMessage> getHistory(String id) {
        return admin.history(QUEUE_CODE, id).finished();
    }
}
