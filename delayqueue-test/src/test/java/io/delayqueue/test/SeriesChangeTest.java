package io.delayqueue.test;

import static java.time.ZoneOffset.UTC;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DeadFilter;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.Outcome;
import io.delayqueue.Repeat;
import java.time.Duration;
import java.time.Instant;
import java.time.Period;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.test.context.TestPropertySource;
import org.springframework.test.context.junit.jupiter.SpringJUnitConfig;

/** Tests on the virtual clock that a series repeats and loses no occurrence through a change of its rule or its end. */
@SpringJUnitConfig(SeriesChangeTest.JobHandler.class)
@AutoConfigureDelayQueueTester(startAt = "2027-01-31T00:00:00Z")
@TestPropertySource(properties = "delayqueue.defaults.retry-delays=10m")
class SeriesChangeTest {

    private static final Instant START = Instant.parse("2027-01-31T00:00:00Z");
    private static final Repeat DAILY = createEveryDays(1);

    @Autowired
    private DelayQueueService service;

    @Autowired
    private DelayQueueAdmin admin;

    @Autowired
    private DelayQueueTester tester;

    @Autowired
    private JobHandler handler;

    /** Records the month, day and hour of each delivery's {@code scheduledFor}. */
    static class JobHandler implements DelayQueueHandler<String> {
        final List<String> fireTimes = new ArrayList<>();
        Consumer<Delivery> action;

        @Override
        public String queueCode() {
            return "job";
        }

        @Override
        public void execute(String payload, Delivery delivery) {
            fireTimes.add(DateTimeFormatter.ofPattern("MM-dd HH").withZone(UTC).format(delivery.scheduledFor()));
            action.accept(delivery);
        }
    }

    @BeforeEach
    void resetHandler() {
        handler.fireTimes.clear();
        handler.action = delivery -> {};
    }

