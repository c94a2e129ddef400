package io.delayqueue.internal.spring.recurring;

import io.delayqueue.FinishedMessage;
import io.delayqueue.MessageHistory;
import io.delayqueue.MessageSummary;
import io.delayqueue.Repeat;
import io.delayqueue.RunResult;
import io.delayqueue.ScheduleSummary;
import io.delayqueue.internal.support.JobStatus;
import io.delayqueue.internal.support.JobStatus.State;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Derives a job's status from its stored message, whichever instance ran it. Not thread-safe. */
final class JobStatusFactory {

    private static final Set<RunResult> UNSUCCESSFUL_RESULTS =
            EnumSet.of(RunResult.FAILED, RunResult.DEAD, RunResult.EXPIRED);

    private @Nullable ObservedRun observedRun;

    private record ObservedRun(Instant fireTime, Instant firstObservedAt) {}

    /**
     * Returns the status of a job that has a rule on this instance.
     *
     * @param runLogReader is called only after an occurrence without success, which an extra run or a replay may have repaired
     */
    JobStatus createStatus(
            Repeat repeat,
            MessageSummary message,
            ScheduleSummary schedule,
            Supplier<MessageHistory> runLogReader,
            Instant now) {
        if (schedule.paused()) {
            return new JobStatus(State.PAUSED, null, schedule.lastSuccessAt(), Duration.ZERO);
        }
        String failure = message.error();
        Instant lastSuccessAt = schedule.lastSuccessAt();
        RunResult lastResult = schedule.lastResult();
        Instant lastRunAt = schedule.lastRunAt();
        if (failure == null && lastRunAt != null && UNSUCCESSFUL_RESULTS.contains(lastResult)) {
            Optional<Instant> repairedAt = findSuccessAfter(lastRunAt, runLogReader.get());
            failure = repairedAt.isPresent() ? null : "its last run ended as " + lastResult + " at " + lastRunAt;
            lastSuccessAt = repairedAt.orElse(lastSuccessAt);
        }
        Instant nextStartAt = findNextStart(repeat, message, schedule.nextRuns(), now);
        return new JobStatus(
                failure == null ? State.SCHEDULED : State.FAILING,
                failure,
                lastSuccessAt,
                nextStartAt == null || nextStartAt.isAfter(now) ? Duration.ZERO : Duration.between(nextStartAt, now));
    }

    /** While a run lasts, the one after it counts, since a job that hangs has no timeout to end it. */
    private @Nullable Instant findNextStart(
            Repeat repeat, MessageSummary message, List<Instant> fireTimes, Instant now) {
        if (message.state() != MessageSummary.State.RUNNING || fireTimes.size() < 2) {
            observedRun = null;
            return message.dueAt();
        }
        if (repeat.equals(repeat.missed(Repeat.Missed.ALL))) {
            return fireTimes.get(1);
        }
        if (observedRun == null || !observedRun.fireTime().equals(fireTimes.get(0))) {
            observedRun = new ObservedRun(fireTimes.get(0), now);
        }
        // A late run replaces the fire times before its start, but the store has them until that run ends.
        Instant runningSince = observedRun.firstObservedAt();
        return Stream.concat(fireTimes.stream().skip(1), repeat.preview(runningSince, 2).stream())
                .filter(runningSince::isBefore)
                .findFirst()
                .orElse(null);
    }

    private static Optional<Instant> findSuccessAfter(Instant time, MessageHistory runLog) {
        return runLog.finished().stream()
                .filter(run -> run.result() == RunResult.DONE)
                .map(FinishedMessage::finishedAt)
                .filter(time::isBefore)
                .findFirst();
    }
}
