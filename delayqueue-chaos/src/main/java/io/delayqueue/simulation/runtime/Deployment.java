package io.delayqueue.simulation.runtime;

import io.delayqueue.DelayQueueEvent;
import io.delayqueue.PayloadCodec;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.json.Jackson2Codec;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.EventLog;
import io.delayqueue.simulation.event.Timestamp;
import io.delayqueue.simulation.spec.InstanceSpec;
import io.delayqueue.spring.DelayQueueAutoConfiguration;
import io.delayqueue.spring.EngineCustomizer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import lombok.RequiredArgsConstructor;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;

/** The consuming instances of one scenario. Each is a Spring context with its own engine and store. */
@RequiredArgsConstructor
public final class Deployment implements AutoCloseable {

    /** The same in all scenarios, since each has its own key prefix. */
    public static final String QUEUE_CODE = "simulation";

    public static final int INSTANCE_COUNT = 2;

    static final PayloadCodec CODEC = new Jackson2Codec(List.of());

    private final Supplier<RedisStore> storeFactory;
    private final EventLog log;
    private final SimulatedHandler handler;
    private final Map<Integer, RunningInstance> instancesByIndex = new HashMap<>();

    private record RunningInstance(InstanceSpec spec, AnnotationConfigApplicationContext context) {}

    /** Starts an instance, and then gracefully stops the previous one with this index, as a rolling deployment does. */
    public void startInstance(int instanceIndex, InstanceSpec instance) {
        Timestamp start = log.nextTimestamp();
        AnnotationConfigApplicationContext context = createContext(instance);
        context.getBean(DelayQueueEngine.class).start();
        RunningInstance previous = instancesByIndex.put(instanceIndex, new RunningInstance(instance, context));
        if (previous != null) {
            previous.context().close();
        }
        log.addEvent(new Event.InstanceStarted(log.endInterval(start), instanceIndex, instance));
    }

    public List<InstanceSpec> getInstances() {
        return instancesByIndex.values().stream().map(RunningInstance::spec).toList();
    }

    private AnnotationConfigApplicationContext createContext(InstanceSpec instance) {
        AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext();
        EngineCustomizer customizer =
                builder -> builder.settings(queueCode -> instance.settings()).listener(this::recordEngineEvent);
        List<Object> beans = new ArrayList<>(List.of(
                storeFactory.get(),
                CODEC,
                customizer,
                new TenantInterceptor(),
                Listeners.createListener(handler, instance)));
        if (instance.hasDeadListener()) {
            beans.add(new Listeners.DeadListener(handler));
        }
        beans.forEach(bean ->
                context.getBeanFactory().registerSingleton(bean.getClass().getName(), bean));
        context.register(DelayQueueAutoConfiguration.class);
        context.refresh();
        return context;
    }

    private void recordEngineEvent(DelayQueueEvent event) {
        if (event instanceof DelayQueueEvent.Expired) {
            log.addInstantEvent(interval -> new Event.Expired(interval, event.id()));
        } else if (event instanceof DelayQueueEvent.LeaseLost) {
            log.addInstantEvent(interval -> new Event.ErrorObserved(interval, event.toString()));
        }
    }

    @Override
    public void close() {
        instancesByIndex.values().forEach(instance -> instance.context().close());
    }
}
