package io.delayqueue.admin;

import static io.delayqueue.admin.AdminFixture.QUEUE;
import static io.delayqueue.admin.AdminFixture.readAllPages;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.MessageDetails;
import io.delayqueue.MessagePage;
import io.delayqueue.MessageSummary;
import io.delayqueue.MessageSummary.Note;
import io.delayqueue.MessageSummary.State;
import io.delayqueue.Outcome;
import io.delayqueue.Overview;
import io.delayqueue.UnknownQueueException;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.MessageBody;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class InspectionTest {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    final AdminFixture fixture = new AdminFixture(REDIS.getClient(), 3);
    final DelayQueueAdmin admin = fixture.admin;

    @Test
    void overviewSumsPartitionsAndFlagsQueueWithoutConsumer() {
        fixture.deliverAndDeadLetter("dead", "1", "boom");
        fixture.applyCommand(PartitionClient.scheduleNow("done", "1"));
        fixture.getPartitionClient("done")
                .settle(fixture.getPartitionClient("done").claimOne(), Disposition.DONE);
        fixture.applyCommand(PartitionClient.scheduleLater("later", "1"));
        assertThat(fixture.getQueueOverview().unattended()).isFalse();
        fixture.applyCommand(PartitionClient.scheduleNow("due", "1"));

        Overview.Queue queue = fixture.getQueueOverview();
        assertThat(queue.counts()).extracting("waiting", "overdue", "dead").containsExactly(2L, 1L, 1L);
        assertThat(queue)
                .extracting("code", "partitions", "doneTotal", "failedTotal", "deadTotal", "unattended", "problem")
                .containsExactly(QUEUE, 3, 1L, 1L, 1L, true, null);

        fixture.partitionClients.forEach(PartitionClient::recoverExpired);
        assertThat(fixture.getQueueOverview().consumers()).containsExactly("test");
        assertThat(fixture.getQueueOverview().unattended()).isFalse();
    }

    @Test
    void unknownQueueCodeIsRejectedAndNotCreated() {
        Object keyCount = REDIS.executeCommand("DBSIZE");
        assertThatThrownBy(() -> admin.waiting("ordres", null, 10))
                .isInstanceOf(UnknownQueueException.class)
                .hasMessageContaining("'ordres'");
        assertThatThrownBy(() -> admin.pause("ordres")).isInstanceOf(UnknownQueueException.class);
        assertThat(REDIS.executeCommand("DBSIZE")).isEqualTo(keyCount);
        assertThat(admin.overview().queues()).extracting(Overview.Queue::code).containsExactly(QUEUE);
    }

    @Test
    void findReturnsMessagesOfIdInEveryState() {
        String id = "订单/42 <b>";
        fixture.deliverAndDeadLetter(id + "0", "other", "other");
        fixture.deliverAndDeadLetter(id, "first", "java.io.IOException: refused\n\tat Partner.call");
        fixture.applyCommand(PartitionClient.scheduleNow(id, "second"));
        fixture.getPartitionClient(id).claimOne();
        fixture.applyCommand(WriteCommand.schedule(
                id, PartitionClient.IN_ONE_HOUR, new MessageBody(Map.of("tenant", "a"), "third".getBytes(UTF_8))));
        fixture.applyCommand(WriteCommand.cancel(id)
                .withTransaction(new WriteCommand.TransactionRef("tx", PartitionClient.LONG_DURATION)));

        List<MessageSummary> summaries = admin.find(id).messages();
        assertThat(summaries)
                .extracting("id", "state", "note", "attempts", "error")
                .containsExactly(
                        tuple(id, State.RUNNING, Note.REPLACED, 0, null),
                        tuple(id, State.WAITING, Note.AFTER_RUN, 0, null),
                        tuple(id, State.HELD, Note.CANCELS, 0, null),
                        tuple(id, State.DEAD, null, 1, "java.io.IOException: refused"));
        List<MessageDetails> details = summaries.stream()
                .map(summary -> admin.read(QUEUE, id, summary.ref()).orElseThrow())
                .toList();
        assertThat(details).extracting(MessageDetails::summary).isEqualTo(summaries);
        assertThat(details)
                .extracting(detail -> new String(detail.payload(), UTF_8))
                .containsExactly("second", "third", "", "first");
        assertThat(details.get(1).headers()).isEqualTo(Map.of("tenant", "a"));
        assertThat(details.get(3).error()).endsWith("\tat Partner.call");
        assertThat(admin.read(QUEUE, "unknown", "timer")).isEmpty();
    }

    @Test
    void cursorStaysValidForEqualDueTimesAfterLastMessageIsRemoved() {
        DueTime dueTime = DueTime.atOrNow(Instant.now().plusSeconds(3600));
        List<String> ids = IntStream.range(0, 60)
                .mapToObj(i -> "aBé".charAt(i % 3) + "-" + i)
                .sorted()
                .toList();
        ids.forEach(id -> fixture.applyCommand(WriteCommand.schedule(id, dueTime, PartitionClient.createBody("1"))));

        List<MessageSummary> summaries = readAllPages(cursor -> {
            MessagePage page = admin.waiting(QUEUE, cursor, 7);
            admin.cancel(QUEUE, page.messages().get(page.messages().size() - 1).id());
            return page;
        });
        assertThat(summaries).extracting(MessageSummary::id).isEqualTo(ids);
        assertThat(fixture.getQueueOverview().counts().waiting()).isEqualTo(51);
    }

    @Test
    void listsUnsettledMessagesOfEveryLease() {
        IntStream.range(0, 40).forEach(i -> fixture.applyCommand(PartitionClient.scheduleNow("m" + i, "1")));
        List<String> runningIds = new ArrayList<>();
        for (PartitionClient partitionClient : fixture.partitionClients) {
            List<ClaimedMessage> firstClaims = partitionClient.claim(4, PartitionClient.LONG_DURATION);
            partitionClient.settle(firstClaims.get(0), Disposition.DONE);
            Stream.concat(firstClaims.stream().skip(1), partitionClient.claimAll().stream())
                    .forEach(claim -> runningIds.add(claim.id()));
        }
        assertThat(readAllPages(cursor -> admin.running(QUEUE, cursor, 3)))
                .extracting(MessageSummary::id)
                .containsExactlyInAnyOrderElementsOf(runningIds);
    }

    @Test
    void listsLargeMessagesWithoutReadingFullRecords() {
        fixture.applyCommand(PartitionClient.scheduleLater("large", "x".repeat(2 << 20)));
        MessageSummary summary = admin.waiting(QUEUE, null, 10).messages().get(0);
        assertThat(summary.attempts()).isNull();
        assertThat(admin.read(QUEUE, "large", summary.ref()).orElseThrow().payload())
                .hasSize(2 << 20);
    }

    @Test
    void forecastsEachInterval() {
        for (int minutes : new int[] {0, 30, 40, 150, 600}) {
            fixture.applyCommand(WriteCommand.schedule(
                    "m" + minutes, DueTime.after(Duration.ofMinutes(minutes)), PartitionClient.createBody("1")));
        }
        assertThat(List.of(admin.forecast(QUEUE, Duration.ofHours(1), 3), admin.forecast(Duration.ofHours(1), 3)))
                .extracting("overdue", "counts", "later")
                .containsOnly(tuple(1L, List.of(2L, 0L, 1L), 1L));
    }

    @Test
    void forecastsUpToExplicitIntervalEnds() {
        Instant midnight = Instant.parse("2090-01-01T00:00:00Z");
        fixture.applyCommand(
                WriteCommand.schedule("a", DueTime.atOrNow(midnight.minusMillis(1)), PartitionClient.createBody("1")));
        fixture.applyCommand(WriteCommand.schedule("b", DueTime.atOrNow(midnight), PartitionClient.createBody("1")));
        assertThat(admin.forecast(List.of(Instant.EPOCH, midnight)))
                .extracting("counts", "later")
                .containsExactly(List.of(0L, 1L), 1L);
        assertThatThrownBy(() -> admin.forecast(List.of(midnight, Instant.EPOCH)))
                .hasMessageContaining("in order");
    }

    @Test
    void listsWaitingMessagesByIdPrefix() {
        fixture.partitionClients.forEach(partitionClient -> IntStream.range(0, 5)
                .forEach(chunk -> partitionClient.writeAll(IntStream.range(0, 250)
                        .mapToObj(i -> WriteCommand.schedule(
                                "other-" + chunk + "-" + i,
                                DueTime.atEvenIfPast(1000),
                                PartitionClient.createBody("1")))
                        .toList())));
        Stream.of("*é-1", "*é-2", "*é-3", "xé-4", "a*é-")
                .forEach(id -> fixture.applyCommand(PartitionClient.scheduleLater(id, "1")));
        assertThat(readAllPages(cursor -> admin.waiting(QUEUE, "*é-", cursor, 2)))
                .extracting(MessageSummary::id)
                .containsExactly("*é-1", "*é-2", "*é-3");
    }

    @Test
    void queueWithoutConsumerDoesNotAdvanceHistoryStart() {
        fixture.applyCommand(PartitionClient.scheduleLater("a", "1"));
        Instant createdAt = admin.overview().at();
        await().until(() -> admin.overview().at().isAfter(createdAt));
        assertThat(admin.find("a").history().since()).isBeforeOrEqualTo(createdAt);
    }

    @Test
    void runNowKeepsAttemptCountAndDoesNotDuplicateDelivery() {
        PartitionClient partitionClient = fixture.getPartitionClient("a");
        fixture.applyCommand(PartitionClient.scheduleNow("a", "1"));
        partitionClient.settle(PartitionClient.createSettlement(
                partitionClient.claimOne(), Disposition.RETRY, PartitionClient.IN_ONE_HOUR, "boom"));
        assertThat(admin.find(QUEUE, "a")).extracting("attempts", "error").containsExactly(tuple(1, "boom"));

        assertThat(admin.runNow(QUEUE, "a")).isEqualTo(Outcome.RESCHEDULED);
        ClaimedMessage claim = partitionClient.claimOne();
        assertThat(claim.attemptHistory().attemptCount()).isEqualTo(1);
        assertThat(admin.runNow(QUEUE, "a")).isEqualTo(Outcome.RUNNING);
        partitionClient.settle(claim, Disposition.DONE);
        assertThat(admin.runNow(QUEUE, "a")).isEqualTo(Outcome.NOT_FOUND);
    }

    @Test
    void runNowKeepsDueTimeOfOverdueMessage() {
        fixture.applyCommand(WriteCommand.schedule("a", DueTime.atEvenIfPast(1000), PartitionClient.createBody("1")));
        admin.runNow(QUEUE, "a");
        assertThat(admin.find(QUEUE, "a").get(0).dueAt()).isEqualTo(Instant.ofEpochMilli(1000));
    }

    @Test
    void pauseStopsClaimsOnEveryPartition() {
        admin.pause(QUEUE);
        IntStream.range(0, 20).forEach(i -> fixture.applyCommand(PartitionClient.scheduleNow("m" + i, "1")));
        assertThat(fixture.partitionClients).flatMap(PartitionClient::claimAll).isEmpty();
        assertThat(fixture.getQueueOverview().counts().paused()).isTrue();
        admin.resume(QUEUE);
        assertThat(fixture.partitionClients).flatMap(PartitionClient::claimAll).hasSize(20);
    }

    @Test
    void validationErrorStatesAllowedRange() {
        assertThatThrownBy(() -> admin.waiting(QUEUE, null, 101)).hasMessageContaining("1 to 100");
        assertThatThrownBy(() -> admin.waiting(QUEUE, "12-xyz", 1)).hasMessageContaining("cursor");
        assertThatThrownBy(() -> admin.forecast(Duration.ZERO, 1)).hasMessageContaining("1 second");
        assertThatThrownBy(() -> admin.find("")).hasMessageContaining("1 to 256");
        assertThatThrownBy(() -> AdminFixture.createErrorTextFilter("")).hasMessageContaining("1 to 200");
    }
}
