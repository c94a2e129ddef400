package io.delayqueue.test;

import static java.time.ZoneOffset.UTC;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.Outcome;
import io.delayqueue.PostponeException;
import io.delayqueue.Repeat;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalTime;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.test.context.TestPropertySource;
import org.springframework.test.context.junit.jupiter.SpringJUnitConfig;

/** Tests recurring messages, expiry and debounce on the virtual clock. */
@SpringJUnitConfig(RecurrenceAndExpiryTest.JobHandler.class)
@AutoConfigureDelayQueueTester(startAt = "2027-10-30T22:00:00Z")
@TestPropertySource(properties = "delayqueue.defaults.retry-delays=10m,40m,40m")
class RecurrenceAndExpiryTest {

    private static final ZoneId BERLIN = ZoneId.of("Europe/Berlin");
    private static final Repeat HOURLY = Repeat.every(Duration.ofHours(1));

    @Autowired
    private DelayQueueService service;

    @Autowired
    private DelayQueueTester tester;

    @Autowired
    private JobHandler handler;

    /** Records each delivery as its payload and its {@code scheduledFor} time in UTC. */
    static class JobHandler implements DelayQueueHandler<String> {
        final List<String> deliveries = new ArrayList<>();
        Consumer<Delivery> action;

        @Override
        public String queueCode() {
            return "job";
        }

        @Override
        public void execute(String payload, Delivery delivery) {
            deliveries.add(payload + " " + LocalTime.ofInstant(delivery.scheduledFor(), UTC));
            action.accept(delivery);
        }
    }

    @BeforeEach
    void resetHandler() {
        handler.deliveries.clear();
        handler.action = delivery -> {};
    }

    @Test
    void ownRetryDelaysApplyToEachOccurrenceUntilReplaced() {
        handler.action = delivery -> {
            throw new IllegalStateException("failed");
        };
        schedule(createMessage("a").repeat(HOURLY).retryDelays(Duration.ofMinutes(1)));
        tester.advance(Duration.ofMinutes(61));
        schedule(createMessage("b").repeat(HOURLY).retryDelays(List.of()));
        tester.advance(Duration.ofMinutes(90));

        assertThat(handler.deliveries).containsExactly("a 22:00", "a 22:00", "a 23:00", "a 23:00", "b 00:00");
        assertThat(tester.dead("job")).hasSize(3);
    }

    @Test
    void quartzRuleEndsWithItsLastYearAndIsThenKept() {
        DelayedMessage message = createMessage("a").id("a").repeat(Repeat.quartzCron("0 0 9 L-1W * ? 2027", UTC));
        service.schedule("job", message);
        tester.advance(Duration.ofDays(120));

        assertThat(service.schedule("job", message).outcome()).isEqualTo(Outcome.KEPT);
        assertThat(service.schedule("job", message.id("b")).outcome()).isEqualTo(Outcome.KEPT);
        assertThat(handler.deliveries).containsExactly("a 09:00", "a 09:00");
        assertThat(tester.queue("job")).isEmpty();
    }

    @Test
    void restartDuringDstOverlapAddsNoOccurrence() {
        Runnable startup = () -> {
            service.schedule("job", createMessage("daily").id("daily").repeat(Repeat.cron("0 5 2 * * *", BERLIN)));
            schedule(createMessage("quarter").repeat(Repeat.cron("0 */15 * * * *", BERLIN)));
        };
        startup.run();
        tester.advanceTo(Instant.parse("2027-10-31T01:01:00Z"));
        startup.run();
        tester.advanceTo(Instant.parse("2027-10-31T22:59:59Z"));

        assertThat(handler.deliveries)
                .filteredOn(delivery -> delivery.startsWith("daily"))
                .containsExactly("daily 00:05");
        assertThat(handler.deliveries).hasSize(101);
    }

    @Test
    void equalRuleKeepsFireTimeAndCountAndUpdatesPayload() {
        schedule(createMessage("old").repeat(HOURLY.times(3)));
        advanceMinutes(90);
        schedule(createMessage("new").repeat(HOURLY.times(3)));
        advanceMinutes(600);

        assertThat(handler.deliveries).containsExactly("old 22:00", "old 23:00", "new 00:00");
        assertThat(tester.queue("job")).isEmpty();
    }

    @Test
    void equalRuleRestartsOnlyWithDifferentStartTime() {
        Instant start = tester.now();
        schedule(createMessage("a").at(start).repeat(HOURLY));
        advanceMinutes(10);
        schedule(createMessage("b").at(start).repeat(HOURLY));
        advanceMinutes(60);
        schedule(createMessage("c").at(start.plusSeconds(5400)).repeat(HOURLY));
        advanceMinutes(90);

        assertThat(handler.deliveries).containsExactly("a 22:00", "b 23:00", "c 23:30", "c 00:30");
    }

