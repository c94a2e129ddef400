package io.delayqueue.test.memory;

import static io.delayqueue.internal.store.PartitionClient.IN_ONE_HOUR;
import static io.delayqueue.test.memory.TransferFixture.SOURCE_QUEUE;
import static io.delayqueue.test.memory.TransferFixture.TARGET_QUEUE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.QueueCounts;
import io.delayqueue.internal.recurrence.FixedRateTrigger;
import io.delayqueue.internal.recurrence.RecurrenceRule;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.store.WriteCommand.Kind;
import io.delayqueue.internal.store.WriteCommand.TransactionRef;
import io.delayqueue.test.memory.TransferFixture.StoreKind;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Verifies {@code pauseSchedule} and {@code resumeSchedule} in both stores. */
class PausedSeriesTest extends AbstractSeriesAdminTest {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    @ParameterizedTest
    @CsvSource({"REDIS,", "REDIS, g", "MEMORY,", "MEMORY, g"})
    void pausedSeriesIsListedButNeverOverdue(StoreKind storeKind, String group) {
        openStore(storeKind, REDIS);
        client.write(createSeries(RULE, FIRST_FIRE_TIME, group));
        client.write(PartitionClient.scheduleLater("later", ""));
        assertThat(admin.pauseSchedule(SOURCE_QUEUE, ID)).isEqualTo(Outcome.RESCHEDULED);
        assertThat(admin.pauseSchedule(SOURCE_QUEUE, ID)).isEqualTo(Outcome.KEPT);

        assertPaused();
        assertThat(admin.waiting(SOURCE_QUEUE, null, 10).messages())
                .extracting(MessageSummary::id)
                .containsExactly(ID, "later");
        assertThat(admin.schedules(SOURCE_QUEUE, null, 10).messages()).containsExactly(findSeries());
        assertThat(admin.read(SOURCE_QUEUE, ID, "timer").orElseThrow().summary())
                .isEqualTo(findSeries());

        assertThat(admin.resumeSchedule(SOURCE_QUEUE, ID)).isEqualTo(Outcome.RESCHEDULED);
        assertThat(admin.resumeSchedule(SOURCE_QUEUE, ID)).isEqualTo(Outcome.KEPT);
        assertThat(client.claimAll()).extracting(ClaimedMessage::dueMillis).containsExactly(1L);
    }

    static Stream<Arguments> listStoresAndDispositions() {
        return Stream.of(StoreKind.values())
                .flatMap(storeKind -> Stream.of(
                                Disposition.DONE, Disposition.RETRY, Disposition.DEAD, Disposition.REQUEUE)
                        .flatMap(disposition ->
                                Stream.of(null, "g").map(group -> Arguments.of(storeKind, disposition, group))));
    }

    @ParameterizedTest
    @MethodSource("listStoresAndDispositions")
    void pauseDuringAttemptAppliesWhenItEnds(StoreKind storeKind, Disposition disposition, String group) {
        openStore(storeKind, REDIS);
        client.write(createSeries(RULE, FIRST_FIRE_TIME, group));
        ClaimedMessage occurrence = client.claimOne();
        assertThat(admin.pauseSchedule(SOURCE_QUEUE, ID)).isEqualTo(Outcome.RUNNING);
        settleOccurrence(occurrence, disposition, DueTime.NOW);
        assertPaused();

        admin.resumeSchedule(SOURCE_QUEUE, ID);
        assertThat(client.claimAll()).hasSize(1);
    }

    @ParameterizedTest
    @CsvSource({"REDIS, DONE", "REDIS, RETRY", "MEMORY, DONE", "MEMORY, RETRY"})
    void pauseAppliesToSeriesThatWasRescheduledDuringAttempt(StoreKind storeKind, Disposition disposition) {
        openStore(storeKind, REDIS);
        client.write(createSeries(RULE, FIRST_FIRE_TIME, null));
        ClaimedMessage occurrence = client.claimOne();
        client.write(WriteCommand.reschedule(ID, DueTime.NOW));
        admin.pauseSchedule(SOURCE_QUEUE, ID);
        settleOccurrence(occurrence, disposition, DueTime.NOW);
        assertPaused();
    }

    @ParameterizedTest
    @EnumSource
    void pauseSurvivesExpiredLease(StoreKind storeKind) {
        openStore(storeKind, REDIS);
        client.write(createSeries(RULE, FIRST_FIRE_TIME, null));
        client.claim(1, Duration.ZERO);
        admin.pauseSchedule(SOURCE_QUEUE, ID);
        client.recoverExpired();
        assertPaused();
    }

