package io.delayqueue.simulation.rule;

import io.delayqueue.Repeat;
import io.delayqueue.simulation.event.Execution;
import io.delayqueue.simulation.spec.SeriesSpec;
import java.util.List;

/** A series runs its occurrences in order and at their fire times, and omits one only by its misfire policy or expiry. */
final class OccurrenceRule implements Rule {

    @Override
    public void checkHistory(History history, Reporter reporter) {
        for (Lifetime lifetime : history.getLifetimes()) {
            SeriesSpec series = lifetime.getMessage().series();
            if (series == null || lifetime.isOneOffRun()) {
                continue;
            }
            if (series.fixedDelay()) {
                checkFixedDelays(lifetime, series, reporter);
            } else {
                checkFixedRate(lifetime, series, reporter);
            }
            int executedCount = lifetime.groupByOccurrence().size();
            boolean isComplete = history.isDrained() && !lifetime.mayBeRemoved();
            if (executedCount > series.occurrenceCount()
                    || (isComplete && executedCount + history.countExpiries(lifetime) < series.occurrenceCount())) {
                reporter.reportViolation(
                        executedCount + " occurrences ran instead of " + series.occurrenceCount(),
                        lifetime.scheduled());
            }
        }
    }

    private static void checkFixedRate(Lifetime lifetime, SeriesSpec series, Reporter reporter) {
        long previousOffsetMillis = 0;
        for (Execution execution : lifetime.executions()) {
            long offsetMillis =
                    execution.scheduledForMillis() - lifetime.scheduled().earliestMillis();
            boolean isPastEnd = series.misfirePolicy() == Repeat.Missed.ALL
                    && offsetMillis >= series.occurrenceCount() * series.intervalMillis();
            if (offsetMillis < previousOffsetMillis || offsetMillis % series.intervalMillis() != 0 || isPastEnd) {
                reporter.reportViolation("an occurrence is out of order, or has no fire time of its rule", execution);
            }
            previousOffsetMillis = offsetMillis;
        }
    }

    /** A consumer computes an attempt's end from the time of its claim, which is no earlier than its due time. */
    private static void checkFixedDelays(Lifetime lifetime, SeriesSpec series, Reporter reporter) {
        List<Execution> executions = lifetime.executions();
        for (int i = 1; i < executions.size(); i++) {
            Execution previous = executions.get(i - 1);
            Execution execution = executions.get(i);
            // The difference of two truncated times can exceed the duration by 1 ms.
            long durationMillis = previous.interval().end().millis() - previous.getStartMillis() - 1;
            if (execution.scheduledForMillis() != previous.scheduledForMillis()
                    && execution.scheduledForMillis()
                            < previous.dueAtMillis() + durationMillis + series.intervalMillis()) {
                reporter.reportViolation("an occurrence is due before its fixed delay has passed", previous, execution);
            }
        }
    }
}
