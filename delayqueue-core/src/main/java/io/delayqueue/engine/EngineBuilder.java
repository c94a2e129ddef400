package io.delayqueue.engine;

import io.delayqueue.DelayQueueBatchHandler;
import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueInterceptor;
import io.delayqueue.DelayQueueMeter;
import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.PayloadCodec;
import io.delayqueue.QueueSettings;
import io.delayqueue.feed.Feeds;
import io.delayqueue.internal.consumer.ConsumerEventLoopGroup;
import io.delayqueue.internal.consumer.EngineContext;
import io.delayqueue.internal.consumer.InFlightBytesLimiter;
import io.delayqueue.internal.consumer.execution.HandlerRegistration;
import io.delayqueue.internal.engine.Engine;
import io.delayqueue.internal.feed.FeedContainer;
import io.delayqueue.internal.json.JacksonClasspath;
import io.delayqueue.internal.producer.Producer;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.support.JobStatusRegistry;
import io.delayqueue.internal.support.Ticker;
import io.delayqueue.internal.support.Validation;
import io.delayqueue.json.Jackson2Codec;
import io.delayqueue.json.Jackson3Codec;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadFactory;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Builds a {@link DelayQueueEngine} from handlers and settings. Not thread-safe. */
public final class EngineBuilder {

    private final Store store;
    private final List<Consumer<DelayQueueEngine>> handlerRegistrars = new ArrayList<>();
    private final Map<String, QueueSettings> settingsOverrides = new HashMap<>();
    private final List<DelayQueueInterceptor> interceptors = new ArrayList<>();
    private final List<Consumer<DelayQueueEvent>> listeners = new ArrayList<>();
    private Function<String, QueueSettings> defaultSettingsProvider = queueCode -> QueueSettings.DEFAULTS;
    private @Nullable PayloadCodec codec;
    private @Nullable Feeds feeds;
    private DelayQueueMeter meter = DelayQueueMeter.NONE;
    private ThreadFactory workerThreadFactory = EngineBuilder::createDaemonThread;

    EngineBuilder(Store store) {
        this.store = store;
    }

    // A handler that ignores interrupts must not prevent the JVM from exiting.
    private static Thread createDaemonThread(Runnable task) {
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        return thread;
    }

    /** Adds the handler of one queue, as {@link DelayQueueEngine#handler} does. */
    public EngineBuilder handler(Type payloadType, DelayQueueHandler<?> handler) {
        handlerRegistrars.add(engine -> engine.handler(payloadType, handler));
        return this;
    }

    /** Adds the batch handler of one queue. */
    public EngineBuilder handler(Type payloadType, DelayQueueBatchHandler<?> handler) {
        handlerRegistrars.add(engine -> engine.handler(payloadType, handler));
        return this;
    }

    /** Sets the settings of all queues that are not configured with {@link #queue}. */
    public EngineBuilder defaults(QueueSettings settings) {
        return settings(queueCode -> settings);
    }

    /** Sets a function from queue code to settings, for the queues that are not configured with {@link #queue}. */
    public EngineBuilder settings(Function<String, QueueSettings> settingsProvider) {
        this.defaultSettingsProvider = settingsProvider;
        return this;
    }

    /** Sets one queue's settings. */
    public EngineBuilder queue(String queueCode, QueueSettings settings) {
        settingsOverrides.put(Validation.checkQueueCode(queueCode), settings);
        return this;
    }

    /** Replaces the default codec, a {@link Jackson2Codec} with no additional modules. */
    public EngineBuilder codec(PayloadCodec codec) {
        this.codec = codec;
        return this;
    }

    /** Adds an interceptor. The first one added is the outermost. */
    public EngineBuilder interceptor(DelayQueueInterceptor interceptor) {
        interceptors.add(interceptor);
        return this;
    }

    /**
     * Adds an event listener. Its exceptions are logged. If it falls 10,000 events behind, the queue's consumer stops
     * claiming messages until it catches up.
     */
    public EngineBuilder listener(Consumer<DelayQueueEvent> listener) {
        listeners.add(listener);
        return this;
    }

    /** Sets the feeds, which start and stop with the consumers. */
    public EngineBuilder feeds(Feeds feeds) {
        this.feeds = feeds;
        return this;
    }

    /** Sets the meter that records the engine's metrics. */
    public EngineBuilder meter(DelayQueueMeter meter) {
        this.meter = meter;
        return this;
    }

    /**
     * Sets the factory of worker threads, such as {@code Thread.ofVirtual().factory()}. The engine sets their names.
     */
    public EngineBuilder workerThreads(ThreadFactory workerThreadFactory) {
        this.workerThreadFactory = workerThreadFactory;
        return this;
    }

    /**
     * Builds the engine, not yet started.
     *
     * @throws DelayQueueSetupException if a queue has two handlers, if Redis rejects the scripts or a required WAIT,
     *     or if its eviction policy can delete queues
     */
    public DelayQueueEngine build() {
        store.verifyServer();
        PayloadCodec payloadCodec = codec != null ? codec : createDefaultCodec();
        Map<String, QueueSettings> settingsByQueueCode = Map.copyOf(settingsOverrides);
        Function<String, QueueSettings> fallbackProvider = defaultSettingsProvider;
        Function<String, QueueSettings> settingsProvider = queueCode -> settingsByQueueCode.containsKey(queueCode)
                ? settingsByQueueCode.get(queueCode)
                : fallbackProvider.apply(queueCode);
        List<Consumer<DelayQueueEvent>> eventListeners = List.copyOf(listeners);
        Producer producer =
                new Producer(store, settingsProvider, payloadCodec, List.copyOf(interceptors), meter, eventListeners);
        List<DelayQueueInterceptor> handlerInterceptors = new ArrayList<>(interceptors);
        handlerInterceptors.add(0, producer.getHandlerInterceptor());
        DelayQueueMeter engineMeter = meter;
        Engine.HandlerBinder binder = (definition, invoker) -> new HandlerRegistration(
                definition,
                invoker,
                settingsProvider.apply(definition.queueCode()),
                producer.getSerializer().registerHandlerType(definition.queueCode(), definition.payloadType()),
                handlerInterceptors,
                eventListeners,
                engineMeter);
        DelayQueueEngine engine = new DelayQueueEngine(
                store,
                producer,
                new Engine(
                        new EngineContext(
                                store,
                                new ConsumerEventLoopGroup(Ticker.SYSTEM),
                                workerThreadFactory,
                                InFlightBytesLimiter.ofHeap(),
                                Ticker.SYSTEM,
                                new JobStatusRegistry()),
                        binder,
                        feeds == null ? null : new FeedContainer(feeds, producer::createFeedWriter)));
        handlerRegistrars.forEach(registrar -> registrar.accept(engine));
        store.startMaintenance(meter);
        return engine;
    }

    /** Jackson 2 is a dependency of this module, but the starter excludes it. */
    private static PayloadCodec createDefaultCodec() {
        if (JacksonClasspath.hasJackson2()) {
            return new Jackson2Codec(List.of());
        }
        return JacksonClasspath.hasJackson3() ? new Jackson3Codec(List.of()) : JacksonClasspath.createBundledCodec();
    }
}
