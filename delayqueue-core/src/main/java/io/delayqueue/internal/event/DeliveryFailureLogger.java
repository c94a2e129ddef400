package io.delayqueue.internal.event;

import io.delayqueue.DelayQueueEvent;
import io.delayqueue.internal.support.LogSanitizer;
import io.delayqueue.internal.support.Throwables;
import java.util.concurrent.TimeUnit;
import lombok.RequiredArgsConstructor;
import lombok.extern.slf4j.Slf4j;

/**
 * Logs delivery failures of one queue, limited to 20 warnings and 20 errors per 10 seconds. Not thread-safe:
 * {@link EventPublisher} calls it on its executor.
 */
@Slf4j
@RequiredArgsConstructor
public final class DeliveryFailureLogger {

    private static final long WINDOW_NANOS = TimeUnit.SECONDS.toNanos(10);
    private static final int MAX_LINES_PER_WINDOW = 20;

    private final String queueCode;
    private final LogRateLimiter warningLimiter = new LogRateLimiter();
    private final LogRateLimiter errorLimiter = new LogRateLimiter();

    void logEvent(DelayQueueEvent event) {
        if (event instanceof DelayQueueEvent.Dead deadEvent) {
            if (errorLimiter.tryAcquire()) {
                log.error(
                        "{} failed, and is now a dead letter",
                        describeAttempt(event),
                        Throwables.toLoggable(deadEvent.error()));
            }
        } else if (!warningLimiter.tryAcquire()) {
            return;
        } else if (event instanceof DelayQueueEvent.Retry retryEvent) {
            log.warn(
                    "{} failed; it is retried in {} ms",
                    describeAttempt(event),
                    retryEvent.delay().toMillis(),
                    Throwables.toLoggable(retryEvent.error()));
        } else if (event instanceof DelayQueueEvent.Failed failedEvent) {
            log.warn(
                    "{} failed; {}",
                    describeAttempt(event),
                    failedEvent.consequence(),
                    Throwables.toLoggable(failedEvent.error()));
        } else if (event instanceof DelayQueueEvent.Expired) {
            log.warn("{} expired before it started", describeAttempt(event));
        } else if (event instanceof DelayQueueEvent.LeaseLost leaseLostEvent && leaseLostEvent.resultRefused()) {
            log.warn(
                    "{} finished after its lease expired; its result was rejected and it may be redelivered",
                    describeAttempt(event));
        } else {
            log.warn(
                    "{} lost its lease: its consumer crashed, paused or was disconnected from Redis",
                    describeAttempt(event));
        }
    }

    /** Logs an exception thrown by a batch handler. */
    public void logBatchFailure(int batchSize, Throwable error) {
        if (warningLimiter.tryAcquire()) {
            log.warn(
                    "A batch of {} messages in queue '{}' failed; each message that was not passed to fail runs next as a batch of one",
                    batchSize,
                    queueCode,
                    Throwables.toLoggable(error));
        }
    }

    /** Logs that a message's record is missing in Redis; {@code messageDescription} is a quoted id or a count. */
    public void logMissingRecord(String messageDescription) {
        if (errorLimiter.tryAcquire()) {
            log.error(
                    "A message record of queue '{}' is missing in Redis ({}): deleted or evicted?",
                    queueCode,
                    messageDescription);
        }
    }

    /** Logs that this instance cannot read the rule of a recurring message; {@code error} names the message. */
    public void logUnreadableRule(String error) {
        if (warningLimiter.tryAcquire()) {
            log.warn("An occurrence in queue '{}' is postponed for another instance. {}", queueCode, error);
        }
    }

    /** Logs that uncommitted messages were enqueued as in doubt, because their transaction's outcome is unknown. */
    public void logInDoubtRelease(int messageCount) {
        if (warningLimiter.tryAcquire()) {
            log.warn(
                    "Queue '{}' released {} messages in doubt: their transaction timed out with no commit or rollback",
                    queueCode,
                    messageCount);
        }
    }

    void logListenerFailure(DelayQueueEvent event, Throwable error) {
        if (errorLimiter.tryAcquire()) {
            log.error("{}: an event listener threw an exception", describeAttempt(event), Throwables.toLoggable(error));
        }
    }

    private String describeAttempt(DelayQueueEvent event) {
        return "Attempt %d of message %s in queue '%s'"
                .formatted(event.attempt(), LogSanitizer.quote(event.id()), queueCode);
    }

    private final class LogRateLimiter {
        private long windowStartNanos = System.nanoTime() - WINDOW_NANOS;
        private long lineCount;

        boolean tryAcquire() {
            if (System.nanoTime() - windowStartNanos >= WINDOW_NANOS) {
                windowStartNanos = System.nanoTime();
                lineCount = 0;
            }
            if (++lineCount == MAX_LINES_PER_WINDOW + 1) {
                log.warn(
                        "Queue '{}' exceeded {} failure log lines per level in {} s; "
                                + "further lines are suppressed, but events and metrics are complete",
                        queueCode,
                        MAX_LINES_PER_WINDOW,
                        TimeUnit.NANOSECONDS.toSeconds(WINDOW_NANOS));
            }
            return lineCount <= MAX_LINES_PER_WINDOW;
        }
    }
}
