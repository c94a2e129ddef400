package io.delayqueue.test.memory;

import static io.delayqueue.internal.store.PartitionClient.IN_ONE_HOUR;
import static io.delayqueue.test.memory.TransferFixture.SOURCE_QUEUE;
import static io.delayqueue.test.memory.TransferFixture.TARGET_QUEUE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.delayqueue.DeadFilter;
import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.QueueCounts;
import io.delayqueue.internal.recurrence.RecurrenceRule;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.Settlement.SettlementResult;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.store.WriteCommand.Kind;
import io.delayqueue.internal.store.WriteCommand.TransactionRef;
import io.delayqueue.test.memory.TransferFixture.StoreKind;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Verifies {@code runNow} on a series, and the limit on a series' dead letters, in both stores. */
class ExtraRunTest extends AbstractSeriesAdminTest {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    @ParameterizedTest
    @CsvSource({"REDIS,", "REDIS, g", "MEMORY,", "MEMORY, g"})
    void extraRunsStartOneAtATimeAndLeaveSeriesUnchanged(StoreKind storeKind, String group) {
        openStore(storeKind, REDIS);
        client.write(createSeries(RULE, IN_ONE_HOUR, group));
        MessageSummary series = findSeries();
        for (int i = 0; i < 3; i++) {
            assertThat(admin.runNow(SOURCE_QUEUE, ID)).isEqualTo(Outcome.CREATED);
        }
        for (int i = 0; i < 3; i++) {
            List<ClaimedMessage> claims = client.claimAll();
            assertThat(claims)
                    .extracting(ClaimedMessage::id, ClaimedMessage::group)
                    .containsExactly(tuple(ID, group));
            assertThat(client.claimAll()).isEmpty();
            client.settle(claims.get(0), Disposition.DONE);
        }
        assertThat(admin.find(SOURCE_QUEUE, ID)).containsExactly(series);
    }

    @ParameterizedTest
    @EnumSource
    void extraRunAndOccurrenceWaitForEachOther(StoreKind storeKind) {
        openStore(storeKind, REDIS);
        client.write(createSeries(RULE, FIRST_FIRE_TIME, null));
        ClaimedMessage occurrence = client.claimOne();
        assertThat(admin.runNow(SOURCE_QUEUE, ID)).isEqualTo(Outcome.CREATED);
        assertThat(client.claimAll()).isEmpty();
        settleOccurrence(occurrence, Disposition.RETRY, IN_ONE_HOUR);

        ClaimedMessage extraRun = client.claimOne();
        assertThat(admin.runNow(SOURCE_QUEUE, ID)).isEqualTo(Outcome.RESCHEDULED);
        assertThat(client.claimAll()).isEmpty();
        client.settle(extraRun, Disposition.DONE);
        assertThat(client.claimAll())
                .extracting(ClaimedMessage::scheduledForMillis)
                .containsExactly(1L);
    }

    @ParameterizedTest
    @CsvSource({
        "REDIS, RETRY, true",
        "REDIS, POSTPONE, true",
        "REDIS, RETRY, false",
        "MEMORY, RETRY, true",
        "MEMORY, POSTPONE, true",
        "MEMORY, RETRY, false"
    })
    void retryBecomesDueAndKeepsScheduledTime(StoreKind storeKind, Disposition disposition, boolean isSeries) {
        openStore(storeKind, REDIS);
        client.write(
                isSeries
                        ? createSeries(RULE, FIRST_FIRE_TIME, null)
                        : WriteCommand.schedule(ID, FIRST_FIRE_TIME, PartitionClient.createBody("")));
        client.settle(PartitionClient.createSettlement(client.claimOne(), disposition, IN_ONE_HOUR, "boom"));

        assertThat(admin.runNow(SOURCE_QUEUE, ID)).isEqualTo(Outcome.RESCHEDULED);
        assertThat(client.countMessages().waiting()).isOne();
        assertThat(client.claimOne().scheduledForMillis()).isOne();
    }

