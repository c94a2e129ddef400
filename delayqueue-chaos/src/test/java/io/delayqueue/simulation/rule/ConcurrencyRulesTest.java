package io.delayqueue.simulation.rule;

import static io.delayqueue.simulation.rule.LogBuilder.createMessage;
import static io.delayqueue.simulation.spec.HandlerResult.GIVE_UP;
import static io.delayqueue.simulation.spec.HandlerResult.POSTPONE;

import io.delayqueue.GroupOrder;
import io.delayqueue.Outcome;
import io.delayqueue.QueueSettings;
import io.delayqueue.RateLimit;
import io.delayqueue.Repeat;
import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.spec.SeriesSpec;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The rules about several messages, each with a log that violates it and a similar one that does not. */
class ConcurrencyRulesTest {

    private final LogBuilder log = new LogBuilder();

    private static LogBuilder scheduleGroup(LogBuilder log, int messageCount) {
        IntStream.rangeClosed(1, messageCount)
                .forEach(serial -> log.scheduleMessage(createMessage(serial).group("g")));
        return log;
    }

    @Test
    void replacementMustNotOverlapRunningMessage() {
        log.scheduleMessage(createMessage(1))
                .executeMessage(1)
                .extendLastExecution()
                .scheduleMessage(createMessage(2).id("m1"), Outcome.REPLACED)
                .executeMessage(2)
                .assertViolates(MutualExclusionRule.class);
    }

    @Test
    void groupMustNotExceedItsConcurrency() {
        LogBuilder concurrentLog =
                scheduleGroup(new LogBuilder(LogBuilder.SETTINGS.toBuilder().groupConcurrency(2)), 3);

        concurrentLog
                .executeMessage(1)
                .extendLastExecution()
                .executeMessage(2)
                .extendLastExecution()
                .assertValid();
        concurrentLog.executeMessage(3).assertViolates(MutualExclusionRule.class);
    }

    @Test
    void messageThatStaysClaimedIsReported() {
        log.addEvent(interval -> new Event.RequeueAwaited(interval, List.of())).assertValid();
        log.addEvent(interval -> new Event.RequeueAwaited(interval, List.of("m1")))
                .assertViolates(PrefetchRule.class);
    }

    @Test
    void onlyEarlierClaimMayStartDuringPause() {
        log.scheduleMessage(createMessage(1))
                .addEvent(interval -> new Event.PauseChanged(interval, true))
                .executeMessage(1, 1, POSTPONE)
                .assertValid();
        log.executeMessage(1).assertViolates(PauseRule.class);
    }

    @Test
    void onlyEarlierClaimAndExtraRunMayStartWhileSeriesIsPaused() {
        log.scheduleMessage(createMessage(1).series(new SeriesSpec(10, 2, Repeat.Missed.ALL)))
                .advanceTime(30)
                .addEvent(interval -> new Event.SchedulePauseChanged(interval, "m1", true))
                .executeMessage(1)
                .addEvent(interval -> new Event.ExtraRunAdded(interval, "m1"))
                .executeMessage(1, execution -> execution.scheduledForMillis(log.getRequestedMillis(1) + 33))
                .assertValid();
        log.executeMessage(1, execution -> execution.scheduledForMillis(log.getRequestedMillis(1) + 10))
                .assertViolates(SchedulePauseRule.class);
    }

    @Test
    void extraRunMustRun() {
        log.scheduleMessage(createMessage(1).series(new SeriesSpec(10, 1, Repeat.Missed.ALL)))
                .addEvent(interval -> new Event.ExtraRunAdded(interval, "m1"))
                .executeMessage(1)
                .drainQueue()
                .assertViolates(NoLossRule.class);
    }

    @Test
    void laterMessageMustNotOvertake() {
        scheduleGroup(log, 2).executeMessage(2).executeMessage(1).assertViolates(GroupOrderRule.class);
        scheduleGroup(new LogBuilder(LogBuilder.SETTINGS.toBuilder().groupOrder(GroupOrder.NONE)), 2)
                .executeMessage(2)
                .executeMessage(1)
                .assertValid();
    }

    @Test
    void equalTimesMustRunInCallOrder() {
        log.scheduleMessage(createMessage(1).group("g").offsetMillis(1))
                .scheduleMessage(createMessage(2).group("g"))
                .executeMessage(2)
                .executeMessage(1)
                .assertViolates(GroupOrderRule.class);
    }

    @Test
    void earlierTimeMayRunAfterMessageThatWasAlreadyClaimed() {
        log.scheduleMessage(createMessage(1).group("g"))
                .scheduleMessage(createMessage(2).group("g").offsetMillis(-100))
                .executeMessage(1)
                .executeMessage(2)
                .assertValid();
    }

    @Test
    void replayedMessageMustKeepItsPosition() {
        log.scheduleMessage(createMessage(1).group("g"))
                .executeMessage(1, 1, GIVE_UP)
                .scheduleMessage(createMessage(2).group("g").offsetMillis(50))
                .removeDeadLetter(1, 1, true)
                .advanceTime(50)
                .executeMessage(2)
                .executeMessage(1, execution -> execution.scheduledForMillis(Integer.MAX_VALUE))
                .assertViolates(GroupOrderRule.class);
    }

    @Test
    void postponedMessageMustBlockEvenEarlierTime() {
        log.scheduleMessage(createMessage(1).group("g"))
                .executeMessage(1, 1, POSTPONE)
                .scheduleMessage(createMessage(2).group("g").offsetMillis(-100))
                .executeMessage(2)
                .executeMessage(1)
                .assertViolates(GroupBlockingRule.class);
    }

    @Test
    void cancelGroupAllowsOneAttempt() {
        scheduleGroup(log, 1)
                .addEvent(interval -> new Event.GroupCancelled(interval, "g"))
                .executeMessage(1, 1, POSTPONE)
                .assertValid();
        log.executeMessage(1).assertViolates(FinalCancelRule.class);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void claimsMustNotExceedRateLimit(boolean isGroupLimit) {
        RateLimit limit = new RateLimit(2, Duration.ofMillis(100));
        QueueSettings.QueueSettingsBuilder settings = isGroupLimit
                ? LogBuilder.SETTINGS.toBuilder().groupRateLimit(limit)
                : LogBuilder.SETTINGS.toBuilder().rateLimit(limit);

        scheduleGroup(new LogBuilder(settings), 3)
                .executeMessage(1)
                .executeMessage(2)
                .executeMessage(3)
                .assertViolates(RateLimitRule.class);
        // The claims may have been spread over the time before the starts.
        scheduleGroup(new LogBuilder(settings), 3)
                .advanceTime(100)
                .executeMessage(1)
                .executeMessage(2)
                .executeMessage(3)
                .assertValid();
    }
}
