package io.delayqueue.internal.redis.transport;

import static io.delayqueue.internal.redis.codec.ScriptArgs.encodeArg;

import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.WakeupListener;
import io.delayqueue.internal.support.DelayScheduler;
import io.delayqueue.internal.support.retry.Futures;
import java.security.SecureRandom;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import lombok.extern.slf4j.Slf4j;
import org.jspecify.annotations.Nullable;
import org.redisson.api.RTopic;
import org.redisson.api.RedissonClient;
import org.redisson.api.listener.BaseStatusListener;
import org.redisson.client.codec.StringCodec;

/**
 * Subscribes to wake-ups. All queues share one Pub/Sub channel, since the client's subscriptions are limited and shared
 * with the application. A message is a partition's hash tag, optionally with a due time ({@code publish-wakeup.lua}), or
 * a probe. Consumers poll every second unless the {@link WakeupMonitor} receives probes, so a lost wake-up delays a
 * message by at most that. Listeners run on Redisson's threads.
 */
@Slf4j
public final class WakeupSubscriber implements AutoCloseable {

    private static final LuaScript WAKE_CONSUMERS = LuaScript.load("queue/wake-consumers");

    private final String keyPrefix;
    private final ScriptRunner runner;
    private final RTopic topic;
    private final String instanceId = Long.toHexString(new SecureRandom().nextLong());
    private final WakeupProbeSender probeSender;
    private final WakeupMonitor monitor;
    private final Map<String, List<WakeupListener>> listenersByHashTag = new ConcurrentHashMap<>();
    private @Nullable CompletableFuture<Integer> subscription;
    private @Nullable CompletableFuture<Integer> statusSubscription;
    private boolean warningLogged;
    private boolean closed;

    public WakeupSubscriber(RedissonClient redisson, String keyPrefix, ScriptRunner runner) {
        this.keyPrefix = keyPrefix;
        this.runner = runner;
        this.topic = redisson.getTopic(keyPrefix + ":wake", StringCodec.INSTANCE);
        this.probeSender = new WakeupProbeSender(
                runner, keyPrefix, redisson.getConfig().isClusterConfig(), getChannelName(), instanceId);
        this.monitor = new WakeupMonitor(probeSender, DelayScheduler.SYSTEM, this::wakeAll);
    }

    /** Returns the id under which this instance sends its heartbeat. */
    public String getInstanceId() {
        return instanceId;
    }

    /** See {@link Partition.Subscription#isReliable}. */
    public boolean isReliable() {
        return monitor.isReliable();
    }

    /**
     * Publishes a probe on each master, without waiting for the replies. If an ACL denies that, the consumers of all
     * instances poll, since they would miss the wake-ups of this instance's writes.
     */
    public CompletableFuture<?> checkPublishPermission() {
        return Futures.callCatchingExceptions(() -> {
            probeSender.listHashTags().forEach(probeSender::publishProbe);
            return CompletableFuture.completedFuture(null);
        });
    }

    /** Makes the consumers of the partition with {@code hashTag} poll, on all instances. */
    public CompletableFuture<?> publishWakeup(String hashTag) {
        return Futures.callCatchingExceptions(() -> runner.run(
                WAKE_CONSUMERS,
                new KeyNamespace(keyPrefix, hashTag),
                encodeArg(""),
                encodeArg(getChannelName()),
                encodeArg(hashTag)));
    }

    /** Returns the channel name with the NameMapper applied, since Redisson does not map a script's arguments. */
    public String getChannelName() {
        return topic.getChannelNames().get(0);
    }

    public synchronized Partition.Subscription addListener(String hashTag, WakeupListener listener) {
        List<WakeupListener> listeners =
                listenersByHashTag.computeIfAbsent(hashTag, key -> new CopyOnWriteArrayList<>());
        listeners.add(listener);
        if (subscription == null) {
            subscribe();
        }
        return new Partition.Subscription() {
            @Override
            public boolean isReliable() {
                return monitor.isReliable();
            }

            @Override
            public void close() {
                listeners.remove(listener);
            }
        };
    }

    private synchronized void subscribe() {
        if (closed) {
            return;
        }
        subscription = Futures.callCatchingExceptions(
                () -> topic.addListenerAsync(String.class, (channel, message) -> handleMessage(message))
                        .toCompletableFuture());
        subscription.whenComplete((listenerId, error) -> {
            if (error == null) {
                addStatusListener();
            } else {
                onSubscribeFailure(error);
            }
        });
    }

    /** Wake-ups that were published before a subscription, or during a reconnect, are lost. */
    private synchronized void addStatusListener() {
        wakeAll();
        if (!closed) {
            statusSubscription = Futures.callCatchingExceptions(() -> topic.addListenerAsync(new BaseStatusListener() {
                        @Override
                        public void onSubscribe(String channel) {
                            wakeAll();
                        }
                    })
                    .toCompletableFuture());
            // Without this listener a short reconnect would be undetected, so consumers then keep polling.
            statusSubscription.thenRun(monitor::start);
        }
    }

    private void handleMessage(String message) {
        String[] fields = message.split(" ", -1);
        List<WakeupListener> listeners = listenersByHashTag.getOrDefault(fields[0], List.of());
        if (fields.length != 3) {
            listeners.forEach(WakeupListener::onWakeup);
        } else if (fields[0].isEmpty()) {
            monitor.onProbeReceived(fields[1], Long.parseLong(fields[2]));
        } else {
            listeners.forEach(
                    listener -> listener.onMessageScheduled(Long.parseLong(fields[1]), Long.parseLong(fields[2])));
        }
    }

    private void wakeAll() {
        listenersByHashTag.values().forEach(listeners -> listeners.forEach(WakeupListener::onWakeup));
    }

    private synchronized void onSubscribeFailure(Throwable error) {
        if (!warningLogged && !closed) {
            warningLogged = true;
            log.warn(
                    "Cannot subscribe to {}; retrying every 5 s. Until then, messages may start up to 1 s late: {}",
                    getChannelName(),
                    RedisExceptionTranslator.translate(error).getMessage());
        }
        CompletableFuture.delayedExecutor(5, TimeUnit.SECONDS, Runnable::run).execute(this::subscribe);
    }

    @Override
    public synchronized void close() {
        closed = true;
        monitor.close();
        if (statusSubscription != null) {
            statusSubscription.thenAccept(topic::removeListenerAsync);
        }
        if (subscription != null) {
            subscription.thenAccept(topic::removeListenerAsync);
        }
    }
}
