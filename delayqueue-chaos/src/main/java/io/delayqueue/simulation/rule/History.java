package io.delayqueue.simulation.rule;

import io.delayqueue.Outcome;
import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Execution;
import io.delayqueue.simulation.spec.InstanceSpec;
import io.delayqueue.simulation.spec.MessageSpec;
import io.delayqueue.simulation.spec.TransactionResult;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import lombok.Getter;
import org.jspecify.annotations.Nullable;

/**
 * The events of one scenario in order of their start, with each execution attributed to a {@link Lifetime}.
 * A committed call counts as made at its hold, and a rolled-back call as never made.
 */
final class History {

    private final List<Event> events;

    @Getter
    private final List<Lifetime> lifetimes = new ArrayList<>();

    /** Executions of messages that no earlier call had stored. */
    @Getter
    private final List<Execution> unattributedExecutions = new ArrayList<>();

    @Getter
    private final Transactions transactions;

    /** The calls of all transactions, including those that were rolled back. */
    @Getter
    private final List<Event> heldCalls;

    History(List<Event> allEvents) {
        this.transactions = new Transactions(filterEvents(allEvents, Event.TransactionEnded.class));
        this.heldCalls = allEvents.stream()
                .filter(event -> transactions.findEnd(event).isPresent())
                .toList();
        this.events = allEvents.stream()
                .filter(event -> !transactions.hasResult(event, TransactionResult.ROLLED_BACK))
                .toList();
        for (Event event : events) {
            if (event instanceof Event.Scheduled scheduled
                    && (scheduled.outcome() != Outcome.KEPT || !transactions.hasConclusiveOutcome(scheduled))) {
                addLifetime(scheduled, null, null, null);
            } else if (event instanceof Event.DeadLetterRemoved removed && removed.replayed()) {
                findLatestLifetime(removed.deadLetter().serial(), 0)
                        .ifPresent(
                                lifetime -> addLifetime(lifetime.scheduled(), removed, null, lifetime.duplication()));
            } else if (event instanceof Event.ExtraRunAdded extraRun) {
                lifetimes.stream()
                        .filter(lifetime -> lifetime.getMessage().id().equals(extraRun.id()) && !lifetime.isOneOffRun())
                        .reduce((earlier, later) -> later)
                        .ifPresent(lifetime -> addLifetime(lifetime.scheduled(), null, extraRun, null));
            } else if (event instanceof Execution execution) {
                findLatestLifetime(execution.message().serial(), execution.scheduledForMillis())
                        .ifPresentOrElse(
                                lifetime -> lifetime.addExecution(execution),
                                () -> unattributedExecutions.add(execution));
            }
        }
    }

    <T extends Event> List<T> getEvents(Class<T> type) {
        return filterEvents(events, type);
    }

    private static <T extends Event> List<T> filterEvents(List<Event> events, Class<T> type) {
        return events.stream().filter(type::isInstance).map(type::cast).toList();
    }

    List<InstanceSpec> getInstances() {
        return getEvents(Event.InstanceStarted.class).stream()
                .map(Event.InstanceStarted::instance)
                .toList();
    }

    /** Returns whether the scenario ended with an empty queue. Only then is a missing execution a loss. */
    boolean isDrained() {
        return getEvents(Event.DrainAwaited.class).stream()
                .anyMatch(event -> event.remainingMessages().isEmpty());
    }

    /** Returns the lifetimes in each group; none unless every instance had the strict group order. */
    List<List<Lifetime>> getOrderedGroups() {
        if (!getInstances().stream().allMatch(InstanceSpec::hasStrictGroupOrder)) {
            return List.of();
        }
        return List.copyOf(lifetimes.stream()
                .filter(lifetime -> lifetime.getMessage().group() != null)
                .collect(Collectors.groupingBy(
                        lifetime -> String.valueOf(lifetime.getMessage().group())))
                .values());
    }

    /** Counts the expiries of the lifetime's id that were published at or after its earliest possible deadline. */
    long countExpiries(Lifetime lifetime) {
        MessageSpec message = lifetime.getMessage();
        // A maxWait can make a message due before its requested time, but then its expiry never counts from before its
        // call.
        long requestedMillis = message.maxWaitMillis() > 0
                ? Math.min(
                        lifetime.scheduled().interval().start().millis(),
                        lifetime.scheduled().earliestMillis())
                : lifetime.scheduled().earliestMillis();
        long baseMillis = lifetimes.stream()
                .filter(other -> other.getMessage().equals(message))
                .flatMap(other -> other.reschedules().stream())
                .map(Event.Rescheduled::timeMillis)
                .reduce(requestedMillis, Math::min);
        return getEvents(Event.Expired.class).stream()
                .filter(event -> message.expiryMillis() > 0
                        && event.id().equals(message.id())
                        && lifetime.getOrigin().interval().startsBefore(event.interval())
                        && event.interval().start().millis() >= baseMillis + message.expiryMillis())
                .count();
    }