    @ParameterizedTest
    @EnumSource
    void extraRunIsCancelledByItsOwnIdOrWithItsSeries(StoreKind storeKind) {
        openStore(storeKind, REDIS);
        client.write(createSeries(RULE, IN_ONE_HOUR, null));
        for (int i = 0; i < 3; i++) {
            admin.runNow(SOURCE_QUEUE, ID);
        }
        MessageSummary lastExtraRun = admin.find(SOURCE_QUEUE, ID).get(3);
        assertThat(lastExtraRun.note()).isEqualTo(MessageSummary.Note.EXTRA_RUN);
        assertThat(admin.read(SOURCE_QUEUE, lastExtraRun.id(), lastExtraRun.ref()))
                .isPresent();
        assertThat(admin.cancel(SOURCE_QUEUE, lastExtraRun.id())).isEqualTo(Outcome.CANCELLED);
        assertThat(client.countMessages().waiting()).isEqualTo(3);

        ClaimedMessage extraRun = client.claimOne();
        assertThat(admin.cancel(SOURCE_QUEUE, ID)).isEqualTo(Outcome.RUNNING);
        assertThat(client.settle(extraRun, Disposition.RETRY)).isEqualTo(SettlementResult.SUPERSEDED);
        assertThat(admin.find(SOURCE_QUEUE, ID)).isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void heldCancelOfSeriesBlocksExtraRun(StoreKind storeKind) {
        openStore(storeKind, REDIS);
        TransactionRef transaction = new TransactionRef("open", PartitionClient.LONG_DURATION);
        client.write(createSeries(RULE, IN_ONE_HOUR, null));
        client.write(WriteCommand.cancel(ID).withTransaction(transaction));
        admin.runNow(SOURCE_QUEUE, ID);
        assertThat(client.claimAll()).isEmpty();

        client.write(new WriteCommand(Kind.RELEASE, ID, DueTime.NOW, null, null).withTransaction(transaction));
        assertThat(admin.find(SOURCE_QUEUE, ID)).isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void heldSeriesKeepsItsFirstFireTime(StoreKind storeKind) {
        openStore(storeKind, REDIS);
        TransactionRef transaction = new TransactionRef("open", PartitionClient.LONG_DURATION);
        client.write(createSeries(RULE, IN_ONE_HOUR, null).withTransaction(transaction));
        assertThat(admin.runNow(SOURCE_QUEUE, ID)).isEqualTo(Outcome.NOT_FOUND);

        client.write(new WriteCommand(Kind.RELEASE, ID, DueTime.NOW, null, null).withTransaction(transaction));
        assertThat(client.countMessages())
                .extracting(QueueCounts::waiting, QueueCounts::overdue)
                .containsExactly(1L, 0L);
    }

    @ParameterizedTest
    @EnumSource
    void extraRunSurvivesMoveAndExpiredLease(StoreKind storeKind) {
        openStore(storeKind, REDIS);
        client.write(createSeries(RULE, IN_ONE_HOUR, null));
        admin.runNow(SOURCE_QUEUE, ID);
        admin.move(SOURCE_QUEUE, TARGET_QUEUE);
        assertThat(fixture.target.claim(1, Duration.ZERO)).hasSize(1);
        fixture.target.recoverExpired();

        assertThat(admin.find(TARGET_QUEUE, ID))
                .extracting(MessageSummary::note, MessageSummary::attempts)
                .containsExactly(tuple(null, 0), tuple(MessageSummary.Note.EXTRA_RUN, 1));
    }

    @Test
    void extraRunRequiresFormat3InEachQueueThatStoresIt() {
        openStore(StoreKind.REDIS, REDIS);
        client.write(createSeries(RULE, IN_ONE_HOUR, null));
        assertThat(readFormat(REDIS, SOURCE_QUEUE)).isEqualTo("2");
        admin.runNow(SOURCE_QUEUE, ID);
        admin.move(SOURCE_QUEUE, TARGET_QUEUE);
        assertThat(List.of(readFormat(REDIS, SOURCE_QUEUE), readFormat(REDIS, TARGET_QUEUE)))
                .containsOnly("3");
    }

    @ParameterizedTest
    @CsvSource({"REDIS, ONCE, 100", "REDIS, SKIP, 100", "REDIS, ALL, 103", "MEMORY, ONCE, 100", "MEMORY, ALL, 103"})
    void failingSeriesKeepsItsNewestDeadLetters(
            StoreKind storeKind, RecurrenceRule.MisfirePolicy misfirePolicy, int expectedCount) {
        openStore(storeKind, REDIS);
        client.write(PartitionClient.scheduleNow(ID + "-other", ""));
        client.settle(client.claimOne(), Disposition.DEAD);
        client.write(createSeries(RULE.withMisfirePolicy(misfirePolicy), FIRST_FIRE_TIME, null));
        for (int i = 0; i < 103; i++) {
            settleOccurrence(client.claimOne(), Disposition.DEAD, DueTime.NOW);
        }
        assertThat(client.countMessages().dead()).isEqualTo(expectedCount + 1L);

        admin.cancel(SOURCE_QUEUE, ID);
        fixture.advanceTime(1);
        fixture.replayDeadLetters(DeadFilter.ofId(ID), Duration.ZERO);
        assertThat(client.claimOne().scheduledForMillis()).isEqualTo(1 + 10L * (103 - expectedCount));
    }
}
