package io.delayqueue.test;

import io.delayqueue.ConsumerStatus;
import io.delayqueue.PayloadCodec;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.engine.Engine;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.support.Validation;
import io.delayqueue.test.memory.MemoryStore;
import io.delayqueue.test.memory.StoredMessage;
import io.delayqueue.test.memory.VirtualClock;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import lombok.AccessLevel;
import lombok.RequiredArgsConstructor;
import org.assertj.core.api.AssertProvider;
import org.jspecify.annotations.Nullable;

/**
 * Advances virtual time, runs the handlers of due messages, and exposes waiting messages and dead letters for
 * assertions. A handler's exception causes a retry as in production, and does not propagate to the test.
 *
 * <p>Handlers and event listeners run one at a time while the calling thread waits. As in production, they run on other
 * threads, and see none of its thread-local state, such as a tenant, a security context or a transaction.
 *
 * <pre>{@code
 * orders.place("42");
 * assertThat(tester.queue("order-timeout")).waiting("42").isDueIn(Duration.ofMinutes(30));
 * tester.advance(Duration.ofMinutes(30));
 * assertThat(tester.queue("order-timeout")).isEmpty();
 * }</pre>
 */
@RequiredArgsConstructor(access = AccessLevel.PACKAGE)
public final class DelayQueueTester {
    private static final int MAX_EXTRA_STEPS_PER_INSTANT = 100_000;

    private final MemoryStore store;
    private final Supplier<DelayQueueEngine> engineSupplier;
    private final Supplier<PayloadCodec> codecSupplier;
    private final @Nullable ClassLoader classLoader;
    private final AtomicBoolean advancing = new AtomicBoolean();
    private final Set<String> handledElsewhere = ConcurrentHashMap.newKeySet();

    /**
     * Advances the virtual clock by {@code time}, rounded up to milliseconds. The clock stops at each due time in
     * between, so a handler observes its message's due time, and retries and messages scheduled by handlers are
     * delivered too.
     *
     * @return the number of attempts that ran
     * @throws IllegalArgumentException if {@code time} is negative or over 100 years
     * @throws IllegalStateException if handlers make 100,000 further messages due at one instant; if a message becomes
     *     due in a queue that has no handler and is not {@link #handledElsewhere}; if another call of this method is in
     *     progress, as when a handler calls it; or if the thread is interrupted, which also interrupts the handler
     */
    public int advance(Duration time) {
        if (Validation.checkDelay(time).isNegative()) {
            throw new IllegalArgumentException("The time to advance by must not be negative, but is " + time);
        }
        if (advancing.getAndSet(true)) {
            throw new IllegalStateException(
                    "The clock is already advancing; do not advance it from a handler or a second thread");
        }
        try {
            Engine engine = Engine.unwrap(engineSupplier.get());
            IsolatingExecutor executor = new IsolatingExecutor(engine.getWorkerThreadFactory(), classLoader);
            long endMillis = store.getClock().resolveDueMillis(DueTime.after(time));
            int attemptCount = executor.runLoop(() -> runUntil(endMillis, engine, executor));
            requireHandlers();
            return attemptCount;
        } finally {
            advancing.set(false);
        }
    }

    /** Advances the clock to {@code instant}, which must not be before {@link #now()}. See {@link #advance}. */
    public int advanceTo(Instant instant) {
        return advance(Duration.between(now(), Validation.requireNonNull(instant, "instant")));
    }

    /** Delivers the messages that are due, without advancing the clock. See {@link #advance}. */
    public int runDue() {
        return advance(Duration.ZERO);
    }

    /**
     * Declares, for the current test, that another application handles these queues. Their due messages then stay
     * waiting.
     */
    public void handledElsewhere(String... queueCodes) {
        Stream.of(queueCodes).map(Validation::checkQueueCode).forEach(handledElsewhere::add);
    }

    void beginTest(String... handledElsewhere) {
        this.handledElsewhere.clear();
        handledElsewhere(handledElsewhere);
    }

    /** Returns the current virtual time. */
    public Instant now() {
        return store.getClock().instant();
    }

    /** Returns a UTC clock that follows the virtual time. */
    public Clock clock() {
        return store.getClock().withZone(ZoneOffset.UTC);
    }

    /** Returns the argument for AssertJ's {@code assertThat} that gives a {@link QueueAssert}. */
    public AssertProvider<QueueAssert> queue(String queueCode) {
        Validation.checkQueueCode(queueCode);
        return () -> new QueueAssert(queueCode, this);
    }

    /** Returns a queue's waiting messages in order of due time, including those that wait for a retry. */
    public List<QueuedMessage> waiting(String queueCode) {
        return toQueuedMessages(store.getWaitingMessages(Validation.checkQueueCode(queueCode)));
    }

    /** Returns a queue's dead letters, oldest first. */
    public List<QueuedMessage> dead(String queueCode) {
        return toQueuedMessages(store.getDeadLetters(Validation.checkQueueCode(queueCode)));
    }

    private List<QueuedMessage> toQueuedMessages(List<StoredMessage> messages) {
        PayloadCodec codec = codecSupplier.get();
        return messages.stream()
                .map(message -> new QueuedMessage(message, codec))
                .toList();
    }

    private int runUntil(long endMillis, Engine engine, IsolatingExecutor executor) {
        VirtualClock clock = store.getClock();
        int attemptCount = runAllDue(engine, executor);
        while (clock.millis() < endMillis) {
            executor.throwIfCancelled();
            clock.setMillis(Math.min(endMillis, store.getNextEventMillis()));
            attemptCount += runAllDue(engine, executor);
        }
        return attemptCount;
    }

    private int runAllDue(Engine engine, IsolatingExecutor executor) {
        long maxStepCount = store.getWaitingCount() + MAX_EXTRA_STEPS_PER_INSTANT;
        int attemptCount = 0;
        int stepCount = 0;
        for (int stepAttemptCount = engine.processNext(executor);
                stepAttemptCount >= 0;
                stepAttemptCount = engine.processNext(executor)) {
            executor.throwIfCancelled();
            attemptCount += stepAttemptCount;
            if (++stepCount > maxStepCount) {
                throw new IllegalStateException(
                        ("Handlers ran %d times at %s, so the clock cannot advance. A handler probably schedules or"
                                        + " postpones its message with no delay. Due now: %s")
                                .formatted(attemptCount, now(), describeDueMessages(queueCode -> true)));
            }
        }
        return attemptCount;
    }

    /** Throws if a due message has no handler. A mistyped queue code would otherwise look like a no-op handler. */
    private void requireHandlers() {
        List<String> handledQueueCodes = engineSupplier.get().status().stream()
                .map(ConsumerStatus::queueCode)
                .toList();
        List<String> unhandledMessages = describeDueMessages(
                queueCode -> !handledQueueCodes.contains(queueCode) && !handledElsewhere.contains(queueCode));
        if (!unhandledMessages.isEmpty()) {
            throw new IllegalStateException(
                    ("There is no handler for %s. The queues with a handler are %s. Correct the queue code, or if"
                                    + " another application handles that queue, call tester.handledElsewhere(code).")
                            .formatted(String.join(", or ", unhandledMessages), handledQueueCodes));
        }
    }

    private List<String> describeDueMessages(Predicate<String> queueCodeFilter) {
        return store.getQueueCodes().stream()
                .filter(queueCodeFilter)
                .flatMap(queueCode -> waiting(queueCode).stream()
                        .filter(message -> !message.dueAt().isAfter(now()))
                        .limit(1)
                        .map(message -> message + " in queue '" + queueCode + "'"))
                .toList();
    }
}
