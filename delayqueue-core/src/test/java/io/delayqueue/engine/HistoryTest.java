package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DeadFilter;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.FinishedMessage;
import io.delayqueue.GiveUpException;
import io.delayqueue.MessageHistory;
import io.delayqueue.Repeat;
import io.delayqueue.RunResult;
import io.delayqueue.SearchResult;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.redis.RedisStore;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HistoryTest extends AbstractRedisTest {

    private static final String HISTORY_KEY = "delayqueue:{orders}:history";

    private final DelayQueueAdmin admin = new StoreAdmin(new RedisStore(redis.getClient()).admin());

    @Test
    void searchReturnsFinalResultOfMessage() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            if (payload.equals("bad")) {
                throw new GiveUpException("non-retryable");
            } else if (delivery.attempt() == 1) {
                throw new IllegalStateException();
            }
        });
        Instant startTime = getRedisTime();
        DelayQueueService service = startConsumer(
                        createSettingsBuilder().partitions(2).retryDelays(List.of(ofMillis(1))), handler)
                .service();
        service.schedule(QUEUE_CODE, DelayedMessage.of("secret").id("done").at(startTime));
        service.schedule(
                QUEUE_CODE,
                DelayedMessage.of("secret").id("late").at(Instant.EPOCH).expireAfter(HOUR));
        service.schedule(QUEUE_CODE, DelayedMessage.of("secret").id("cancelled").after(HOUR));
        service.schedule(QUEUE_CODE, DelayedMessage.of("bad").id("purged"));
        service.cancel(QUEUE_CODE, "cancelled");
        service.cancel(QUEUE_CODE, "unknown");
        await().until(() -> getQueueCounts().dead() == 1);
        assertThat(getHistoryResults("purged")).isEmpty();
        admin.purge(admin.selectDead(QUEUE_CODE, DeadFilter.ALL));
        awaitNoMessageKeys();

        SearchResult searchResult = admin.find("done");
        FinishedMessage completedMessage = searchResult.history().finished().get(0);
        assertThat(searchResult.history().finished())
                .containsExactly(new FinishedMessage(
                        QUEUE_CODE,
                        "done",
                        RunResult.DONE,
                        completedMessage.finishedAt(),
                        startTime,
                        2,
                        completedMessage.duration(),
                        null));
        assertThat(searchResult.history().since()).isBetween(startTime, completedMessage.finishedAt());
        assertThat(admin.history(QUEUE_CODE, "late").finished())
                .map(FinishedMessage::attempts)
                .containsExactly(0);
        assertThat(getHistoryResults("late")).containsExactly(RunResult.EXPIRED);
        assertThat(getHistoryResults("cancelled")).containsExactly(RunResult.CANCELLED);
        assertThat(getHistoryResults("purged")).containsExactly(RunResult.PURGED);
        assertThat(List.of("unknown", "don", "one"))
                .allSatisfy(id -> assertThat(getHistoryResults(id)).isEmpty());
    }

    @Test
    void seriesHistoryListsLatestOccurrencesAndCancellation() {
        Instant startTime = getRedisTime().minus(HOUR.multipliedBy(299));
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE);
        DelayQueueService service =
                startConsumer(createSettingsBuilder(), handler).service();
        service.schedule(
                QUEUE_CODE,
                DelayedMessage.of("a")
                        .id("a")
                        .at(startTime)
                        .repeat(Repeat.every(HOUR).missed(Repeat.Missed.ALL)));
        handler.awaitMessages(300);
        await().until(() -> getQueueCounts().running() == 0);
        service.cancel(QUEUE_CODE, "a");

        List<FinishedMessage> finishedMessages = admin.history(QUEUE_CODE, "a").finished();

        assertThat(finishedMessages.get(0).result()).isEqualTo(RunResult.CANCELLED);
        assertThat(finishedMessages.subList(1, finishedMessages.size()))
                .map(FinishedMessage::scheduledFor)
                .isEqualTo(IntStream.range(0, 19)
                        .mapToObj(i -> startTime.plus(HOUR.multipliedBy(299 - i)))
                        .toList());
    }

    @Test
    void rejectedSettlementIsNotRecorded() {
        PartitionClient partitionClient = createPartitionClient();
        partitionClient.writeAll(List.of(PartitionClient.scheduleNow("a", "a"), PartitionClient.scheduleNow("b", "b")));
        List<ClaimedMessage> claims = partitionClient.claimAll();
        partitionClient.settle(claims.get(0), Settlement.Disposition.REQUEUE);

        partitionClient.settleAndClaim(
                claims.stream().map(PartitionClient::createDoneSettlement).toList(), ClaimRequest.of(0, HOUR));

        assertThat(getHistoryResults("a")).isEmpty();
        assertThat(getHistoryResults("b")).containsExactly(RunResult.DONE);
    }

    @Test
    void deadLetterPastRetentionIsRecordedAsPurged() {
        PartitionClient partitionClient = createPartitionClient();
        partitionClient.write(WriteCommand.deadLetter("a", PartitionClient.createBody("a"), "unreadable"));

        Retrier.retryAndWait(() -> partitionClient.partition.recoverExpired("test", Duration.ZERO));

        assertThat(getHistoryResults("a")).containsExactly(RunResult.PURGED);
    }

    /** Covers ids of 250 and 6 characters, written in batches and individually. */
    @ParameterizedTest
    @CsvSource({"250, 250, 20000, 2097152", "250, 1, 1500, 131072", "6, 1, 3000, 65536", "6, 7, 7000, 16384"})
    void historyStaysWithinSizeLimitAndReportsCoverageStart(
            int idLength, int batchSize, int messageCount, long maxBytes) {
        PartitionClient partitionClient = createPartitionClient();
        limitHistory(partitionClient, maxBytes, HOUR);
        String idFormat = "%0" + idLength + "d";
        Instant timeAfterFirstBatch = null;
        for (int processedCount = 0; processedCount < messageCount; processedCount += batchSize) {
            scheduleAndCancel(
                    partitionClient,
                    IntStream.range(processedCount, processedCount + batchSize)
                            .mapToObj(idFormat::formatted)
                            .toList());
            timeAfterFirstBatch = timeAfterFirstBatch == null ? getRedisTime() : timeAfterFirstBatch;
        }

        assertThat((Long) redis.executeCommand("MEMORY", "USAGE", HISTORY_KEY, "SAMPLES", "0"))
                .isBetween(maxBytes / 2, maxBytes);
        MessageHistory firstMessageHistory = admin.history(QUEUE_CODE, idFormat.formatted(0));
        assertThat(firstMessageHistory.finished()).isEmpty();
        assertThat(firstMessageHistory.since()).isAfter(timeAfterFirstBatch);
        List<Integer> retainedEntryCounts = IntStream.iterate(
                        messageCount - 1, i -> i >= 0, i -> i - messageCount / 100)
                .map(i -> getHistoryResults(idFormat.formatted(i)).size())
                .boxed()
                .toList();
        assertThat(retainedEntryCounts).startsWith(1, 1, 1).isSortedAccordingTo((a, b) -> b - a);
    }

    @Test
    void entriesPastRetentionAreHiddenThenRemoved() {
        PartitionClient partitionClient = createPartitionClient();
        limitHistory(partitionClient, 1 << 20, ofMillis(50));
        scheduleAndCancel(partitionClient, List.of("a"));
        Instant timeAfterCancel = getRedisTime();
        awaitRedisTimeElapsed(ofMillis(60));

        assertThat(getHistoryResults("a")).isEmpty();
        assertThat(admin.history(QUEUE_CODE, "a").since()).isAfter(timeAfterCancel);
        limitHistory(partitionClient, 1 << 20, ofMillis(50));
        assertThat(redis.executeCommand("HLEN", HISTORY_KEY)).isEqualTo(1L);
    }

    @Test
    void zeroHistorySizeOnConsumerDisablesHistoryForAllInstances() {
        PartitionClient otherInstance = createPartitionClient();
        for (int i = 0; i < 12; i++) {
            scheduleAndCancel(
                    otherInstance,
                    IntStream.range(0, 250).mapToObj("%0250d"::formatted).toList());
        }

        startConsumer(createSettingsBuilder().historySize(0), new RecordingHandler(QUEUE_CODE));
        await().until(() -> redis.executeCommand("HLEN", HISTORY_KEY).equals(1L));
        scheduleAndCancel(otherInstance, List.of("a"));

        assertThat(redis.executeCommand("HLEN", HISTORY_KEY)).isEqualTo(1L);
        assertThat(admin.history(QUEUE_CODE, "a")).isEqualTo(new MessageHistory(List.of(), null));
        assertThat(admin.find("a").withoutHistory()).containsExactly(QUEUE_CODE);
    }

    @Test
    void historyDoesNotGrowAndReportsGapWhenRedisIsOutOfMemory() {
        PartitionClient partitionClient = createPartitionClient();
        scheduleAndCancel(partitionClient, List.of("early"));
        partitionClient.writeAll(List.of(
                PartitionClient.scheduleNow("done", "a"),
                PartitionClient.scheduleLater("cancelled", "a"),
                PartitionClient.scheduleLater("waiting", "a")));
        partitionClient.write(WriteCommand.deadLetter("dead", PartitionClient.createBody("a"), "unreadable"));
        Object initialMemoryUsage = redis.executeCommand("MEMORY", "USAGE", HISTORY_KEY, "SAMPLES", "0");
        Instant outOfMemoryTime = getRedisTime();
        redis.executeCommand("CONFIG", "SET", "maxmemory", "1");
        try {
            partitionClient.settle(PartitionClient.createDoneSettlement(partitionClient.claimOne()));
            partitionClient.write(WriteCommand.cancel("cancelled"));
            admin.purge(admin.selectDead(QUEUE_CODE, DeadFilter.ALL));
            limitHistory(partitionClient, 4 << 20, HOUR);
        } finally {
            redis.executeCommand("CONFIG", "SET", "maxmemory", "0");
        }

        assertThat(partitionClient.countMessages().waiting()
                        + partitionClient.countMessages().dead())
                .isOne();
        assertThat(redis.executeCommand("MEMORY", "USAGE", HISTORY_KEY, "SAMPLES", "0"))
                .isEqualTo(initialMemoryUsage);
        assertThat(admin.history(QUEUE_CODE, "done").since()).isAfter(outOfMemoryTime);
        assertThat(getHistoryResults("early")).containsExactly(RunResult.CANCELLED);
    }

    private PartitionClient createPartitionClient() {
        return new PartitionClient(Retrier.retryAndWait(
                        () -> Store.unwrap(new RedisStore(redis.getClient())).openQueue(QUEUE_CODE, null))
                .get(0));
    }

    private static void limitHistory(PartitionClient partitionClient, long maxBytes, Duration retention) {
        Retrier.retryAndWait(() -> partitionClient.partition.setHistoryLimits(maxBytes, retention));
    }

    private static void scheduleAndCancel(PartitionClient partitionClient, List<String> ids) {
        partitionClient.writeAll(
                ids.stream().map(id -> PartitionClient.scheduleLater(id, "")).toList());
        partitionClient.writeAll(ids.stream().map(WriteCommand::cancel).toList());
    }

    private List<RunResult> getHistoryResults(String id) {
        return admin.history(QUEUE_CODE, id).finished().stream()
                .map(FinishedMessage::result)
                .toList();
    }

    private Instant getRedisTime() {
        return Instant.ofEpochMilli(getRedisTimeMicros() / 1000);
    }
}
