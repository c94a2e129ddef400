package io.delayqueue.test;

import static java.time.ZoneOffset.UTC;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import io.delayqueue.Repeat;
import io.delayqueue.test.RecurrenceAndExpiryTest.JobHandler;
import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.test.context.TestPropertySource;
import org.springframework.test.context.junit.jupiter.SpringJUnitConfig;

/** Tests extra runs and paused schedules on the virtual clock. */
@SpringJUnitConfig(JobHandler.class)
@AutoConfigureDelayQueueTester(startAt = "2027-10-30T22:00:00Z")
@TestPropertySource(properties = "delayqueue.defaults.retry-delays=10m,40m,40m")
class ScheduleAdminTest {

    private static final String QUEUE = "job";
    private static final String ID = "report";
    private static final Repeat NIGHTLY = Repeat.cron("0 30 2 * * *", UTC);

    @Autowired
    private DelayQueueService service;

    @Autowired
    private DelayQueueAdmin admin;

    @Autowired
    private DelayQueueTester tester;

    @Autowired
    private JobHandler handler;

    @BeforeEach
    void resetHandler() {
        handler.deliveries.clear();
        handler.action = delivery -> {};
    }

    @Test
    void threeExtraRunsUseUpNoNightAndNoCount() {
        service.schedule(QUEUE, createSeries(NIGHTLY.times(2)));
        for (int i = 0; i < 3; i++) {
            assertThat(admin.runNow(QUEUE, ID)).isEqualTo(Outcome.CREATED);
        }
        tester.advance(Duration.ofDays(5));
        assertThat(handler.deliveries).containsExactly("run 22:00", "run 22:00", "run 22:00", "run 02:30", "run 02:30");
    }

    @Test
    void extraRunHasItsOwnRetriesAndDeadLetterAndDoesNotExpire() {
        service.schedule(QUEUE, createSeries(NIGHTLY).expireAfter(Duration.ofMinutes(1)));
        handler.action = delivery -> {
            throw new IllegalStateException("boom");
        };
        admin.runNow(QUEUE, ID);
        assertThat(tester.advance(Duration.ofHours(2))).isEqualTo(4);
        assertThat(tester.dead(QUEUE)).hasSize(1);

        handler.deliveries.clear();
        handler.action = delivery -> {};
        tester.advance(Duration.ofHours(3));
        assertThat(handler.deliveries).containsExactly("run 02:30");
    }

    @Test
    void retryRunsNowForItsOwnFireTime() {
        service.schedule(QUEUE, createSeries(NIGHTLY));
        handler.action = delivery -> {
            if (delivery.attempt() == 1) {
                throw new IllegalStateException("boom");
            }
        };
        tester.advance(Duration.parse("PT4H31M"));
        assertThat(admin.runNow(QUEUE, ID)).isEqualTo(Outcome.RESCHEDULED);
        tester.runDue();
        assertThat(handler.deliveries).containsExactly("run 02:30", "run 02:30");
    }

    @ParameterizedTest
    @CsvSource({"ONCE, 1", "SKIP, 0", "ALL, 3"})
    void misfirePolicyAppliesToRunsMissedDuringPause(Repeat.Missed missed, int expectedRunCount) {
        service.schedule(QUEUE, createSeries(NIGHTLY.missed(missed)));
        admin.pauseSchedule(QUEUE, ID);
        assertThat(tester.advance(Duration.ofDays(3))).isZero();
        service.schedule(QUEUE, createSeries(NIGHTLY.missed(missed)));
        assertThat(tester.runDue()).isZero();

        admin.resumeSchedule(QUEUE, ID);
        tester.runDue();
        assertThat(handler.deliveries).hasSize(expectedRunCount);
        assertThat(tester.advance(Duration.ofDays(1))).isOne();
    }

    @Test
    void handlerCanPauseItsOwnSchedule() {
        service.schedule(QUEUE, createSeries(NIGHTLY));
        handler.action = delivery -> admin.pauseSchedule(QUEUE, ID);
        assertThat(tester.advance(Duration.ofDays(3))).isOne();
    }

    private static DelayedMessage createSeries(Repeat rule) {
        return DelayedMessage.of("run").id(ID).repeat(rule);
    }
}
