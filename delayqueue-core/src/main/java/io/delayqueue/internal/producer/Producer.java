package io.delayqueue.internal.producer;

import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueInterceptor;
import io.delayqueue.DelayQueueMeter;
import io.delayqueue.DelayQueueMeter.Operation;
import io.delayqueue.DelayQueueService;
import io.delayqueue.Outcome;
import io.delayqueue.PayloadCodec;
import io.delayqueue.QueueSettings;
import io.delayqueue.internal.event.DeliveryFailureLogger;
import io.delayqueue.internal.event.EventPublisher;
import io.delayqueue.internal.json.PayloadSerializer;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.DelayScheduler;
import io.delayqueue.internal.support.Threads;
import java.util.List;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Consumer;
import java.util.function.Function;

/** The write side of the engine. It is usable from construction until {@link #close}, even if no consumer runs. */
public final class Producer {

    private final PayloadSerializer serializer;
    private final DelayQueueMeter meter;
    private final List<Consumer<DelayQueueEvent>> listeners;
    private final CurrentDeliveryInterceptor currentDelivery = new CurrentDeliveryInterceptor();
    private final MessageEncoder encoder;
    private final QueueWriterCache writerCache;
    private final ForkJoinPool callbackPool = createCallbackPool();
    private volatile boolean closed;

    /** Creates a producer. Queues are opened and threads started on first use. */
    public Producer(
            Store store,
            Function<String, QueueSettings> settingsProvider,
            PayloadCodec codec,
            List<DelayQueueInterceptor> interceptors,
            DelayQueueMeter meter,
            List<Consumer<DelayQueueEvent>> listeners) {
        this.serializer = new PayloadSerializer(codec);
        this.writerCache = new QueueWriterCache(store, settingsProvider, DelayScheduler.SYSTEM);
        this.meter = meter;
        this.listeners = listeners;
        this.encoder = new MessageEncoder(serializer, interceptors, currentDelivery, store);
    }

    // A ForkJoinPool adds a compensating thread while a callback blocks on another future.
    private static ForkJoinPool createCallbackPool() {
        ClassLoader classLoader = Thread.currentThread().getContextClassLoader();
        return new ForkJoinPool(
                Math.max(2, Runtime.getRuntime().availableProcessors()),
                pool -> {
                    ForkJoinWorkerThread thread = Threads.createWithoutInheritance(
                            () -> ForkJoinPool.defaultForkJoinWorkerThreadFactory.newThread(pool));
                    thread.setName("delayqueue-callback");
                    thread.setContextClassLoader(classLoader);
                    return thread;
                },
                null,
                true);
    }

    /** Creates a non-transactional service. */
    public DelayQueueService createService() {
        return new ImmediateDelayQueueService(this, callback -> {
            try {
                callbackPool.execute(callback);
            } catch (RejectedExecutionException e) {
                ForkJoinPool.commonPool().execute(callback);
            }
        });
    }

    /** Creates a writer through which a feed stores its items in a queue. */
    public FeedWriter createFeedWriter(String queueCode) {
        EventPublisher eventPublisher =
                new EventPublisher(listeners, new DeliveryFailureLogger(queueCode), Runnable::run);
        return new FeedWriter(this, getWriter(queueCode), meter, eventPublisher);
    }

    /**
     * Returns the interceptor that must wrap every handler, so that {@code ifAbsent()} detects the handler's own id.
     */
    public DelayQueueInterceptor getHandlerInterceptor() {
        return currentDelivery;
    }

    /** Makes later service calls throw {@link IllegalStateException}. Writes that have already begun continue. */
    public void rejectNewCalls() {
        closed = true;
    }

    /**
     * Rejects new calls, waits for pending writes, and shuts down the callback pool.
     *
     * @param deadlineNanos when to stop waiting, on the {@link System#nanoTime()} clock
     */
    public void close(long deadlineNanos) {
        rejectNewCalls();
        try {
            writerCache.awaitIdle(deadlineNanos);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        callbackPool.shutdown();
    }

    /** Returns the payload serializer, which also tracks the payload types of this engine's handlers. */
    public PayloadSerializer getSerializer() {
        return serializer;
    }

    /** Returns the registry through which a large commit keeps later writes of its ids behind their release. */
    public LargeCommitRegistry getLargeCommits() {
        return writerCache.largeCommits;
    }

    MessageEncoder getEncoder() {
        return encoder;
    }

    QueueWriter getWriter(String queueCode) {
        if (closed) {
            throw new IllegalStateException("The delay queue engine is closed");
        }
        return writerCache.getWriter(queueCode);
    }

    /** Creates a write that reports its outcome and latency to the meter, if it is a schedule, reschedule or cancel. */
    PendingWrite createWrite(QueueWriter writer, WriteCommand command) {
        Operation operation = switch (command.kind()) {
            case SCHEDULE, IF_ABSENT, IF_ABSENT_OR_RUNNING -> Operation.SCHEDULE;
            case RESCHEDULE -> Operation.RESCHEDULE;
            case CANCEL -> Operation.CANCEL;
            case CANCEL_PRIMARY, RELEASE, DISCARD, RENEW, DEAD_LETTER -> null;
        };
        PendingWrite write = new PendingWrite(command);
        if (operation != null && meter != DelayQueueMeter.NONE) {
            write.whenComplete((outcome, error) -> {
                long elapsedNanos = System.nanoTime() - write.createdAtNanos;
                if (error == null) {
                    meter.changed(
                            writer.getQueueCode(),
                            operation,
                            command.transactionRef() == null ? outcome : Outcome.DEFERRED,
                            elapsedNanos);
                } else {
                    meter.changeFailed(writer.getQueueCode(), operation, elapsedNanos);
                }
            });
        }
        return write;
    }
}
