package io.delayqueue.internal.engine;

import io.delayqueue.ConsumerStatus;
import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.FeedStatus;
import io.delayqueue.internal.consumer.ConsumerContainer;
import io.delayqueue.internal.consumer.EngineContext;
import io.delayqueue.internal.consumer.InlineConsumer;
import io.delayqueue.internal.consumer.execution.HandlerDefinition;
import io.delayqueue.internal.consumer.execution.HandlerInvoker;
import io.delayqueue.internal.consumer.execution.HandlerRegistration;
import io.delayqueue.internal.feed.FeedContainer;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.store.TransactionLogRegistry;
import io.delayqueue.internal.support.JobStatusRegistry;
import io.delayqueue.internal.support.PendingCommits;
import java.lang.reflect.Type;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadFactory;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the registered handlers, and runs a consumer and feeds for each while started. Handlers can be added and
 * removed at any time, since creating a handler often requires the engine's service. Thread-safe.
 */
@RequiredArgsConstructor
public final class Engine {

    /** Bounds the idle cost: without pub/sub, each handler's consumer polls Redis about twice a second. */
    private static final int MAX_HANDLERS = 5_000;

    private final EngineContext context;
    private final HandlerBinder binder;
    private final @Nullable FeedContainer feedContainer;
    private final Map<String, HandlerRegistration> registrations = new LinkedHashMap<>();
    private final Map<String, ConsumerContainer> consumers = new HashMap<>();
    private final Map<String, InlineConsumer> inlineConsumers = new HashMap<>();
    private final List<CompletableFuture<?>> pendingShutdowns = new ArrayList<>();
    /**
     * Serializes lifecycle changes, and guards {@code started} and {@code pendingShutdowns}. The maps are guarded by
     * {@code this} instead, so that health checks do not block during a start, which can take seconds.
     */
    private final Object lifecycleLock = new Object();

    private boolean started;

    /** Combines a handler with the engine's settings, codec, interceptors, listeners and meter. */
    @FunctionalInterface
    public interface HandlerBinder {
        /** Returns the registration, or throws a {@link DelayQueueSetupException} if the handler is misconfigured. */
        HandlerRegistration bind(HandlerDefinition definition, HandlerInvoker invoker);
    }

    /** Returns the internal engine of a {@code DelayQueueEngine}. */
    public static Engine unwrap(EngineHandle handle) {
        return handle.engine;
    }

    /** Returns the transaction logs of a {@code DelayQueueEngine}. */
    public static TransactionLogRegistry getTransactionLogs(EngineHandle handle) {
        return handle.transactionLogs;
    }

    /** Registers a queue's handler, and starts its consumer immediately if the engine is started. */
    public void addHandler(HandlerDefinition definition, HandlerInvoker invoker) {
        synchronized (lifecycleLock) {
            checkCanRegister(definition);
            HandlerRegistration registration = binder.bind(definition, invoker);
            if (started) {
                startConsumers(List.of(registration));
            }
            synchronized (this) {
                registrations.put(registration.getQueueCode(), registration);
            }
        }
    }

    private synchronized void checkCanRegister(HandlerDefinition definition) {
        HandlerRegistration existingRegistration = registrations.get(definition.queueCode());
        if (existingRegistration != null) {
            throw new DelayQueueSetupException(
                    "Queue '%s' has two handlers: %s and %s."
                            .formatted(
                                    existingRegistration.getQueueCode(),
                                    existingRegistration.definition().name(),
                                    definition.name()),
                    "Keep one handler for each queue code.");
        }
        if (registrations.size() >= MAX_HANDLERS) {
            throw new DelayQueueSetupException(
                    "Queue '%s' cannot be handled here: an instance handles at most 5,000 queues."
                            .formatted(definition.queueCode()),
                    "Let one queue serve many tenants, with a group for each,"
                            + " or spread the queues over more applications.");
        }
    }

    /** Removes a queue's handler, if it has one, and stops its consumer within the timeout. */
    public CompletableFuture<Void> removeHandler(String queueCode, Duration timeout) {
        synchronized (lifecycleLock) {
            synchronized (this) {
                registrations.remove(queueCode);
                inlineConsumers.remove(queueCode);
                ConsumerContainer consumer = consumers.remove(queueCode);
                if (consumer == null) {
                    return CompletableFuture.completedFuture(null);
                }
                CompletableFuture<Void> feedShutdown = feedContainer == null
                        ? CompletableFuture.completedFuture(null)
                        : feedContainer.stop(queueCode, timeout);
                return trackShutdown(CompletableFuture.allOf(feedShutdown, consumer.stop(timeout)))
                        .copy();
            }
        }
    }

