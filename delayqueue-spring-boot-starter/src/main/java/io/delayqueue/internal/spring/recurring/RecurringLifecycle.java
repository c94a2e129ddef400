package io.delayqueue.internal.spring.recurring;

import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.redis.RedisQueueStore;
import io.delayqueue.internal.spring.support.RecurringJob;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.support.Threads;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationEvent;
import org.springframework.context.SmartLifecycle;

/**
 * Runs the {@link RecurringScheduleReconciler} at start-up, and then on a daemon thread: periodically, and after Spring
 * Cloud has refreshed the configuration.
 */
@RequiredArgsConstructor
final class RecurringLifecycle implements SmartLifecycle {

    /** Interval for an application without jobs, which only removes schedules that no instance declares any more. */
    private static final Duration CLEANUP_INTERVAL = Duration.ofHours(1);

    private static final Duration INITIAL_CLEANUP_DELAY = Duration.ofMinutes(5);
    private static final Duration WITHDRAWAL_TIMEOUT = Duration.ofSeconds(1);

    private static final Set<String> REFRESH_EVENT_CLASS_NAMES = Set.of(
            "org.springframework.cloud.context.environment.EnvironmentChangeEvent",
            "org.springframework.cloud.context.scope.refresh.RefreshScopeRefreshedEvent");

    /** Evaluated in {@link #start}, because the handlers are registered after this bean is created. */
    private final Supplier<List<RecurringJob>> jobsSupplier;

    private final ApplicationContext applicationContext;
    private final DelayQueueEngine engine;
    private final Store store;
    private final boolean consumersEnabled;

    // Both are guarded by this. The reconciler outlives a stop, since it has the rules as they were last refreshed.
    private @Nullable RecurringScheduleReconciler reconciler;
    private @Nullable ScheduledExecutorService scheduler;

    @Override
    public synchronized void start() {
        if (!(store instanceof RedisQueueStore redisStore)) {
            // The test kit's in-memory store has one instance and virtual time, so scheduling once is sufficient.
            for (RecurringJob job : jobsSupplier.get()) {
                job.initialRule().ifPresent(rule -> JobReconciler.scheduleJob(engine.service(), job.name(), rule));
            }
        } else if (consumersEnabled) {
            if (reconciler == null) {
                reconciler = createReconciler(JobContext.of(redisStore, engine));
            }
            scheduler = startReconciliation(reconciler);
        }
    }

    private RecurringScheduleReconciler createReconciler(JobContext context) {
        return new RecurringScheduleReconciler(
                jobsSupplier.get().stream()
                        .map(job -> new JobReconciler(
                                job, ApplicationIdentity.of(applicationContext, job.beanClass()), context))
                        .toList(),
                context);
    }

    private static ScheduledExecutorService startReconciliation(RecurringScheduleReconciler reconciler) {
        boolean hasJobs = reconciler.hasJobs();
        if (hasJobs) {
            reconciler.reconcileAtStartup();
        }
        ScheduledExecutorService newScheduler =
                Executors.newSingleThreadScheduledExecutor(Threads.createDaemonFactory("delayqueue-recurring-"));
        newScheduler.scheduleWithFixedDelay(
                () -> reconciler.refreshAndReconcile(false),
                (hasJobs ? RecurringScheduleReconciler.RECONCILE_INTERVAL : INITIAL_CLEANUP_DELAY).toMillis(),
                (hasJobs ? RecurringScheduleReconciler.RECONCILE_INTERVAL : CLEANUP_INTERVAL).toMillis(),
                TimeUnit.MILLISECONDS);
        return newScheduler;
    }

    void onApplicationEvent(ApplicationEvent event) {
        if (REFRESH_EVENT_CLASS_NAMES.contains(event.getClass().getName())) {
            onConfigurationChanged();
        }
    }

    synchronized void onConfigurationChanged() {
        RecurringScheduleReconciler currentReconciler = reconciler;
        if (scheduler != null && currentReconciler != null) {
            scheduler.execute(() -> currentReconciler.refreshAndReconcile(true));
        }
    }

    @Override
    public synchronized void stop() {
        if (scheduler != null && reconciler != null) {
            scheduler.shutdownNow();
            scheduler = null;
            // If this fails, the declarations time out instead.
            reconciler
                    .withdrawDeclarations()
                    .handle((result, error) -> true)
                    .completeOnTimeout(false, WITHDRAWAL_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
                    .join();
        }
    }

    @Override
    public synchronized boolean isRunning() {
        return scheduler != null;
    }
}