    @ParameterizedTest
    @EnumSource(Repeat.Missed.class)
    void addedEndRepeatsNoOccurrenceAndKeepsFireTimes(Repeat.Missed misfirePolicy) {
        Repeat monthly = Repeat.every(Period.ofMonths(1), UTC).missed(misfirePolicy);
        scheduleAt(monthly, START);
        advanceDays(100);

        scheduleAt(monthly.until(Instant.parse("2027-07-01T00:00:00Z")), START);

        assertThat(service.find("job", "id").orElseThrow().dueAt()).isEqualTo("2027-05-31T00:00:00Z");
        advanceDays(300);
        assertFireTimes("01-31 00", "02-28 00", "03-31 00", "04-30 00", "05-31 00", "06-30 00");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void changedIntervalCountsFromLastOccurrence(boolean hasExplicitStart) {
        for (int intervalDays : new int[] {30, 31, 30, 10, 10}) {
            DelayedMessage message = createMessage(createEveryDays(intervalDays));
            service.schedule("job", hasExplicitStart ? message.at(START) : message);
            advanceDays(1);
        }
        advanceDays(16);
        service.schedule("job", createMessage(createEveryDays(7)).at(START));
        advanceDays(7);
        service.schedule("job", createMessage(createEveryDays(7)).at(START));
        advanceDays(7);

        assertFireTimes("01-31 00", "02-10 00", "02-20 00", "02-27 00", "03-06 00");
    }

    @Test
    void changedCronStartsFromNow() {
        schedule(createNightly(2));
        tester.advance(Duration.ofHours(12));

        schedule(createNightly(5));
        advanceDays(1);

        assertFireTimes("01-31 02", "02-01 05");
    }

    @Test
    void changedCronKeepsOverdueOccurrence() {
        schedule(createNightly(2));
        admin.pause("job");
        tester.advance(Duration.ofHours(12));

        schedule(createNightly(5));
        admin.resume("job");
        advanceDays(1);

        assertFireTimes("01-31 02", "02-01 05");
    }

    @Test
    void finishedSeriesIsKeptUntil400DaysAfterLastCall() {
        schedule(DAILY.times(2));
        advanceDays(300);
        assertThat(schedule(DAILY.times(2))).isEqualTo(Outcome.KEPT);
        advanceDays(399);
        assertThat(service.schedule("job", createMessage(DAILY.times(2)).ifAbsent())
                        .outcome())
                .isEqualTo(Outcome.KEPT);
        advanceDays(401);

        assertFireTimes("01-31 00", "02-01 00");
        assertThat(schedule(DAILY.times(2))).isEqualTo(Outcome.CREATED);
    }

    @Test
    void finishedSeriesContinuesItsCountUnderChangedRule() {
        scheduleAt(DAILY.times(2), START);
        advanceDays(1);

        scheduleAt(DAILY.times(3), START);
        advanceDays(9);

        assertFireTimes("01-31 00", "02-01 00", "02-02 00");
    }

    @Test
    void finishedSeriesRestartsAtLaterStartOrAfterCancel() {
        scheduleAt(DAILY.times(1), START);
        advanceDays(1);
        scheduleAt(DAILY.times(1), START.plus(Duration.ofDays(2)));
        advanceDays(2);
        service.cancel("job", "id");
        schedule(DAILY.times(1));
        advanceDays(2);

        assertFireTimes("01-31 00", "02-02 00", "02-03 00");
    }

    @Test
    void ruleWithPastEndIsKeptOrEndsStoredSeries() {
        Repeat endedRule = createNightly(2).until(START.minusSeconds(1));
        assertThat(schedule(endedRule)).isEqualTo(Outcome.KEPT);
        schedule(createNightly(2));

        assertThat(schedule(endedRule)).isEqualTo(Outcome.REPLACED);
        advanceDays(2);

        assertFireTimes();
        assertThat(tester.queue("job")).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void occurrenceKeepsRetryAndDeadLetterThroughRuleChange(int changingAttempt) {
        failFirstOccurrence(changingAttempt, () -> schedule(createEveryDays(2)));
        schedule(DAILY);
        advanceDays(3);

        assertFireTimes("01-31 00", "01-31 00", "02-02 00");
        assertThat(admin.dead("job", DeadFilter.ALL, null, 9).messages()).hasSize(1);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void occurrenceKeepsRetryAndDeadLetterThroughReschedule(int changingAttempt) {
        failFirstOccurrence(changingAttempt, () -> service.reschedule("job", "id", START.plus(Duration.ofHours(30))));
        schedule(DAILY);
        advanceDays(2);

        assertFireTimes("01-31 00", "01-31 00", "02-01 06", "02-02 00");
        assertThat(admin.dead("job", DeadFilter.ALL, null, 9).messages()).hasSize(1);
    }

    @Test
    void waitingRetrySurvivesRuleChange() {
        failFirstOccurrence(0, () -> {});
        schedule(DAILY);
        tester.advance(Duration.ofMinutes(1));

        schedule(createNightly(5));
        tester.advance(Duration.ofMinutes(1));
        assertFireTimes("01-31 00");
        advanceDays(1);

        assertFireTimes("01-31 00", "01-31 00", "01-31 05");
    }

    @Test
    void rescheduleDuringLastOccurrenceAddsNone() {
        handler.action = delivery -> service.reschedule("job", "id", Duration.ofHours(1));
        schedule(DAILY.times(1));
        advanceDays(1);

        assertFireTimes("01-31 00");
        assertThat(schedule(DAILY.times(1))).isEqualTo(Outcome.KEPT);
    }

    private void failFirstOccurrence(int changingAttempt, Runnable change) {
        handler.action = delivery -> {
            if (delivery.scheduledFor().equals(START)) {
                if (delivery.attempt() == changingAttempt) {
                    change.run();
                }
                throw new IllegalStateException("attempt " + delivery.attempt());
            }
        };
    }

    private static Repeat createEveryDays(int dayCount) {
        return Repeat.every(Duration.ofDays(dayCount)).missed(Repeat.Missed.ALL);
    }

    private static Repeat createNightly(int hour) {
        return Repeat.cron("0 0 " + hour + " * * *", UTC).missed(Repeat.Missed.ALL);
    }

    private static DelayedMessage createMessage(Repeat rule) {
        return DelayedMessage.of("payload").id("id").repeat(rule);
    }

    private Outcome schedule(Repeat rule) {
        return service.schedule("job", createMessage(rule)).outcome();
    }

    private void scheduleAt(Repeat rule, Instant start) {
        service.schedule("job", createMessage(rule).at(start));
    }

    private void advanceDays(int dayCount) {
        tester.advance(Duration.ofDays(dayCount));
    }

    private void assertFireTimes(String... expectedFireTimes) {
        assertThat(handler.fireTimes).containsExactly(expectedFireTimes);
    }
}
