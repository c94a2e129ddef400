package io.delayqueue.test;

import static java.time.ZoneOffset.UTC;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.PostponeException;
import io.delayqueue.Repeat;
import java.time.Duration;
import java.time.LocalTime;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.test.context.TestPropertySource;
import org.springframework.test.context.junit.jupiter.SpringJUnitConfig;

/** Tests {@link Repeat#fixedDelay} on the virtual clock. */
@SpringJUnitConfig(FixedDelayTest.JobHandler.class)
@AutoConfigureDelayQueueTester(startAt = "2027-03-01T00:00:00Z")
@TestPropertySource(properties = "delayqueue.defaults.retry-delays=3m,15m")
class FixedDelayTest {

    private static final Repeat RULE = Repeat.fixedDelay(Duration.ofMinutes(10));

    @Autowired
    private DelayQueueService service;

    @Autowired
    private DelayQueueAdmin admin;

    @Autowired
    private DelayQueueTester tester;

    @Autowired
    private JobHandler handler;

    private final List<String> startTimes = new ArrayList<>();
    private Consumer<Delivery> action = delivery -> {};

    static class JobHandler implements DelayQueueHandler<String> {
        Consumer<Delivery> callback;

        @Override
        public String queueCode() {
            return "job";
        }

        @Override
        public void execute(String payload, Delivery delivery) {
            callback.accept(delivery);
        }
    }

    @BeforeEach
    void recordStartTimes() {
        handler.callback = delivery -> {
            startTimes.add(LocalTime.ofInstant(tester.now(), UTC).toString());
            action.accept(delivery);
        };
    }

    @Test
    void delayCountsFromEndOfOccurrence() {
        action = delivery -> {
            if (startTimes.size() == 1) {
                throw new PostponeException(Duration.ofMinutes(25));
            }
        };
        scheduleSeries(RULE.times(3));
        tester.advance(Duration.ofHours(2));

        assertThat(startTimes).containsExactly("00:00", "00:25", "00:35", "00:45");
    }

    @ParameterizedTest
    @CsvSource({"ONCE, 00:00 00:03 00:13 00:16 00:26 00:29, 0", "ALL, 00:00 00:03 00:18 00:28, 1"})
    void retryThatExceedsDelayIsSkippedUnlessPolicyIsAll(Repeat.Missed missed, String expectedTimes, int deadCount) {
        action = delivery -> {
            throw new IllegalStateException("failed");
        };
        scheduleSeries(RULE.missed(missed));
        tester.advance(Duration.ofMinutes(30));

        assertThat(startTimes).containsExactly(expectedTimes.split(" "));
        assertThat(tester.dead("job")).hasSize(deadCount);
    }

    @ParameterizedTest
    @CsvSource({"ONCE, 00:00 01:05 01:15", "ALL, 00:00 01:05 01:15", "SKIP, 00:00 01:15"})
    void pauseDelaysOneOccurrence(Repeat.Missed missed, String expectedTimes) {
        scheduleSeries(RULE.missed(missed));
        tester.runDue();
        admin.pause("job");
        tester.advance(Duration.ofMinutes(65));
        admin.resume("job");
        tester.advance(Duration.ofMinutes(15));

        assertThat(startTimes).containsExactly(expectedTimes.split(" "));
    }

    @Test
    void extraRunDoesNotRestartDelayAndPausedScheduleHasOneLateRun() {
        scheduleSeries(RULE);
        tester.advance(Duration.ofMinutes(4));
        admin.runNow("job", "series");
        tester.advance(Duration.ofMinutes(7));
        admin.pauseSchedule("job", "series");
        tester.advance(Duration.ofMinutes(54));
        admin.resumeSchedule("job", "series");
        tester.advance(Duration.ofMinutes(15));

        assertThat(startTimes).containsExactly("00:00", "00:04", "00:10", "01:05", "01:15");
    }

    @Test
    void equalRuleKeepsNextFireTimeAndUntilEndsSeries() {
        Repeat rule = RULE.until(tester.now().plus(Duration.ofMinutes(20)));
        scheduleSeries(rule);
        tester.advance(Duration.ofMinutes(4));
        scheduleSeries(rule);
        tester.advance(Duration.ofHours(1));

        assertThat(startTimes).containsExactly("00:00", "00:10", "00:20");
        assertThat(tester.queue("job")).isEmpty();
    }

    private void scheduleSeries(Repeat rule) {
        service.schedule("job", DelayedMessage.of("payload").id("series").repeat(rule));
    }
}