    private Optional<Lifetime> findLatestLifetime(int serial, long scheduledForMillis) {
        return lifetimes.stream()
                .filter(lifetime -> lifetime.getMessage().serial() == serial)
                .filter(lifetime -> lifetime.matchesScheduledTime(scheduledForMillis))
                .reduce((earlier, later) -> later);
    }

    private void addLifetime(
            Event.Scheduled scheduled,
            Event.@Nullable DeadLetterRemoved replay,
            Event.@Nullable ExtraRunAdded extraRun,
            Event.@Nullable Rescheduled earlierDuplication) {
        MessageSpec message = scheduled.message();
        Event origin = replay != null ? replay : extraRun != null ? extraRun : scheduled;
        boolean ownsId = (replay == null && extraRun == null) || message.series() == null;
        List<Event.Rescheduled> reschedules = new ArrayList<>();
        Removal removal = null;
        Event.Rescheduled duplication = earlierDuplication;
        for (int i = events.indexOf(origin) + 1; i < events.size() && removal == null; i++) {
            Event event = events.get(i);
            boolean isOwnCall = origin.interval().equals(event.interval());
            if ((isOwnCall && replay != null)
                    || (event.id() != null && !message.id().equals(event.id()))) {
                continue;
            }
            if (!isOwnCall && transactions.hasResult(event, TransactionResult.ABANDONED)) {
                if (ownsId && duplication == null && event instanceof Event.Rescheduled call) {
                    duplication = call;
                }
                continue;
            }
            boolean conclusive = transactions.hasConclusiveOutcome(event);
            removal = Removal.of(event, message, ownsId, conclusive);
            if (ownsId && event instanceof Event.Rescheduled call && call.outcome() != Outcome.NOT_FOUND) {
                reschedules.add(
                        conclusive
                                ? call
                                : new Event.Rescheduled(
                                        call.interval(),
                                        call.id(),
                                        call.timeMillis(),
                                        Outcome.DEFERRED,
                                        call.runNow()));
            }
        }
        // A held cancel of a series may also remove an occurrence that is replayed before its commit.
        boolean conditional = !transactions.hasConclusiveOutcome(origin)
                && (replay != null ? !ownsId : message.ifAbsent() && hasOtherMessage(message));
        lifetimes.add(new Lifetime(
                scheduled,
                replay,
                extraRun,
                reschedules,
                removal,
                conditional,
                duplication,
                new ArrayList<>(),
                new ArrayList<>()));
    }

    /** Returns whether {@code call} is a reschedule that a later one may have superseded before {@code execution}. */
    boolean mayBeSuperseded(Event call, Execution execution) {
        return call instanceof Event.Rescheduled
                && getEvents(Event.Rescheduled.class).stream()
                        .anyMatch(later -> later.id().equals(call.id())
                                && call.interval().isBefore(later.interval())
                                && later.interval().startsBefore(execution.interval()));
    }

    /** Returns the call that ends {@code pause}. */
    Optional<Event.SchedulePauseChanged> findResume(Event.SchedulePauseChanged pause) {
        return getEvents(Event.SchedulePauseChanged.class).stream()
                .filter(call -> !call.paused()
                        && call.id().equals(pause.id())
                        && pause.interval().isBefore(call.interval()))
                .findFirst();
    }

    /** Returns whether the lifetime is a series that may have been paused between the two executions of {@code step}. */
    boolean mayBePausedBefore(Lifetime lifetime, Lifetime.Step step) {
        Execution previous = step.previous();
        return previous != null
                && !lifetime.isOneOffRun()
                && getEvents(Event.SchedulePauseChanged.class).stream()
                        .filter(call -> call.paused() && call.id().equals(previous.id()))
                        .anyMatch(pause -> pause.interval()
                                        .startsBefore(step.current().interval())
                                && findResume(pause)
                                        .filter(resume -> resume.interval().isBefore(previous.interval()))
                                        .isEmpty());
    }

    /** Returns whether any call schedules another message with the id of {@code message}. */
    boolean hasOtherMessage(MessageSpec message) {
        return getEvents(Event.Scheduled.class).stream()
                .anyMatch(
                        call -> call.id().equals(message.id()) && call.message().serial() != message.serial());
    }
}
