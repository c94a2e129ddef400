package io.delayqueue.internal.redis;

import io.delayqueue.DelayQueueMeter;
import io.delayqueue.internal.redis.transport.KeyNamespace;
import io.delayqueue.internal.redis.transport.ReplicaWait;
import io.delayqueue.internal.redis.transport.ScriptRunner;
import io.delayqueue.internal.redis.transport.WakeupSubscriber;
import io.delayqueue.internal.store.AdminStore;
import io.delayqueue.internal.store.LoggedHoldStore;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.RecurringRuleRegistry;
import io.delayqueue.internal.store.Store;
import java.lang.invoke.MethodHandles;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.redisson.api.RedissonClient;

/** The Redis implementation of {@link Store}. Opens queues, and owns the components that all queues share. */
public final class RedisQueueStore implements Store {

    /** Minimum time without a write before an empty queue is deleted. Well above the retry timeout of a request. */
    private static final Duration WRITE_IDLE_TIMEOUT = Duration.ofMinutes(1);

    /** Minimum time without a consumer before an empty queue is deleted, so its totals and history survive downtime. */
    private static final Duration CONSUMER_IDLE_TIMEOUT = Duration.ofDays(7);

    private static final Duration CLEANUP_INTERVAL = Duration.ofMinutes(1);

    private static final Duration MONITOR_INTERVAL = Duration.ofSeconds(30);

    private final String prefix;
    private final ScriptRunner runner;
    private final WakeupSubscriber wakeupSubscriber;
    private final RedisClock clock;
    private final ServerValidator serverValidator;
    private final QueueRegistry registry;
    private final OversizedItemCleaner oversizedItemCleaner;
    private final DataLossMonitor dataLossMonitor;
    private final List<PeriodicTask> periodicTasks;
    private final AtomicBoolean anyQueueOpened = new AtomicBoolean();

    /** Weak values: a layout stays cached as long as one of its partitions is referenced. */
    private final Map<String, WeakReference<RedisQueueLayout>> layoutsByQueue = new ConcurrentHashMap<>();

    /** Creates a store that uses {@code redisson} but never shuts it down. */
    public RedisQueueStore(RedissonClient redisson, String prefix, ReplicaWait replicaWait, boolean acceptEviction) {
        this.prefix = prefix;
        this.runner = new ScriptRunner(redisson, prefix, replicaWait);
        this.clock = new RedisClock(runner, KeyNamespace.ofShared(prefix));
        this.wakeupSubscriber = new WakeupSubscriber(redisson, prefix, runner);
        this.serverValidator = new ServerValidator(
                runner, prefix, redisson.getConfig().isClusterConfig(), acceptEviction, replicaWait.replicaCount() > 0);
        this.registry = new QueueRegistry(prefix, runner);
        this.oversizedItemCleaner =
                new OversizedItemCleaner(prefix, runner, new FeedScriptExecutor(runner, prefix), registry);
        this.dataLossMonitor =
                new DataLossMonitor(runner, prefix, redisson.getConfig().isClusterConfig(), acceptEviction);
        this.periodicTasks = List.of(
                new PeriodicTask("The check for data loss", MONITOR_INTERVAL, dataLossMonitor::checkMasters),
                new PeriodicTask(
                        "The check of the wake-up channel", MONITOR_INTERVAL, wakeupSubscriber::checkPublishPermission),
                new PeriodicTask("Clean-up of unused queues", CLEANUP_INTERVAL, this::removeUnusedQueues),
                new PeriodicTask(
                        "Clean-up of oversized feed items",
                        CLEANUP_INTERVAL,
                        oversizedItemCleaner::removeUnreferencedItems));
        loadScripts(
                RedisQueueLayout.class,
                RedisPartition.class,
                FinishedSeriesMigration.class,
                UnresolvedHoldReporter.class);
    }

    /** Initializes classes that read their scripts from the jar, which would otherwise block an event loop. */
    private static void loadScripts(Class<?>... scriptOwners) {
        try {
            for (Class<?> scriptOwner : scriptOwners) {
                MethodHandles.lookup().ensureInitialized(scriptOwner);
            }
        } catch (IllegalAccessException e) {
            throw new LinkageError("A class of this package is inaccessible", e);
        }
    }

    @Override
    public void verifyServer() {
        clock.refresh().completeOnTimeout(null, 1, TimeUnit.SECONDS).join();
        serverValidator.validate();
    }

    @Override
    public void startMaintenance(DelayQueueMeter meter) {
        dataLossMonitor.addMeter(meter);
        periodicTasks.forEach(PeriodicTask::start);
    }

    @Override
    public long currentTimeMillis() {
        return clock.currentTimeMillis();
    }

    @Override
    public CompletableFuture<List<Partition>> openQueue(String queueCode, @Nullable Integer partitionCount) {
        if (!anyQueueOpened.getAndSet(true)) {
            wakeupSubscriber.checkPublishPermission();
        }
        CompletableFuture<?> markerInitialization = dataLossMonitor.initializeMarkers();
        return getQueueLayout(queueCode)
                .open(partitionCount)
                .thenCombine(markerInitialization, (partitions, ignored) -> List.copyOf(partitions));
    }

    @Override
    public CompletableFuture<List<Partition>> openQueueIfExists(String queueCode) {
        return registry.queueExists(queueCode)
                .thenCompose(
                        exists -> exists ? openQueue(queueCode, null) : CompletableFuture.completedFuture(List.of()));
    }

    @Override
    public LoggedHoldStore getLoggedHolds() {
        return new RedisLoggedHoldStore(prefix, runner, registry, dataLossMonitor);
    }

    /** Creates the registry of the recurrence rules that application instances have declared. */
    public RecurringRuleRegistry createRecurringRuleRegistry() {
        return new RedisRecurringRuleRegistry(prefix, runner);
    }

    @Override
    public CompletableFuture<List<Partition>> openQueueWithinLimit(String queueCode, @Nullable Integer partitionCount) {
        return registry.registerWithinLimit(queueCode).thenCompose(ignored -> openQueue(queueCode, partitionCount));
    }

    /** Creates the store for admin operations on the same queues. */
    public AdminStore createAdminStore() {
        loadScripts(RedisAdminPartition.class, RedisMovePartition.class, HistorySearch.class);
        return new RedisAdminStore(
                prefix, registry, this::getQueueLayout, layoutsByQueue.keySet(), oversizedItemCleaner);
    }

    private RedisQueueLayout getQueueLayout(String queueCode) {
        synchronized (layoutsByQueue) {
            WeakReference<RedisQueueLayout> cachedLayoutRef = layoutsByQueue.get(queueCode);
            RedisQueueLayout layout = cachedLayoutRef == null ? null : cachedLayoutRef.get();
            if (layout == null) {
                layout = new RedisQueueLayout(queueCode, prefix, runner, wakeupSubscriber, registry);
                layoutsByQueue.put(queueCode, new WeakReference<>(layout));
            }
            return layout;
        }
    }

    private CompletableFuture<?> removeUnusedQueues() {
        layoutsByQueue.values().removeIf(layoutRef -> layoutRef.refersTo(null));
        return registry.removeUnusedQueues(WRITE_IDLE_TIMEOUT, CONSUMER_IDLE_TIMEOUT);
    }

    @Override
    public void close() {
        periodicTasks.forEach(PeriodicTask::close);
        wakeupSubscriber.close();
        runner.close();
    }
}
