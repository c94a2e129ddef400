package io.delayqueue.internal.consumer;

import io.delayqueue.ConsumerStatus;
import io.delayqueue.QueueSettings;
import io.delayqueue.internal.consumer.QueueConsumer.Phase;
import io.delayqueue.internal.consumer.execution.ConsumerContext;
import io.delayqueue.internal.consumer.execution.DeliveryEventReporter;
import io.delayqueue.internal.consumer.execution.DispositionPolicy;
import io.delayqueue.internal.consumer.execution.HandlerRegistration;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.support.Ticker;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import lombok.extern.slf4j.Slf4j;
import org.jspecify.annotations.Nullable;

/**
 * Manages the lifecycle of one {@link QueueConsumer}: start, graceful shutdown, recovery from internal errors, and the
 * thread that runs event listeners. A thread of the {@link ConsumerEventLoopGroup} drives it, so it never blocks.
 */
@Slf4j
public final class ConsumerContainer {

    private static final long NANOS_PER_SECOND = TimeUnit.SECONDS.toNanos(1);
    private static final int MAX_PENDING_EVENTS = 10_000;

    private final String queueCode;
    private final Ticker ticker;
    private final ThreadPoolExecutor eventExecutor;
    private final QueueConsumer consumer;
    private final CompletableFuture<Void> stopFuture = new CompletableFuture<>();

    // Accessed only by the event loop.
    private @Nullable Throwable pendingError;
    private long nextStepAtNanos;
    private boolean closed;

    private volatile boolean wakeupPending;
    private volatile boolean eventExecutorTerminated;
    private volatile Runnable eventLoopWakeup = () -> {};
    private volatile @Nullable StopDeadlines stopDeadlines;

    /** When running handlers are interrupted, and when the consumer stops even if messages are unsettled. */
    private record StopDeadlines(long interruptAtNanos, long forceStopAtNanos) {}

    private ConsumerContainer(HandlerRegistration registration, EngineContext engineContext) {
        queueCode = registration.getQueueCode();
        ticker = engineContext.ticker();
        nextStepAtNanos = ticker.nanoTime();
        eventExecutor =
                new ThreadPoolExecutor(
                        0,
                        1,
                        10,
                        TimeUnit.SECONDS,
                        new LinkedBlockingQueue<>(),
                        task -> {
                            Thread listenerThread = new Thread(
                                    null, task, "delayqueue-" + registration.getQueueCode() + "-events", 0, false);
                            listenerThread.setDaemon(true);
                            return listenerThread;
                        },
                        new ThreadPoolExecutor.DiscardPolicy()) {
                    @Override
                    protected void terminated() {
                        eventExecutorTerminated = true;
                        wakeUp();
                    }
                };
        QueueSettings settings = registration.settings();
        ConsumerContext context = new ConsumerContext(
                registration,
                generateConsumerName(),
                new DispositionPolicy(settings, settings.retryJitter()),
                new DeliveryEventReporter(registration, eventExecutor),
                ticker,
                this::wakeUp);
        consumer = new QueueConsumer(context, engineContext);
    }

    private static String generateConsumerName() {
        return "pid-" + ProcessHandle.current().pid() + "-"
                + IdempotencyToken.forNewClient().clientId().substring(0, 6);
    }

    /** Creates a consumer and starts it on an event loop. */
    public static ConsumerContainer start(HandlerRegistration registration, EngineContext engineContext) {
        ConsumerContainer container = new ConsumerContainer(registration, engineContext);
        engineContext.eventLoopGroup().register(container);
        return container;
    }

    /**
     * Stops claiming, requeues unstarted messages, waits for running handlers and settles them, all within
     * {@code timeout}. Handlers are interrupted a fifth of {@code timeout}, at most 2 seconds, before the deadline;
     * the leases of those that outlive it are renewed in the background. Thread-safe; a repeated call keeps the first deadline.
     */
    public CompletableFuture<Void> stop(Duration timeout) {
        long deadlineNanos = ticker.nanoTime() + timeout.toNanos();
        if (stopDeadlines == null) {
            stopDeadlines = new StopDeadlines(
                    deadlineNanos - Math.min(timeout.toNanos() / 5, 2 * NANOS_PER_SECOND), deadlineNanos);
        }
        wakeUp();
        return stopFuture;
    }

