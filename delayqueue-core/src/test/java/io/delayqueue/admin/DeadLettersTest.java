package io.delayqueue.admin;

import static io.delayqueue.admin.AdminFixture.QUEUE;
import static io.delayqueue.admin.AdminFixture.createErrorTextFilter;
import static io.delayqueue.admin.AdminFixture.readAllPages;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.delayqueue.DeadCause;
import io.delayqueue.DeadFilter;
import io.delayqueue.DeadSelection;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.Delivery;
import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.QueueSettings;
import io.delayqueue.SweepProgress;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.store.AttemptHistory;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.SerializedError;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.DroppedReply;
import io.delayqueue.testbed.FaultProxy;
import io.delayqueue.testbed.RedisServer;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class DeadLettersTest {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    final AdminFixture fixture = new AdminFixture(REDIS.getClient(), 3);
    final DelayQueueAdmin admin = fixture.admin;

    @Test
    void countsReplaysAndPurgesByCause() {
        AdminFixture fixture = new AdminFixture(REDIS.getClient(), 3);
        fixture.addDeadLetters("old", 320, "1", "no stack");
        for (int i = 0; i < 5; i++) {
            Exception error = i < 3 ? new IOException("refused " + i) : new IllegalStateException("closed " + i);
            fixture.applyCommand(PartitionClient.scheduleNow("m" + i, "1"));
            PartitionClient partitionClient = fixture.getPartitionClient("m" + i);
            partitionClient.settle(Settlement.of(partitionClient.claimOne(), Disposition.DEAD, DueTime.NOW)
                    .withError(SerializedError.of(error)));
        }
        List<DeadCause> causes = fixture.admin.deadCauses(QUEUE, DeadFilter.ALL);
        assertThat(causes).extracting(DeadCause::count).containsExactly(320L, 3L, 2L);
        assertThat(causes.get(1).error()).startsWith("java.io.IOException: refused");

        DeadFilter ioExceptionFilter =
                DeadFilter.ALL.toBuilder().cause(causes.get(1).cause()).build();
        assertThat(readAllPages(cursor -> fixture.admin.dead(QUEUE, ioExceptionFilter, cursor, 2)))
                .hasSize(3);
        assertThat(fixture.selectDeadLetters(ioExceptionFilter.toBuilder()
                                .errorText("refused 1")
                                .build())
                        .count())
                .isOne();
        assertThat(fixture.admin
                        .replay(fixture.selectDeadLetters(ioExceptionFilter), Duration.ZERO)
                        .removed())
                .isEqualTo(3);
        DeadFilter noCauseFilter =
                DeadFilter.ALL.toBuilder().cause(DeadCause.NONE).build();
        assertThat(fixture.admin.purge(fixture.selectDeadLetters(noCauseFilter)).removed())
                .isEqualTo(320);
        assertThat(fixture.admin.deadCauses(QUEUE, DeadFilter.ALL)).containsExactly(causes.get(2));
    }

    @Test
    void filtersByErrorTextAcrossMultipleSteps() {
        fixture.addDeadLetters("t", 500, "1", "Failed\nCaused by: SocketTimeout (50%)");
        fixture.addDeadLetters("r", 900, "1", "Refused");

        List<MessageSummary> summaries =
                readAllPages(cursor -> admin.dead(QUEUE, createErrorTextFilter("TIMEOUT (50%"), cursor, 70));
        assertThat(summaries)
                .extracting(MessageSummary::id)
                .hasSize(500)
                .doesNotHaveDuplicates()
                .allMatch(id -> id.startsWith("t"));
        assertThat(summaries).extracting(MessageSummary::failedAt).isSortedAccordingTo(Comparator.reverseOrder());

        DeadSelection selection = fixture.selectDeadLetters(createErrorTextFilter("timeout"));
        assertThat(selection.count()).isEqualTo(500);
        assertThat(admin.purge(selection)).isEqualTo(new SweepProgress(500, 0, null));
        assertThat(fixture.getQueueOverview().counts().dead()).isEqualTo(900);
    }

    @Test
    void filtersByTimeIdAndRef() {
        List<MessageSummary> deadLetters = new ArrayList<>();
        for (String payload : List.of("1", "2", "3")) {
            fixture.deliverAndDeadLetter("a", payload, "boom");
            deadLetters.add(admin.find(QUEUE, "a").get(0));
            awaitNextMillisecond();
        }
        fixture.deliverAndDeadLetter("ab", "4", "boom");
        DeadFilter timeRangeFilter = DeadFilter.ALL.toBuilder()
                .from(deadLetters.get(1).failedAt())
                .until(deadLetters.get(2).failedAt())
                .build();

        assertThat(admin.dead(QUEUE, timeRangeFilter, null, 10).messages()).containsExactly(deadLetters.get(1));
        assertThat(admin.dead(QUEUE, timeRangeFilter.toBuilder().id("a").build(), null, 10)
                        .messages())
                .containsExactly(deadLetters.get(1));
        assertThat(readAllPages(cursor -> admin.dead(QUEUE, DeadFilter.ofId("a"), cursor, 1)))
                .containsExactly(deadLetters.get(2), deadLetters.get(1), deadLetters.get(0));

        admin.replay(
                fixture.selectDeadLetters(DeadFilter.ofId("a").toBuilder()
                        .ref(deadLetters.get(1).ref())
                        .build()),
                Duration.ZERO);
        ClaimedMessage claim = fixture.getPartitionClient("a").claimOne();
        assertThat(PartitionClient.getPayloadText(claim)).isEqualTo("2");
        assertThat(claim.attemptHistory()).isEqualTo(AttemptHistory.NONE);
        assertThat(fixture.getQueueOverview().counts().dead()).isEqualTo(3);
    }

    @Test
    void replayDoesNotOverwriteNewerMessage() {
        List.of("waiting", "running", "held", "twice", "twice")
                .forEach(id -> fixture.deliverAndDeadLetter(id, "old", "boom"));
        fixture.applyCommand(PartitionClient.scheduleNow("running", "new"));
        ClaimedMessage runningClaim = fixture.getPartitionClient("running").claimOne();
        fixture.applyCommand(PartitionClient.scheduleLater("waiting", "new"));
        fixture.applyCommand(PartitionClient.scheduleNow("held", "new")
                .withTransaction(new WriteCommand.TransactionRef("tx", PartitionClient.LONG_DURATION)));

        assertThat(admin.replay(fixture.selectDeadLetters(DeadFilter.ALL), Duration.ZERO))
                .isEqualTo(new SweepProgress(1, 4, null));
        assertThat(admin.purge(fixture.selectDeadLetters(DeadFilter.ALL)).removed())
                .isEqualTo(4);

        assertThat(admin.read(QUEUE, "waiting", "timer").orElseThrow().payload())
                .asString(UTF_8)
                .isEqualTo("new");
        assertThat(fixture.getPartitionClient("running").settle(runningClaim, Disposition.DONE))
                .isEqualTo(Settlement.SettlementResult.APPLIED);
        assertThat(fixture.getQueueOverview().counts())
                .extracting("waiting", "held", "dead")
                .containsExactly(2L, 1L, 0L);
    }

    @Test
    void selectionExcludesDeadLettersAddedAfterCount() {
        fixture.deliverAndDeadLetter("counted", "1", "boom");
        DeadSelection selection = fixture.selectDeadLetters(DeadFilter.ALL);
        awaitNextMillisecond();
        fixture.deliverAndDeadLetter("later", "1", "boom");
        admin.purge(selection);
        assertThat(admin.dead(QUEUE, DeadFilter.ALL, null, 10).messages())
                .extracting(MessageSummary::id)
                .containsExactly("later");
    }

    @Test
    void replaySpreadsDueTimesEvenlyAcrossPartitionsAndSteps() {
        fixture.addDeadLetters("m", 600, "1", "boom");
        admin.replay(fixture.selectDeadLetters(DeadFilter.ALL), Duration.ofHours(10));
        List<MessageSummary> waitingMessages = readAllPages(cursor -> admin.waiting(QUEUE, cursor, 100));
        Instant firstDueAt = waitingMessages.get(0).dueAt();
        assertThat(waitingMessages)
                .extracting(MessageSummary::dueAt)
                .isEqualTo(IntStream.range(0, 600)
                        .mapToObj(i -> firstDueAt.plusSeconds(60L * i))
                        .toList());
    }

    @Test
    void bulkOperationResumesFromCursorAndCountsRetriedStepOnce() {
        try (FaultProxy proxy = FaultProxy.start(REDIS)) {
            fixture.addDeadLetters("m", 450, "1", "boom");
            DelayQueueAdmin proxiedAdmin = new StoreAdmin(new RedisStore(proxy.getClient(), fixture.settings).admin());
            proxiedAdmin.purge(proxiedAdmin.selectDead(QUEUE, DeadFilter.ofId("loads the script")));
            DeadSelection selection = proxiedAdmin.selectDead(QUEUE, DeadFilter.ALL);
            DroppedReply droppedReply = proxy.dropNextReply("replay");
            proxy.setDelay(Duration.ofMillis(60));

            SweepProgress firstProgress = proxiedAdmin.replayStep(selection, Duration.ZERO, null);
            assertThat(droppedReply.isDropped()).isTrue();
            assertThat(firstProgress.removed()).isBetween(1L, 449L);
            SweepProgress progress = firstProgress;
            while (progress.next() != null) {
                progress = admin.replayStep(selection, Duration.ZERO, progress.next());
            }
            assertThat(progress.removed()).isEqualTo(450);
            assertThat(fixture.getQueueOverview().counts())
                    .extracting("waiting", "dead")
                    .containsExactly(450L, 0L);
        }
    }

    @Test
    void adminWritesSucceedWhenRedisIsOutOfMemory() {
        fixture.addDeadLetters("m", 10, "1", "boom");
        fixture.applyCommand(PartitionClient.scheduleLater("a", "1"));
        REDIS.executeCommand("CONFIG", "SET", "maxmemory", "1");
        try {
            admin.pause(QUEUE);
            admin.resume(QUEUE);
            assertThat(admin.runNow(QUEUE, "a")).isEqualTo(Outcome.RESCHEDULED);
            assertThat(admin.cancel(QUEUE, "a")).isEqualTo(Outcome.CANCELLED);
            assertThat(admin.replay(fixture.selectDeadLetters(DeadFilter.ofId("m0")), Duration.ZERO)
                            .removed())
                    .isEqualTo(1);
            assertThat(admin.purge(fixture.selectDeadLetters(DeadFilter.ALL)).removed())
                    .isEqualTo(9);
        } finally {
            REDIS.executeCommand("CONFIG", "SET", "maxmemory", "0");
        }
    }

    @Test
    void consumerRemovesDeadLettersAfterRetention() {
        fixture.addDeadLetters("m", 900, "1", "boom");
        DelayQueueHandler<String> handler = new DelayQueueHandler<>() {
            @Override
            public String queueCode() {
                return QUEUE;
            }

            @Override
            public void execute(String payload, Delivery delivery) {}
        };
        try (DelayQueueEngine engine = DelayQueueEngine.builder(fixture.store)
                .defaults(QueueSettings.DEFAULTS.toBuilder()
                        .deadRetention(Duration.ofMillis(200))
                        .build())
                .handler(String.class, handler)
                .build()) {
            engine.start();
            await().atMost(Duration.ofSeconds(30))
                    .until(() -> fixture.getQueueOverview().counts().dead() == 0);
            assertThat(fixture.getQueueOverview().consumers()).hasSize(1);
        }
        assertThat(REDIS.executeCommand("KEYS", fixture.settings.keyPrefix() + ":*:dead*"))
                .isEqualTo(List.of());
    }

    private void awaitNextMillisecond() {
        PartitionClient partitionClient = fixture.partitionClients.get(0);
        long startMillis = partitionClient.currentTimeMillis();
        await().pollInterval(Duration.ofMillis(1)).until(() -> partitionClient.currentTimeMillis() > startMillis);
    }
}
