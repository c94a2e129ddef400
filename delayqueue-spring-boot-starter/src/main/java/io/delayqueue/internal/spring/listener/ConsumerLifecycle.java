package io.delayqueue.internal.spring.listener;

import io.delayqueue.engine.DelayQueueEngine;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import lombok.extern.slf4j.Slf4j;
import org.springframework.boot.ApplicationRunner;
import org.springframework.boot.CommandLineRunner;
import org.springframework.boot.context.event.ApplicationReadyEvent;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;
import org.springframework.context.event.GenericApplicationListener;

/**
 * Starts the consumers on {@link ApplicationReadyEvent}. Because it uses the default lifecycle phase, the consumers
 * stop before the web server's graceful shutdown and before the beans that handlers use.
 */
@Slf4j
public final class ConsumerLifecycle implements SmartLifecycle {

    private static final Duration DEFAULT_SHUTDOWN_PHASE_TIMEOUT = Duration.ofSeconds(30);
    private static final Duration NOT_READY_WARNING_DELAY = Duration.ofSeconds(10);

    private final ConfigurableApplicationContext context;
    private final DelayQueueEngine engine;
    private final Duration stopTimeout;
    private final Duration notReadyWarningDelay;
    /** Guarded by {@code this}. */
    private boolean applicationReady;

    private volatile boolean running;

    /** Creates a lifecycle whose stop timeout is 5/6 of {@code spring.lifecycle.timeout-per-shutdown-phase}. */
    public static ConsumerLifecycle of(ConfigurableApplicationContext context, DelayQueueEngine engine) {
        Duration shutdownPhaseTimeout = Binder.get(context.getEnvironment())
                .bind("spring.lifecycle.timeout-per-shutdown-phase", Duration.class)
                .orElseGet(() -> DEFAULT_SHUTDOWN_PHASE_TIMEOUT);
        return new ConsumerLifecycle(
                context,
                engine,
                shutdownPhaseTimeout.minus(shutdownPhaseTimeout.dividedBy(6)),
                NOT_READY_WARNING_DELAY);
    }

    ConsumerLifecycle(
            ConfigurableApplicationContext context,
            DelayQueueEngine engine,
            Duration stopTimeout,
            Duration notReadyWarningDelay) {
        this.context = context;
        this.engine = engine;
        this.stopTimeout = stopTimeout;
        this.notReadyWarningDelay = notReadyWarningDelay;
        // Not a listener bean: a child context's event would instantiate that while the engine is still in creation.
        context.addApplicationListener(
                GenericApplicationListener.forEventType(ApplicationReadyEvent.class, this::onReady));
    }

    private synchronized void onReady(ApplicationReadyEvent event) {
        // Events of child contexts propagate to this context.
        if (event.getApplicationContext().equals(context)) {
            applicationReady = true;
            if (running) {
                engine.start();
            }
        }
    }

    @Override
    public synchronized void start() {
        running = true;
        if (applicationReady) {
            engine.start();
        } else {
            CompletableFuture.delayedExecutor(notReadyWarningDelay.toMillis(), TimeUnit.MILLISECONDS)
                    .execute(this::warnIfNotReady);
        }
    }

    private synchronized void warnIfNotReady() {
        if (running && !applicationReady && !engine.status().isEmpty()) {
            List<String> runnerBeanNames = Stream.<Class<?>>of(ApplicationRunner.class, CommandLineRunner.class)
                    .flatMap(type -> Stream.of(context.getBeanNamesForType(type)))
                    .toList();
            log.warn(
                    "No messages are handled yet, because the application is not ready. Consumers start on"
                            + " ApplicationReadyEvent, after every CommandLineRunner and ApplicationRunner has"
                            + " returned: {}. Move long-running work to a separate thread.",
                    runnerBeanNames);
        }
    }

    @Override
    public synchronized void stop(Runnable callback) {
        running = false;
        engine.stop(stopTimeout).whenComplete((ignored, error) -> callback.run());
    }

    @Override
    public synchronized void stop() {
        running = false;
        engine.stop(stopTimeout).join();
    }

    @Override
    public boolean isRunning() {
        return running;
    }
}
