package io.delayqueue.internal.spring.recurring;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.ScheduleSummary;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.engine.Engine;
import io.delayqueue.internal.support.JobStatus;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.spring.DelayQueueAutoConfiguration;
import io.delayqueue.spring.Recurring;
import io.delayqueue.spring.telemetry.TelemetryAutoConfiguration;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.redisson.api.RedissonClient;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.stereotype.Component;
import org.springframework.test.util.ReflectionTestUtils;

/** Starts applications that share a key prefix and have the job {@link #JOB_NAME}, and closes them. */
final class JobApplications implements AutoCloseable {

    static final String JOB_NAME = "cleanupJob.run";

    private final RedisServer redis;
    private final String keyPrefix = "t-" + UUID.randomUUID();
    private final List<ConfigurableApplicationContext> contexts = new ArrayList<>();

    JobApplications(RedisServer redis) {
        this.redis = redis;
    }

    @ImportAutoConfiguration({
        DelayQueueAutoConfiguration.class,
        RecurringAutoConfiguration.class,
        TelemetryAutoConfiguration.class
    })
    static class StarterConfiguration {}

    @Component("cleanupJob")
    static class CleanupJob {
        final AtomicInteger runCount = new AtomicInteger();
        volatile boolean failing;

        @Recurring(cron = "${cron:}", every = "${every:}", name = "${name:}")
        synchronized void run() {
            runCount.incrementAndGet();
            if (failing) {
                throw new IllegalStateException("disk full");
            }
        }
    }

    /** One running instance of an application. */
    record Instance(ConfigurableApplicationContext context) {

        CleanupJob getJob() {
            return context.getBean(CleanupJob.class);
        }

        DelayQueueEngine getEngine() {
            return context.getBean(DelayQueueEngine.class);
        }

        DelayQueueAdmin getAdmin() {
            return new StoreAdmin(context.getBean(RedisStore.class).admin());
        }

        ScheduleSummary findSchedule() {
            return getEngine().service().find(JOB_NAME, JOB_NAME).orElseThrow().schedule();
        }

        JobStatus getStatus() {
            return Engine.unwrap(getEngine()).getJobStatuses().getStatuses().get(JOB_NAME);
        }

        void setProperty(String name, String value) {
            context.getEnvironment().getPropertySources().addFirst(new MapPropertySource(name, Map.of(name, value)));
        }

        /** Runs the periodic reconciliation now, on the calling thread. */
        void reconcile() {
            ((RecurringScheduleReconciler)
                            ReflectionTestUtils.getField(context.getBean(RecurringLifecycle.class), "reconciler"))
                    .refreshAndReconcile(false);
        }

        void stop() {
            context.close();
        }
    }

    static ConditionFactory awaitWithDefaultTimeout() {
        return Awaitility.await().atMost(Duration.ofSeconds(60)).pollInterval(Duration.ofMillis(20));
    }

    Instance start(String... properties) {
        return start(List.of(), properties);
    }

    Instance start(List<Class<?>> sources, String... properties) {
        ConfigurableApplicationContext context = new SpringApplicationBuilder(
                        CleanupJob.class, StarterConfiguration.class)
                .sources(sources.toArray(Class<?>[]::new))
                .initializers(newContext -> {
                    RedissonClient client = redis.getClient();
                    newContext.getBeanFactory().registerSingleton("redisson", client);
                })
                .web(WebApplicationType.NONE)
                .properties("spring.main.banner-mode=off", "delayqueue.key-prefix=" + keyPrefix)
                .properties(properties)
                .registerShutdownHook(false)
                .run();
        contexts.add(context);
        return new Instance(context);
    }

    /** Simulates elapsed time by decreasing the timestamps of the stored rule declarations. */
    void ageDeclarations(Duration elapsed) {
        String key = keyPrefix + ":{*}:declared";
        for (Object member : (List<?>) redis.executeCommand("ZRANGE", key, "0", "-1")) {
            redis.executeCommand("ZINCRBY", key, "-" + elapsed.toMillis(), member.toString());
        }
    }

    @Override
    public void close() {
        contexts.forEach(ConfigurableApplicationContext::close);
    }
}