    /** Starts the feeds and consumers, unless they are running. */
    public void start() {
        synchronized (lifecycleLock) {
            if (!started) {
                getShutdownFuture().join();
                startConsumers(getRegistrations());
                started = true;
            }
        }
    }

    private void startConsumers(List<HandlerRegistration> newRegistrations) {
        newRegistrations.stream()
                .map(registration -> context.store()
                        .openQueue(
                                registration.getQueueCode(),
                                registration.settings().partitions()))
                .toList()
                .forEach(Engine::awaitAndRethrowSetupError);
        if (feedContainer != null && !newRegistrations.isEmpty()) {
            Map<String, Type> payloadTypes = new LinkedHashMap<>();
            newRegistrations.forEach(registration -> payloadTypes.put(
                    registration.getQueueCode(), registration.definition().payloadType()));
            feedContainer.start(payloadTypes);
        }
        for (HandlerRegistration registration : newRegistrations) {
            ConsumerContainer consumer = ConsumerContainer.start(registration, context);
            synchronized (this) {
                consumers.put(registration.getQueueCode(), consumer);
            }
        }
    }

    private static void awaitAndRethrowSetupError(CompletableFuture<?> openFuture) {
        try {
            openFuture.join();
        } catch (CompletionException e) {
            if (StoreException.of(e).getCause() instanceof DelayQueueSetupException setupException) {
                throw new DelayQueueSetupException(setupException.problem(), setupException.fix());
            }
        }
    }

    /** Stops the feeds and consumers within the timeout. */
    public CompletableFuture<Void> stop(Duration timeout) {
        synchronized (lifecycleLock) {
            started = false;
            if (feedContainer != null) {
                trackShutdown(feedContainer.stop(timeout));
            }
            synchronized (this) {
                consumers.values().forEach(consumer -> trackShutdown(consumer.stop(timeout)));
                consumers.clear();
            }
            return getShutdownFuture();
        }
    }

    private CompletableFuture<Void> trackShutdown(CompletableFuture<Void> shutdown) {
        pendingShutdowns.removeIf(CompletableFuture::isDone);
        pendingShutdowns.add(shutdown);
        return shutdown;
    }

    private CompletableFuture<Void> getShutdownFuture() {
        return CompletableFuture.allOf(pendingShutdowns.toArray(CompletableFuture<?>[]::new));
    }

    /** Returns the handler registrations, in registration order. */
    public synchronized List<HandlerRegistration> getRegistrations() {
        return List.copyOf(registrations.values());
    }

    /** Returns the status of each handler's consumer, in registration order. */
    public synchronized List<ConsumerStatus> getConsumerStatuses() {
        return registrations.keySet().stream().map(this::getConsumerStatus).toList();
    }

    /** Returns the status of a queue's consumer, which counts as not started if the queue has no handler. */
    public synchronized ConsumerStatus getConsumerStatus(String queueCode) {
        ConsumerContainer consumer = consumers.get(queueCode);
        return consumer != null ? consumer.getStatus() : new ConsumerStatus(queueCode, false, false, null, 0);
    }

    /** Returns the status of each running feed. */
    public List<FeedStatus> getFeedStatuses() {
        return feedContainer == null ? List.of() : feedContainer.getStatuses();
    }

    /** Returns the statuses of the {@code @Recurring} jobs, which the starter updates. */
    public JobStatusRegistry getJobStatuses() {
        return context.jobStatuses();
    }

    /** Returns the factory of the threads that run handlers. */
    public ThreadFactory getWorkerThreadFactory() {
        return context.workerThreadFactory();
    }

    /**
     * Delivers one due message or batch. For the test kit; the engine must not be started.
     *
     * @param executor runs each handler invocation and event, and returns when it has ended
     * @return the number of delivery attempts that ran, or -1 if no message is due
     */
    public int processNext(Executor executor) {
        PendingCommits.awaitAll();
        for (HandlerRegistration registration : getRegistrations()) {
            InlineConsumer consumer;
            synchronized (this) {
                consumer = inlineConsumers.computeIfAbsent(
                        registration.getQueueCode(), queueCode -> new InlineConsumer(registration, context.store()));
            }
            int attemptCount = consumer.runNext(executor);
            if (attemptCount >= 0) {
                return attemptCount;
            }
        }
        return -1;
    }
}