    @ParameterizedTest
    @CsvSource({"REDIS, false", "REDIS, true", "MEMORY, false", "MEMORY, true"})
    void pauseSurvivesScheduleAndReschedule(StoreKind storeKind, boolean duringAttempt) {
        openStore(storeKind, REDIS);
        client.write(createSeries(RULE, FIRST_FIRE_TIME, null));
        List<ClaimedMessage> claims = duringAttempt ? client.claimAll() : List.of();
        admin.pauseSchedule(SOURCE_QUEUE, ID);
        RecurrenceRule changedRule = RecurrenceRule.of(new FixedRateTrigger(20));
        TransactionRef transaction = new TransactionRef("open", PartitionClient.LONG_DURATION);

        for (WriteCommand command : List.of(
                createSeries(RULE, FIRST_FIRE_TIME, null),
                WriteCommand.reschedule(ID, DueTime.NOW),
                createSeries(changedRule, FIRST_FIRE_TIME, null),
                createSeries(RULE, FIRST_FIRE_TIME, "g").withTransaction(transaction),
                new WriteCommand(Kind.RELEASE, ID, DueTime.NOW, null, null).withTransaction(transaction))) {
            client.write(command);
            assertPaused();
        }
        claims.forEach(claim -> settleOccurrence(claim, Disposition.DONE, DueTime.NOW));
        assertPaused();
    }

    @ParameterizedTest
    @EnumSource
    void pauseEndsWithItsSeries(StoreKind storeKind) {
        openStore(storeKind, REDIS);
        client.write(createSeries(RULE, FIRST_FIRE_TIME, "g"));
        admin.pauseSchedule(SOURCE_QUEUE, ID);
        assertThat(admin.cancel(SOURCE_QUEUE, ID)).isEqualTo(Outcome.CANCELLED);
        client.write(createSeries(RULE, FIRST_FIRE_TIME, null));
        assertThat(admin.pauseSchedule(SOURCE_QUEUE, ID)).isEqualTo(Outcome.RESCHEDULED);

        client.write(PartitionClient.scheduleNow(ID, "once"));
        assertThat(client.claimAll()).hasSize(1);
    }

    @ParameterizedTest
    @EnumSource
    void pausedRetryDoesNotBlockItsGroupOrExtraRun(StoreKind storeKind) {
        openStore(storeKind, REDIS);
        client.write(createSeries(RULE, FIRST_FIRE_TIME, "g"));
        settleOccurrence(client.claimOne(), Disposition.RETRY, IN_ONE_HOUR);
        client.write(TransferFixture.createGroupedSchedule("next"));
        assertThat(admin.blockedGroups(SOURCE_QUEUE, 1)).hasSize(1);

        admin.pauseSchedule(SOURCE_QUEUE, ID);
        assertThat(admin.runNow(SOURCE_QUEUE, ID)).isEqualTo(Outcome.CREATED);
        assertThat(admin.blockedGroups(SOURCE_QUEUE, 1)).isEmpty();
        assertThat(TransferFixture.drainQueue(client, Disposition.DONE)).containsExactly("next", ID);
        assertPaused();
        assertThat(admin.read(SOURCE_QUEUE, ID, "timer").orElseThrow().error()).contains("boom");
    }

    @ParameterizedTest
    @EnumSource
    void cancelGroupCancelsPausedSeries(StoreKind storeKind) {
        openStore(storeKind, REDIS);
        client.write(createSeries(RULE, FIRST_FIRE_TIME, "g"));
        admin.pauseSchedule(SOURCE_QUEUE, ID);
        admin.cancelGroup(SOURCE_QUEUE, "g");
        assertThat(admin.find(SOURCE_QUEUE, ID)).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"REDIS,", "REDIS, g", "MEMORY,", "MEMORY, g"})
    void pauseSurvivesMove(StoreKind storeKind, String group) {
        openStore(storeKind, REDIS);
        client.write(createSeries(RULE, FIRST_FIRE_TIME, group));
        admin.pauseSchedule(SOURCE_QUEUE, ID);
        admin.move(SOURCE_QUEUE, TARGET_QUEUE);
        assertThat(fixture.target.claimAll()).isEmpty();
        if (storeKind == StoreKind.REDIS) {
            assertThat(List.of(readFormat(REDIS, SOURCE_QUEUE), readFormat(REDIS, TARGET_QUEUE)))
                    .containsOnly("3");
        }

        assertThat(admin.resumeSchedule(TARGET_QUEUE, ID)).isEqualTo(Outcome.RESCHEDULED);
        assertThat(fixture.target.claimAll()).extracting(ClaimedMessage::group).containsExactly(group);
    }

    @ParameterizedTest
    @EnumSource
    void messageThatIsNotSeriesIsRejected(StoreKind storeKind) {
        openStore(storeKind, REDIS);
        assertThat(admin.pauseSchedule(SOURCE_QUEUE, ID)).isEqualTo(Outcome.NOT_FOUND);
        client.write(PartitionClient.scheduleNow("once", ""));
        client.write(createSeries(RULE, IN_ONE_HOUR, null));
        admin.runNow(SOURCE_QUEUE, ID);

        for (String id : List.of("once", admin.find(SOURCE_QUEUE, ID).get(1).id())) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> admin.pauseSchedule(SOURCE_QUEUE, id))
                    .withMessageContainingAll(id, SOURCE_QUEUE, "is not a series");
        }
        assertThatIllegalArgumentException().isThrownBy(() -> admin.resumeSchedule(SOURCE_QUEUE, "once"));
    }

    private void assertPaused() {
        assertThat(findSeries().schedule().paused()).isTrue();
        assertThat(client.claimAll()).isEmpty();
        assertThat(client.countMessages())
                .extracting(QueueCounts::overdue, QueueCounts::lag)
                .containsExactly(0L, Duration.ZERO);
    }
}
