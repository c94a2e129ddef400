package io.delayqueue.simulation.operation;

import io.delayqueue.MessageSummary;
import io.delayqueue.QueueCounts;
import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Timestamp;
import io.delayqueue.simulation.runtime.Deployment;
import io.delayqueue.simulation.runtime.QueueInspector;
import io.delayqueue.simulation.runtime.ScenarioContext;
import io.delayqueue.simulation.spec.Behavior;
import io.delayqueue.simulation.spec.InstanceSpec;
import io.delayqueue.simulation.spec.TransactionResult;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Ends a scenario: resumes the queue, waits until it is empty, purges the dead letters, and lists what remains. */
public record DrainOperation() implements Operation {

    /** How long the log may stay unchanged. It exceeds the first retry delay of a dead listener. */
    private static final Duration IDLE_TIMEOUT = Duration.ofSeconds(20);

    /** Ends a scenario whose messages are redelivered endlessly. */
    private static final Duration TOTAL_TIMEOUT = Duration.ofMinutes(3);

    private static final Duration POLL_INTERVAL = Duration.ofMillis(100);
    /** Includes the keys whose stale entries only a periodic cleanup removes. */
    private static final Pattern PERMANENT_KEY = Pattern.compile(".*(:\\{\\*}:.*|:meta|:history|:consumers|:renewals)");

    @Override
    public void execute(ScenarioContext context) throws InterruptedException {
        QueueInspector inspector = new QueueInspector(context);
        new PauseOperation(false).execute(context);
        Timestamp start = context.getLog().nextTimestamp();
        if (waitUntil(context, () -> advanceQueue(context, inspector))) {
            forgetFinishedSeries(context);
            // A selection excludes the dead letters of the current millisecond, so a second purge can be necessary.
            waitUntil(context, () -> {
                new DeadLetterOperation(false).execute(context);
                return listLeakedKeys(context).isEmpty();
            });
        }
        List<String> remainingMessages = Stream.concat(
                        inspector.listWaiting().stream(), inspector.listRunning().stream())
                .map(message -> message.id() + " " + message.state() + " group=" + message.group() + " dueAt="
                        + message.dueAt())
                .toList();
        List<String> leakedKeys = listLeakedKeys(context);
        context.getLog()
                .addEvent(new Event.DrainAwaited(context.getLog().endInterval(start), remainingMessages, leakedKeys));
    }

    /**
     * Returns whether the queue is empty. Messages with a long delay are made due, but only once they alone remain,
     * unless they may block their groups.
     */
    private static boolean advanceQueue(ScenarioContext context, QueueInspector inspector) {
        QueueCounts counts = inspector.countMessages();
        boolean mayBlockGroups =
                context.getDeployment().getInstances().stream().anyMatch(InstanceSpec::hasStrictGroupOrder);
        if (counts.waiting() > counts.overdue() && (mayBlockGroups || counts.overdue() == 0)) {
            Instant threshold = Instant.now().plusMillis(Behavior.LONG_DELAY_MILLIS / 2);
            inspector.listWaiting().stream()
                    .filter(message ->
                            message.dueAt() != null && message.dueAt().isAfter(threshold))
                    .forEach(message -> runNow(context, message));
        }
        if (counts.waiting() + counts.running() > 0) {
            return false;
        }
        if (counts.held() > 0) {
            removeCopyMarkers(context, inspector);
        }
        return counts.held() == 0;
    }

    /**
     * The id of a finished in-doubt copy counts as held for up to 10 s, which a cancel shortens. That cancel finds no message,
     * and is not recorded, so that it excuses no loss.
     */
    private static void removeCopyMarkers(ScenarioContext context, QueueInspector inspector) {
        for (Event event : context.getLog().getEvents()) {
            if (event instanceof Event.TransactionEnded end && end.result() == TransactionResult.ABANDONED) {
                end.ids().stream()
                        .filter(id -> inspector.isUnused(Deployment.QUEUE_CODE, id))
                        .forEach(id -> context.getService().cancel(Deployment.QUEUE_CODE, id));
            }
        }
    }

    /** A finished series is remembered until a cancel. That finds no message in the empty queue, and is not recorded. */
    private static void forgetFinishedSeries(ScenarioContext context) {
        for (Event event : context.getLog().getEvents()) {
            if (event instanceof Event.Scheduled call && call.message().series() != null) {
                context.getService()
                        .cancel(Deployment.QUEUE_CODE, call.message().id());
            }
        }
    }

    /** An in-doubt copy is listed, and delivered, under the plain id. */
    private static void runNow(ScenarioContext context, MessageSummary message) {
        new RunNowOperation(message.id(), message.ref().equals("in-doubt")).execute(context);
    }

    private static List<String> listLeakedKeys(ScenarioContext context) {
        // A group stays throttled until its next permit, even if it is empty.
        boolean staysThrottled = context.getDeployment().getInstances().stream()
                .map(instance -> instance.settings().groupRateLimit())
                .anyMatch(limit -> limit != null && limit.period().compareTo(IDLE_TIMEOUT) > 0);
        return new QueueInspector(context)
                .listKeys().stream()
                        .filter(key -> !PERMANENT_KEY.matcher(key).matches()
                                && !(staysThrottled && key.endsWith(":group-resting")))
                        .toList();
    }

    /** Returns false on a timeout. */
    private static boolean waitUntil(ScenarioContext context, BooleanSupplier condition) throws InterruptedException {
        Instant deadline = Instant.now().plus(TOTAL_TIMEOUT);
        Instant idleDeadline = deadline;
        int eventCount = -1;
        while (!condition.getAsBoolean()) {
            Instant now = Instant.now();
            if (context.getLog().getEventCount() != eventCount) {
                eventCount = context.getLog().getEventCount();
                idleDeadline = now.plus(IDLE_TIMEOUT);
            }
            if (now.isAfter(idleDeadline) || now.isAfter(deadline)) {
                return false;
            }
            Thread.sleep(POLL_INTERVAL.toMillis());
        }
        return true;
    }
}