    /** Returns the consumer's health. Thread-safe. */
    public ConsumerStatus getStatus() {
        return consumer.getStatus();
    }

    String getQueueCode() {
        return queueCode;
    }

    boolean hasStopped() {
        return stopFuture.isDone();
    }

    void setEventLoopWakeup(Runnable wakeup) {
        eventLoopWakeup = wakeup;
    }

    private void wakeUp() {
        if (!wakeupPending) {
            wakeupPending = true;
            eventLoopWakeup.run();
        }
    }

    /** Runs a step if one is due or a wake-up is pending, and returns the ticker time of the next. Never throws. */
    long runStepIfDue(long loopTimeNanos) {
        if (loopTimeNanos - nextStepAtNanos < 0 && (!wakeupPending || pendingError != null)) {
            return nextStepAtNanos;
        }
        wakeupPending = false;
        long nowNanos = ticker.nanoTime();
        long waitNanos;
        try {
            waitNanos = closed ? -1 : runStep(nowNanos);
            waitNanos = waitNanos < 0 ? completeShutdown(nowNanos) : waitNanos;
        } catch (Throwable error) {
            // Logging allocates and this may be an OutOfMemoryError, so the next step logs it.
            pendingError = error;
            waitNanos = NANOS_PER_SECOND / 4;
            closed |= isStopDeadlineExceeded(nowNanos);
        }
        nextStepAtNanos = nowNanos + Math.min(waitNanos, NANOS_PER_SECOND);
        return nextStepAtNanos;
    }

    /** Returns the nanoseconds until the next step, or -1 if the consumer can be closed. */
    private long runStep(long nowNanos) {
        if (pendingError != null) {
            consumer.recoverFromInternalError();
            Throwable error = pendingError;
            pendingError = null;
            log.error("The consumer of queue '{}' recovered from an internal error", queueCode, error);
        }
        StopDeadlines deadlines = stopDeadlines;
        if (deadlines == null) {
            // Slow listeners pause claiming, which bounds the event queue without dropping events.
            return consumer.runStep(
                    eventExecutor.getQueue().size() < MAX_PENDING_EVENTS ? Phase.CLAIMING : Phase.BACKPRESSURED,
                    nowNanos);
        }
        long waitNanos = consumer.runStep(
                nowNanos - deadlines.interruptAtNanos() < 0 ? Phase.STOPPING : Phase.INTERRUPTING, nowNanos);
        return consumer.isDrained() || isStopDeadlineExceeded(nowNanos) ? -1 : waitNanos;
    }

    private boolean isStopDeadlineExceeded(long nowNanos) {
        StopDeadlines deadlines = stopDeadlines;
        return deadlines != null && nowNanos - deadlines.forceStopAtNanos() >= 0;
    }

    /**
     * Closes the consumer and waits for pending events until the deadline. Returns the nanoseconds until the next step.
     */
    private long completeShutdown(long nowNanos) {
        closed = true;
        if (!eventExecutor.isShutdown()) {
            eventExecutor.shutdown();
            closeOrDetachConsumer();
        }
        if (!eventExecutorTerminated && !isStopDeadlineExceeded(nowNanos)) {
            return Objects.requireNonNull(stopDeadlines).forceStopAtNanos() - nowNanos;
        }
        if (!eventExecutor.getQueue().isEmpty() && !hasStopped()) {
            log.warn(
                    "Queue '{}' stopped with {} events not yet passed to its listeners",
                    queueCode,
                    eventExecutor.getQueue().size());
        }
        stopFuture.complete(null);
        return NANOS_PER_SECOND;
    }

    private void closeOrDetachConsumer() {
        if (consumer.hasUnsettledMessages()) {
            if (consumer.hasBusyWorkers()) {
                new DetachedConsumerTask(queueCode, consumer, ticker).start();
                return;
            }
            log.warn(
                    "Queue '{}' stopped with unsettled messages, which are redelivered when their lease expires",
                    queueCode);
        }
        consumer.close();
    }
}
