package io.delayqueue.internal.consumer.execution;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A worker's unit of work: handler invocations that run in order on one thread, each with a list of attempts. There is
 * usually one invocation; an ordered group may have several. The event loop monitors the running
 * invocation through its {@link InvocationMonitor}, and requeues the pending ones if they wait too long.
 */
public final class WorkerTask {

    final int plannedInvocationCount;

    private final ConsumerContext context;

    // Guarded by this.
    private final ArrayDeque<List<DeliveryAttempt>> pendingInvocations = new ArrayDeque<>(1);
    private boolean stopping;

    private volatile @Nullable InvocationMonitor lastInvocation;

    /** Groups whose remaining messages are requeued, because an earlier message must be redelivered first. */
    private Set<String> blockedGroups = Set.of();

    public WorkerTask(ConsumerContext context, List<List<DeliveryAttempt>> plannedInvocations) {
        this.context = context;
        this.plannedInvocationCount = plannedInvocations.size();
        pendingInvocations.addAll(plannedInvocations);
    }

    /**
     * Runs the next invocation on the calling thread and returns its attempts, or null if none is pending. On return,
     * each attempt has ended.
     */
    public @Nullable List<DeliveryAttempt> invokeNext() {
        List<DeliveryAttempt> attempts;
        boolean active;
        synchronized (this) {
            attempts = pendingInvocations.poll();
            active = !stopping;
        }
        if (attempts == null) {
            return null;
        }
        try {
            if (active) {
                invokeHandler(attempts);
            } else {
                attempts.forEach(DeliveryAttempt::requeue);
            }
        } catch (RuntimeException | Error internalError) {
            // An indexed loop allocates no iterator; the error may be an OutOfMemoryError.
            for (int i = 0; i < attempts.size(); i++) {
                attempts.get(i)
                        .endByInternalError(internalError, context.ticker().nanoTime());
            }
        }
        if (plannedInvocationCount > 1) {
            attempts.stream()
                    .filter(attempt ->
                            attempt.hasEnded() && context.dispositionPolicy().blocksGroup(attempt))
                    .forEach(this::blockGroup);
        }
        return attempts;
    }

    private void blockGroup(DeliveryAttempt attempt) {
        blockedGroups = blockedGroups.isEmpty() ? new HashSet<>() : blockedGroups;
        blockedGroups.add(Objects.requireNonNull(attempt.getClaim().group()));
    }

    public synchronized boolean hasPendingInvocations() {
        return !pendingInvocations.isEmpty();
    }

    private void invokeHandler(List<DeliveryAttempt> attempts) {
        DispositionPolicy dispositionPolicy = context.dispositionPolicy();
        long nowNanos = context.ticker().nanoTime();
        List<DeliveryAttempt> startedAttempts = new ArrayList<>(attempts.size());
        for (DeliveryAttempt attempt : attempts) {
            String group = attempt.getClaim().group();
            if (group != null && blockedGroups.contains(group)) {
                attempt.requeue();
            } else if (dispositionPolicy.startAttempt(attempt, nowNanos)) {
                startedAttempts.add(attempt);
            }
        }
        if (startedAttempts.isEmpty()) {
            return;
        }
        HandlerInvocation invocation = new HandlerInvocation(context.registration(), startedAttempts);
        InvocationMonitor monitor = new InvocationMonitor(invocation, nowNanos);
        lastInvocation = monitor;
        InvocationMonitor.Result result = monitor.invoke();
        completeInvocation(invocation, result, context.ticker().nanoTime());
    }

    private void completeInvocation(HandlerInvocation invocation, InvocationMonitor.Result result, long nowNanos) {
        DispositionPolicy dispositionPolicy = context.dispositionPolicy();
        Throwable handlerError = result.error();
        // An exception of a whole batch does not tell which message caused it, unless it requests a delay for all.
        boolean batchFailed = handlerError != null
                && invocation.getBatchSize() > 1
                && !result.aborted()
                && !dispositionPolicy.requestsDelay(handlerError);
        for (DeliveryAttempt attempt : invocation.getAttempts()) {
            HandlerInvocation.Failure failure = invocation.getFailure(attempt);
            Throwable error = handlerError != null || failure == null ? handlerError : failure.error();
            if (failure != null && !failure.afterInterrupt()) {
                dispositionPolicy.endAttempt(attempt, failure.error(), nowNanos);
            } else if (batchFailed) {
                attempt.endByBatchFailure();
            } else if (error != null && result.aborted()) {
                dispositionPolicy.endInterruptedAttempt(attempt, error, result.leaseLost(), nowNanos);
            } else {
                dispositionPolicy.endAttempt(attempt, error, nowNanos);
            }
        }
        if (batchFailed) {
            context.eventReporter().onBatchFailed(invocation.getBatchSize(), Objects.requireNonNull(handlerError));
        }
    }

    /** Requeues the attempts of all pending invocations and returns them. No further invocation starts. */
    synchronized List<DeliveryAttempt> requeueUnstarted() {
        stopping = true;
        List<DeliveryAttempt> unstartedAttempts =
                pendingInvocations.stream().flatMap(List::stream).toList();
        pendingInvocations.clear();
        unstartedAttempts.forEach(DeliveryAttempt::requeue);
        return unstartedAttempts;
    }

    /** Returns the invocation whose handler is running, or null. */
    @Nullable
    InvocationMonitor getRunningInvocation() {
        InvocationMonitor monitor = lastInvocation;
        return monitor != null && monitor.isRunning() ? monitor : null;
    }
}
