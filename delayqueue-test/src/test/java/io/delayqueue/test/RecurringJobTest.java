package io.delayqueue.test;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.Delivery;
import io.delayqueue.RetryAfterException;
import io.delayqueue.spring.Recurring;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.test.context.junit.jupiter.SpringJUnitConfig;

/** Tests {@code @Recurring} methods on the virtual clock. */
@SpringJUnitConfig(RecurringJobTest.Jobs.class)
@AutoConfigureDelayQueueTester(startAt = "2030-03-01T09:00:00Z")
class RecurringJobTest {

    static class Jobs {
        final List<Instant> attemptTimes = new ArrayList<>();

        @Recurring(name = "poll", fixedDelay = "#{5 * 2}m", initialDelay = "1m")
        void pollInbox(Delivery delivery) {
            attemptTimes.add(delivery.dueAt());
            if (attemptTimes.size() == 1) {
                throw new RetryAfterException(Duration.ofMinutes(3));
            }
        }

        @Recurring(name = "suspended", fixedDelay = Recurring.OFF)
        void runSuspendedJob() {}
    }

    @Test
    void firstRunFollowsInitialDelayAndNextRunFollowsEndOfRetry(
            @Autowired DelayQueueTester tester, @Autowired Jobs jobs) {
        tester.advance(Duration.ofMinutes(20));

        assertThat(jobs.attemptTimes)
                .map(Instant::toString)
                .containsExactly("2030-03-01T09:01:00Z", "2030-03-01T09:04:00Z", "2030-03-01T09:14:00Z");
        assertThat(tester.queue("suspended")).isEmpty();
    }
}
