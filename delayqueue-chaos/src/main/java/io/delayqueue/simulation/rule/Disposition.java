package io.delayqueue.simulation.rule;

import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Execution;
import io.delayqueue.simulation.spec.HandlerKind;
import io.delayqueue.simulation.spec.HandlerResult;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * What must follow an execution, according to the documented rules.
 *
 * @param nextAttempt the attempt number of the next execution, for {@code REDELIVER}
 * @param delayMillis the minimum time until the next execution, for {@code REDELIVER}
 */
record Disposition(Kind kind, int nextAttempt, long delayMillis) {

    enum Kind {
        DONE,
        DEAD,
        REDELIVER
    }

    /** Returns each possible disposition. A handler cannot always tell whether it has timed out, so there can be two. */
    static List<Disposition> listPossible(Execution execution) {
        List<Disposition> dispositions = new ArrayList<>();
        // An error that was passed to Batch.fail stands even if the batch times out.
        if (!execution.interrupted()
                || (execution.instance().handlerKind() == HandlerKind.BATCH
                        && execution.result() != HandlerResult.RETURN)) {
            dispositions.add(of(execution, execution.result()));
        }
        if (execution.canTimeOut()) {
            dispositions.add(
                    of(execution, execution.batchSize() > 1 ? HandlerResult.BATCH_FAILURE : HandlerResult.THROW));
        }
        return dispositions;
    }

    /**
     * Returns each disposition of {@code previous} that can have caused {@code next}. A shutdown stores a final failure
     * as a retry if a transaction holds a change for its id.
     */
    static List<Disposition> listRedeliveries(History history, Execution previous, Execution next) {
        boolean mayBeForced = history.getEvents(Event.InstanceStarted.class).stream()
                .map(Event::interval)
                .anyMatch(restart -> !restart.isBefore(previous.interval())
                        && restart.startsBefore(next.interval())
                        && history.getTransactions().mayHoldDuring(previous.id(), restart));
        return listPossible(previous).stream()
                .map(disposition -> mayBeForced && disposition.kind() == Kind.DEAD
                        ? new Disposition(Kind.REDELIVER, previous.attempt() + 1, 0)
                        : disposition)
                .filter(disposition -> disposition.kind() == Kind.REDELIVER)
                .toList();
    }

    static boolean isPossible(Execution execution, Kind kind) {
        return listPossible(execution).stream().anyMatch(disposition -> disposition.kind() == kind);
    }

    private static Disposition of(Execution execution, HandlerResult result) {
        int attempt = execution.attempt();
        List<Duration> retryDelays = execution.getRetryDelays();
        Disposition dead = new Disposition(Kind.DEAD, 0, 0);
        return switch (result) {
            case RETURN -> new Disposition(Kind.DONE, 0, 0);
            case GIVE_UP -> dead;
            case POSTPONE -> new Disposition(Kind.REDELIVER, attempt, execution.delayMillis());
            case BATCH_FAILURE -> new Disposition(Kind.REDELIVER, attempt, 0);
            case THROW, RETRY_AFTER ->
                attempt > retryDelays.size()
                        ? dead
                        : new Disposition(
                                Kind.REDELIVER,
                                attempt + 1,
                                result == HandlerResult.THROW
                                        ? retryDelays.get(attempt - 1).toMillis()
                                        : execution.delayMillis());
        };
    }
}