    @Test
    void changedRuleFiresAtItsFirstFireTime() {
        schedule(createMessage("a").repeat(Repeat.cron("0 0 1 * * *", UTC)));
        tester.advanceTo(Instant.parse("2027-10-31T15:00:00Z"));
        schedule(createMessage("b").repeat(Repeat.cron("0 0 2 * * *", UTC)));
        advanceMinutes(24 * 60);

        assertThat(handler.deliveries).containsExactly("a 01:00", "b 02:00");
    }

    @Test
    void messageWithoutRuleEndsSeries() {
        schedule(createMessage("a").repeat(HOURLY));
        advanceMinutes(10);
        schedule(createMessage("last"));
        advanceMinutes(600);

        assertThat(handler.deliveries).containsExactly("a 22:00", "last 22:10");
    }

    @Test
    void misfirePolicyAllDeliversEachMissedOccurrenceInOrder() {
        schedule(createMessage("a").at(tester.now().minusSeconds(7200)).repeat(HOURLY.missed(Repeat.Missed.ALL)));
        tester.runDue();

        assertThat(handler.deliveries).containsExactly("a 20:00", "a 21:00", "a 22:00");
    }

    @Test
    void retriesKeepFireTimeAndStopAtNextOccurrence() {
        handler.action = RecurrenceAndExpiryTest::throwHandlerError;
        schedule(createMessage("a").at(tester.now().minusSeconds(7200)).repeat(HOURLY));
        advanceMinutes(60);

        assertThat(handler.deliveries).containsExactly("a 22:00", "a 22:00", "a 22:00", "a 23:00");
        assertThat(tester.dead("job")).isEmpty();
    }

    @Test
    void misfirePolicyAllExhaustsRetriesBeforeNextOccurrence() {
        handler.action = RecurrenceAndExpiryTest::throwHandlerError;
        schedule(createMessage("a").repeat(HOURLY.missed(Repeat.Missed.ALL)));
        advanceMinutes(90);

        assertThat(handler.deliveries).containsExactly("a 22:00", "a 22:00", "a 22:00", "a 22:00", "a 23:00");
        assertThat(tester.dead("job")).hasSize(1);
    }

    @Test
    void postponedOccurrenceIsNotMisfire() {
        handler.action = delivery -> {
            if (handler.deliveries.size() == 1) {
                throw new PostponeException(Duration.ofMinutes(5));
            }
        };
        schedule(createMessage("a").repeat(HOURLY.missed(Repeat.Missed.SKIP)));
        advanceMinutes(60);

        assertThat(handler.deliveries).containsExactly("a 22:00", "a 22:00", "a 23:00");
    }

    @Test
    void rescheduleMovesOneOccurrence() {
        schedule(createMessage("a").after(Duration.ofHours(1)).repeat(HOURLY.missed(Repeat.Missed.SKIP)));
        service.reschedule("job", "id", Duration.ofMinutes(80));
        advanceMinutes(180);

        assertThat(handler.deliveries).containsExactly("a 23:20", "a 00:00", "a 01:00");
    }

    @Test
    void handlerCanCancelCurrentSeries() {
        handler.action = delivery -> service.cancel("job", delivery.id());
        schedule(createMessage("a").repeat(HOURLY));

        assertThat(tester.advance(Duration.ofDays(1))).isOne();
    }

    @Test
    void expiryCoversRetriesAndAppliesToEachOccurrence() {
        handler.action = RecurrenceAndExpiryTest::throwHandlerError;
        schedule(createMessage("a")
                .repeat(Repeat.every(Duration.ofHours(2)).times(2))
                .expireAfter(Duration.ofMinutes(10)));
        advanceMinutes(600);

        assertThat(handler.deliveries).containsExactly("a 22:00", "a 22:00", "a 00:00", "a 00:00");
        assertThat(tester.queue("job")).isEmpty();
    }

    @Test
    void maxWaitResetsAfterEachClaim() {
        for (int revision = 0; revision < 9; revision++) {
            schedule(createMessage("v" + revision).after(Duration.ofMinutes(5)).maxWait(Duration.ofMinutes(10)));
            advanceMinutes(3);
        }
        advanceMinutes(60);

        assertThat(handler.deliveries).containsExactly("v3 22:10", "v7 22:22", "v8 22:29");
    }

    private static DelayedMessage createMessage(String payload) {
        return DelayedMessage.of(payload).id("id");
    }

    private static void throwHandlerError(Delivery delivery) {
        throw new IllegalStateException("attempt " + delivery.attempt());
    }

    private void schedule(DelayedMessage message) {
        service.schedule("job", message);
    }

    private void advanceMinutes(int minutes) {
        tester.advance(Duration.ofMinutes(minutes));
    }
}
