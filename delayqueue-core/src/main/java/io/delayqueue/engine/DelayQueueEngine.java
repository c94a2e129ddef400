package io.delayqueue.engine;

import io.delayqueue.ConsumerStatus;
import io.delayqueue.DelayQueueBatchHandler;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.DelayQueueStore;
import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.FeedIntake;
import io.delayqueue.FeedStatus;
import io.delayqueue.QueueCounts;
import io.delayqueue.internal.consumer.execution.HandlerDefinition;
import io.delayqueue.internal.consumer.execution.HandlerInvoker;
import io.delayqueue.internal.engine.Engine;
import io.delayqueue.internal.engine.EngineHandle;
import io.delayqueue.internal.producer.Producer;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.support.PendingCommits;
import io.delayqueue.internal.support.Validation;
import io.delayqueue.internal.support.retry.Futures;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.internal.transaction.DefaultTransactionLogRegistry;
import io.delayqueue.internal.transaction.TransactionCoordinator;
import java.lang.reflect.Type;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * A producer, and a consumer for each handler, over one store. It is thread-safe.
 *
 * <pre>{@code
 * DelayQueueEngine engine = DelayQueueEngine.builder(new RedisStore(redisson))
 *         .handler(Order.class, new OrderTimeoutHandler())
 *         .build();
 * engine.start();
 * engine.service().schedule("order-timeout", order, Duration.ofMinutes(30));
 * }</pre>
 */
public final class DelayQueueEngine extends EngineHandle implements AutoCloseable {

    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(25);

    private final Store store;
    private final Producer producer;
    private final TransactionCoordinator transactionCoordinator;
    private final DefaultTransactionLogRegistry transactionLogRegistry;
    private final DelayQueueService service;
    private final Engine engine;

    DelayQueueEngine(Store store, Producer producer, Engine engine) {
        this(store, producer, engine, new DefaultTransactionLogRegistry(store));
    }

    private DelayQueueEngine(
            Store store, Producer producer, Engine engine, DefaultTransactionLogRegistry transactionLogs) {
        super(engine, transactionLogs);
        this.store = store;
        this.producer = producer;
        this.transactionCoordinator = new TransactionCoordinator(producer);
        this.transactionLogRegistry = transactionLogs;
        this.service = producer.createService();
        this.engine = engine;
    }

    /** Returns a builder for an engine on {@code store}. Closing the engine closes the store. */
    public static EngineBuilder builder(DelayQueueStore store) {
        return new EngineBuilder(Store.unwrap(store));
    }

    /** Returns the non-transactional service. It is usable until the engine is closed, even before {@link #start}. */
    public DelayQueueService service() {
        return service;
    }

    /**
     * Registers the handler of one queue. If the engine is started, consumption of that queue begins immediately. Other
     * queues are unaffected.
     *
     * @param payloadType the handler's {@code T}: a class, or a generic type, for example from Jackson's {@code
     *     TypeReference}
     * @throws DelayQueueSetupException if the queue already has a handler, or 5,000 handlers are registered
     * @throws IllegalArgumentException if the handler's queue code is not valid
     */
    public void handler(Type payloadType, DelayQueueHandler<?> handler) {
        engine.addHandler(
                HandlerDefinition.of(handler.queueCode(), handler.getClass(), payloadType, false),
                HandlerInvoker.of(handler));
    }

    /** Registers a batch handler, like {@link #handler(Type, DelayQueueHandler)}. */
    public void handler(Type payloadType, DelayQueueBatchHandler<?> handler) {
        engine.addHandler(
                HandlerDefinition.of(handler.queueCode(), handler.getClass(), payloadType, true),
                HandlerInvoker.of(handler));
    }

    /**
     * Removes a queue's handler, if it has one, and stops that queue's consumer and feeds as {@link #stop} does. Its
     * messages stay in Redis, and other queues are unaffected.
     *
     * @return a future that completes when the consumer has stopped, within 25 seconds
     */
    public CompletableFuture<Void> removeHandler(String queueCode) {
        producer.getSerializer().removeHandlerType(Validation.checkQueueCode(queueCode));
        return engine.removeHandler(queueCode, CLOSE_TIMEOUT);
    }

    /**
     * Begins a transaction. Changes that it holds and neither releases nor discards within {@code inDoubtAfter} are
     * resolved as in doubt; see {@link DelayQueueTransaction#hold()}.
     */
    public DelayQueueTransaction transaction(Duration inDoubtAfter) {
        return transactionCoordinator.beginTransaction(inDoubtAfter);
    }

    /**
     * Starts the feeds and consumers, unless they are running. It may be called again after {@link #stop}. If Redis is
     * unavailable, they retry in the background.
     *
     * @throws DelayQueueSetupException if a queue is stored in a newer format, or with a different partition count
     */
    public void start() {
        engine.start();
    }

    /**
     * Stops the feeds and consumers gracefully: claiming stops, claimed messages that have not started are requeued,
     * and running handlers finish and are settled. Handlers still running shortly before {@code timeout} are
     * interrupted, and their messages are redelivered without using a retry. The service remains usable.
     *
     * @return a future that completes when the consumers have stopped, within {@code timeout}
     */
    public CompletableFuture<Void> stop(Duration timeout) {
        return engine.stop(timeout);
    }

    /** Returns the status of each handler's consumer, in registration order. */
    public List<ConsumerStatus> status() {
        return engine.getConsumerStatuses();
    }

    /** Returns the status of each running feed; empty unless the engine is started. */
    public List<FeedStatus> feedStatus() {
        return engine.getFeedStatuses();
    }

    /**
     * Creates a writer for {@code RedisDelayQueueUtil} and the Redisson migration. Applications use {@link #service()}.
     */
    public FeedIntake intake(String queueCode) {
        return producer.createFeedWriter(queueCode);
    }

    /**
     * Counts a queue's messages; all counts are 0 if it does not exist. It does not retry, so it fails fast.
     *
     * @throws io.delayqueue.DelayQueueException if the request to Redis fails
     */
    public QueueCounts count(String queueCode) {
        PendingCommits.awaitAll();
        List<Partition> partitions = Futures.awaitResult(store.openQueueIfExists(Validation.checkQueueCode(queueCode)));
        List<CompletableFuture<QueueCounts>> countFutures =
                partitions.stream().map(Partition::countMessages).toList();
        return countFutures.stream().map(Futures::awaitResult).reduce(QueueCounts.EMPTY, QueueCounts::plus);
    }

    /** Stops the consumers within 25 seconds, waits up to 10 seconds for pending writes, and closes the store. */
    @Override
    public void close() {
        stop(CLOSE_TIMEOUT).join();
        transactionLogRegistry.close();
        producer.rejectNewCalls();
        // Releases and discards still submit writes, so they end first. Their time counts towards the deadline.
        long deadlineNanos = System.nanoTime() + Retrier.RETRY_TIMEOUT.toNanos();
        transactionCoordinator.close();
        producer.close(deadlineNanos);
        store.close();
    }
}
