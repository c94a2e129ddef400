package io.delayqueue.internal.spring.telemetry;

import io.delayqueue.ConsumerStatus;
import io.delayqueue.QueueCounts;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.engine.EngineBuilder;
import io.delayqueue.internal.engine.Engine;
import io.delayqueue.spring.EngineCustomizer;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.TimeGauge;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationListener;
import org.springframework.context.event.ContextRefreshedEvent;

/** Installs the Micrometer meter in the engine, and registers gauges for each queue that this instance uses. */
public final class QueueMetricsRegistrar
        implements EngineCustomizer, ApplicationListener<ContextRefreshedEvent>, AutoCloseable {
    private final ObjectProvider<MeterRegistry> registryProvider;
    private final ApplicationContext context;
    private final QueueCountsCache countsCache;
    private @Nullable MicrometerDelayQueueMeter meter;
    /** Null until the context is refreshed. */
    private volatile @Nullable Engine engine;

    public QueueMetricsRegistrar(ObjectProvider<MeterRegistry> registryProvider, ApplicationContext context) {
        this.registryProvider = registryProvider;
        this.context = context;
        this.countsCache = new QueueCountsCache(
                queueCode -> context.getBean(DelayQueueEngine.class).count(queueCode));
    }

    @Override
    public void customize(EngineBuilder builder) {
        registryProvider.ifUnique(registry -> {
            meter = new MicrometerDelayQueueMeter(registry, queueCode -> registerGauges(registry, queueCode));
            builder.meter(meter);
        });
    }

    /** Registers the meters of the handled queues, which are known only after the context is refreshed. */
    @Override
    public void onApplicationEvent(ContextRefreshedEvent event) {
        // Events of child contexts propagate to this context, possibly while the engine is still in creation.
        if (meter != null && event.getApplicationContext().equals(context)) {
            DelayQueueEngine engineBean = context.getBean(DelayQueueEngine.class);
            engine = Engine.unwrap(engineBean);
            for (ConsumerStatus consumer : engineBean.status()) {
                meter.registerQueue(consumer.queueCode());
            }
            registryProvider.ifUnique(registry ->
                    JobGauges.registerAll(registry, Engine.unwrap(engineBean).getJobStatuses()));
        }
    }

    @Override
    public void close() {
        countsCache.close();
    }

    private void registerGauges(MeterRegistry registry, String queueCode) {
        countsCache.registerQueue(queueCode);
        registerGauge(
                registry,
                queueCode,
                "waiting",
                "Messages that wait for their time, a retry or a worker",
                QueueCounts::waiting);
        registerGauge(registry, queueCode, "overdue", "Waiting messages that are due", QueueCounts::overdue);
        registerGauge(registry, queueCode, "running", "Claimed messages", QueueCounts::running);
        registerGauge(
                registry, queueCode, "held", "Ids with a change that is held for a transaction", QueueCounts::held);
        registerGauge(registry, queueCode, "dead", "Dead letters", QueueCounts::dead);
        registerGauge(registry, queueCode, "paused", "1 while the queue is paused", counts -> counts.paused() ? 1 : 0);
        TimeGauge.builder(
                        "delayqueue.lag",
                        createValueSupplier(queueCode, counts -> counts.lag().toMillis()),
                        TimeUnit.MILLISECONDS)
                .description("How long the oldest overdue message has been due")
                .tag(MicrometerDelayQueueMeter.QUEUE_TAG, queueCode)
                .register(registry);
        Gauge.builder("delayqueue.stuck", () -> countStuckHandlers(queueCode))
                .description("Handlers of this instance that ignore their interrupt")
                .tag(MicrometerDelayQueueMeter.QUEUE_TAG, queueCode)
                .register(registry);
    }

    private int countStuckHandlers(String queueCode) {
        Engine currentEngine = engine;
        return currentEngine == null
                ? 0
                : currentEngine.getConsumerStatus(queueCode).stuckHandlers();
    }

    private void registerGauge(
            MeterRegistry registry,
            String queueCode,
            String name,
            String description,
            ToLongFunction<QueueCounts> valueFunction) {
        Gauge.builder("delayqueue." + name, createValueSupplier(queueCode, valueFunction))
                .description(description)
                .tag(MicrometerDelayQueueMeter.QUEUE_TAG, queueCode)
                .register(registry);
    }

    private Supplier<Number> createValueSupplier(String queueCode, ToLongFunction<QueueCounts> valueFunction) {
        return () -> countsCache
                .getCounts(queueCode)
                .map(counts -> (double) valueFunction.applyAsLong(counts))
                .orElse(Double.NaN);
    }
}
