package io.delayqueue.internal.consumer.execution;

import io.delayqueue.Batch;
import io.delayqueue.DelayQueueInterceptor;
import io.delayqueue.Delivery;
import io.delayqueue.internal.support.Validation;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.MDC;

/**
 * One invocation of a handler through the interceptor chain. It is also the {@link Batch} that the handler receives.
 */
final class HandlerInvocation implements Batch<Object> {

    private final HandlerRegistration registration;
    private final DeliveryStrategy strategy;
    private final List<DeliveryAttempt> startedAttempts;

    /** The attempts that are passed to the handler, which excludes those whose payload is invalid. */
    private List<DeliveryAttempt> attempts;

    /** Empty until the end of the interceptor chain if the payload is deserialized there. */
    private List<Object> payloads = List.of();

    /** Not {@code this}, on which the handler may synchronize. */
    private final Object lock = new Object();

    // Guarded by lock, because the handler may call fail from any thread.
    private @Nullable Map<DeliveryAttempt, Failure> failures;
    private boolean handlerReturned;

    private volatile boolean interrupted;

    /**
     * The error of one message: its payload is invalid, or the handler passed it to {@link #fail}.
     *
     * @param afterInterrupt whether the handler had been interrupted, which may then be the error's cause
     */
    record Failure(Throwable error, boolean afterInterrupt) {}

    /** Creates an invocation of at least one attempt. All must have the same kind. */
    HandlerInvocation(HandlerRegistration registration, List<DeliveryAttempt> startedAttempts) {
        this.registration = registration;
        this.strategy = startedAttempts.get(0).getStrategy();
        this.startedAttempts = startedAttempts;
        this.attempts = startedAttempts;
    }

    /** Returns all attempts, including those whose payload is invalid. Thread-safe. */
    List<DeliveryAttempt> getAttempts() {
        return startedAttempts;
    }

    /** Returns how many attempts may have caused the error that {@link #invoke} returned. */
    int getBatchSize() {
        return attempts.size();
    }

    /**
     * Deserializes the payloads, runs the interceptors and the handler, and returns what they threw, or null.
     * Afterwards it clears the thread's MDC and restores its context class loader.
     */
    @Nullable
    Throwable invoke() {
        Thread thread = Thread.currentThread();
        ClassLoader classLoader = thread.getContextClassLoader();
        try {
            if (!strategy.deserializesInsideInterceptors(registration.definition())) {
                deserializePayloads();
            }
            if (!attempts.isEmpty()) {
                proceed(0);
            }
            return null;
        } catch (Throwable error) {
            return error;
        } finally {
            synchronized (lock) {
                handlerReturned = true;
            }
            MDC.clear();
            thread.setContextClassLoader(classLoader);
        }
    }

    /** Returns the attempt's own error, or null. */
    @Nullable
    Failure getFailure(DeliveryAttempt attempt) {
        synchronized (lock) {
            return failures == null ? null : failures.get(attempt);
        }
    }

    /** Records that the handler is about to be interrupted, for timeout, lease loss or shutdown. Thread-safe. */
    void markInterrupted() {
        interrupted = true;
    }

    private void proceed(int interceptorIndex) throws Exception {
        DeliveryAttempt firstAttempt = attempts.get(0);
        if (interceptorIndex < registration.interceptors().size()) {
            DelayQueueInterceptor interceptor = registration.interceptors().get(interceptorIndex);
            if (strategy.isBatched(registration.definition())) {
                interceptor.aroundBatch(
                        registration.getQueueCode(),
                        Collections.unmodifiableList(attempts),
                        () -> proceed(interceptorIndex + 1));
            } else {
                interceptor.aroundHandler(
                        registration.getQueueCode(), firstAttempt, () -> proceed(interceptorIndex + 1));
            }
        } else {
            if (payloads.isEmpty()) {
                payloads = List.of(deserializePayload(firstAttempt));
            }
            strategy.invokeHandler(registration.invoker(), this);
        }
    }

    private void deserializePayloads() throws InterruptedException {
        List<DeliveryAttempt> validAttempts = new ArrayList<>(startedAttempts.size());
        List<Object> validPayloads = new ArrayList<>(startedAttempts.size());
        for (DeliveryAttempt attempt : startedAttempts) {
            try {
                validPayloads.add(deserializePayload(attempt));
                validAttempts.add(attempt);
            } catch (RuntimeException | Error e) {
                recordFailure(attempt, e);
            }
            // The codec may have cleared the thread's interrupt status, which the handler would then never see.
            if (interrupted) {
                throw new InterruptedException("The attempt was interrupted while its payload was deserialized");
            }
        }
        attempts = validAttempts;
        payloads = Collections.unmodifiableList(validPayloads);
    }

    private void recordFailure(DeliveryAttempt attempt, Throwable error) {
        synchronized (lock) {
            if (failures == null) {
                failures = new HashMap<>();
            }
            failures.putIfAbsent(attempt, new Failure(error, interrupted));
        }
    }

    private Object deserializePayload(DeliveryAttempt attempt) {
        return registration.reader().read(attempt.getClaim().body().payload());
    }

    @Override
    public List<Object> payloads() {
        return payloads;
    }

    @Override
    public Delivery delivery(int index) {
        return attempts.get(index);
    }

    @Override
    public void fail(int index, Throwable error) {
        synchronized (lock) {
            if (handlerReturned) {
                throw new IllegalStateException("Batch.fail(index=" + index
                        + ") was called after the handler of queue '" + registration.getQueueCode() + "' returned");
            }
            recordFailure(attempts.get(index), Validation.requireNonNull(error, "error"));
        }
    }

    @Override
    public String toString() {
        return "Batch[" + attempts.size() + " messages]";
    }
}
