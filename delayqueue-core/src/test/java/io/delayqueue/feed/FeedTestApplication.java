package io.delayqueue.feed;

import io.delayqueue.DeadFilter;
import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.Delivery;
import io.delayqueue.FeedStatus;
import io.delayqueue.MessageSummary;
import io.delayqueue.PayloadCodec;
import io.delayqueue.QueueCounts;
import io.delayqueue.QueueSettings;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.engine.RecordingHandler;
import io.delayqueue.internal.feed.batch.FeedSource;
import io.delayqueue.internal.feed.batch.SourcePoller;
import io.delayqueue.internal.producer.FeedWriter;
import io.delayqueue.json.Jackson2Codec;
import io.delayqueue.redis.RedisSettings;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.ErrorReplyException;
import io.delayqueue.testbed.RedisServer;
import io.delayqueue.testbed.RedisTopology;
import java.lang.reflect.Type;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.awaitility.Awaitility;
import org.redisson.api.RedissonClient;

/** Simulates one application instance with an engine, one queue and its feeds. */
final class FeedTestApplication implements AutoCloseable {

    private static final AtomicInteger QUEUE_CODE_COUNTER = new AtomicInteger();

    final String queueCode;
    final DelayQueueEngine engine;
    final RedisDelayQueueUtil util;
    final RedissonMigration migration;
    final Feeds feeds;
    final Collection<DelayQueueEvent> events = new ConcurrentLinkedQueue<>();
    private final RedisStore store;
    private final Collection<ReceivedMessage> receivedMessages = new ConcurrentLinkedQueue<>();

    record ReceivedMessage(Object payload, Delivery delivery, long receivedAtMillis) {}

    record Order(long id, String note) {}

    /** Runs before each payload is written as JSON. */
    interface SerializationHook {
        void beforeSerialize(Object payload);
    }

    private record InterceptingCodec(PayloadCodec delegate, SerializationHook serializationHook)
            implements PayloadCodec {
        @Override
        public byte[] write(Object payload) {
            serializationHook.beforeSerialize(payload);
            return delegate.write(payload);
        }

        @Override
        public Reader readerFor(Type type) {
            return delegate.readerFor(type);
        }
    }

    FeedTestApplication(RedissonClient client, String queueCode, FeedSettings.FeedSettingsBuilder feedSettingsBuilder) {
        this(client, queueCode, feedSettingsBuilder, QueueSettings.DEFAULTS.toBuilder());
    }

    FeedTestApplication(
            RedissonClient client,
            String queueCode,
            FeedSettings.FeedSettingsBuilder feedSettingsBuilder,
            QueueSettings.QueueSettingsBuilder queueSettingsBuilder) {
        this(client, queueCode, feedSettingsBuilder, queueSettingsBuilder, payload -> {});
    }

    FeedTestApplication(
            RedissonClient client,
            String queueCode,
            FeedSettings.FeedSettingsBuilder feedSettingsBuilder,
            SerializationHook serializationHook) {
        this(client, queueCode, feedSettingsBuilder, QueueSettings.DEFAULTS.toBuilder(), serializationHook);
    }

    private FeedTestApplication(
            RedissonClient client,
            String queueCode,
            FeedSettings.FeedSettingsBuilder feedSettingsBuilder,
            QueueSettings.QueueSettingsBuilder queueSettingsBuilder,
            SerializationHook serializationHook) {
        this.queueCode = queueCode;
        FeedSettings feedSettings = feedSettingsBuilder.build();
        feeds = new Feeds(client, RedisSettings.DEFAULTS, ignoredQueueCode -> feedSettings);
        store = new RedisStore(client);
        engine = DelayQueueEngine.builder(store)
                .codec(new InterceptingCodec(new Jackson2Codec(List.of()), serializationHook))
                .defaults(queueSettingsBuilder.build())
                .feeds(feeds)
                .listener(events::add)
                .build();
        util = new RedisDelayQueueUtil(feeds, engine::intake);
        migration = new RedissonMigration(feeds, engine::intake);
    }

    static String createQueueCode() {
        return "queue-" + QUEUE_CODE_COUNTER.incrementAndGet();
    }

    static FeedSettings.FeedSettingsBuilder createFeedSettingsBuilder() {
        return FeedSettings.NONE.toBuilder();
    }

    static QueueSettings.QueueSettingsBuilder createShortLeaseSettings() {
        return QueueSettings.DEFAULTS.toBuilder().lease(Duration.ofSeconds(2));
    }

    static String createListItem(long dueMillis, String content) {
        return "{\"delayTime\":" + dueMillis + ",\"content\":" + content + "}";
    }

    static void waitUntil(Callable<Boolean> condition) {
        Awaitility.await()
                .atMost(RecordingHandler.TIMEOUT)
                .pollInterval(Duration.ofMillis(10))
                .until(condition);
    }

    /** Runs a command on the master that owns its key. */
    static Object executeCommand(RedisTopology redis, String... arguments) {
        for (RedisServer master : redis.getMasters()) {
            try {
                return master.executeCommand(arguments);
            } catch (ErrorReplyException e) {
                if (!e.getMessage().startsWith("MOVED")) {
                    throw e;
                }
            }
        }
        throw new IllegalStateException("No master has the key");
    }

    FeedTestApplication startHandler(Type type) {
        engine.handler(type, new DelayQueueHandler<Object>() {
            @Override
            public String queueCode() {
                return queueCode;
            }

            @Override
            public void execute(Object payload, Delivery delivery) {
                receivedMessages.add(new ReceivedMessage(payload, delivery, System.currentTimeMillis()));
            }
        });
        engine.start();
        return this;
    }

    List<ReceivedMessage> getReceivedMessages() {
        return List.copyOf(receivedMessages);
    }

    List<Object> getPayloads() {
        return receivedMessages.stream().map(ReceivedMessage::payload).toList();
    }

    List<Object> awaitPayloads(int minCount) {
        waitUntil(() -> receivedMessages.size() >= minCount);
        return getPayloads();
    }

    /** Waits until nothing in the engine is waiting or running. */
    void awaitDrained() {
        waitUntil(() -> getQueueCounts().waiting() == 0 && getQueueCounts().running() == 0);
    }

    FeedWriter createFeedWriter() {
        return (FeedWriter) engine.intake(queueCode);
    }

    /** Creates a poller that the test calls directly, without a feed thread. */
    SourcePoller createPoller(FeedSource source, SourcePoller.PollMode pollMode, Duration lease) {
        return new SourcePoller(
                source,
                pollMode,
                queueCode,
                createFeedWriter().getSettings().toBuilder().lease(lease).build());
    }

    FeedSource createListSource(String key) {
        return FeedSource.ofList(feeds.feedFactory.getClient().scripts(), key);
    }

    /** Returns the error message of each dead letter. */
    List<String> getDeadLetterErrors() {
        return new StoreAdmin(store.admin())
                .dead(queueCode, DeadFilter.ALL, null, 100).messages().stream()
                        .map(MessageSummary::error)
                        .toList();
    }

    QueueCounts getQueueCounts() {
        return engine.count(queueCode);
    }

    String getFeedError() {
        return engine.feedStatus().stream()
                .map(FeedStatus::problem)
                .filter(Objects::nonNull)
                .findFirst()
                .orElse("");
    }

    @Override
    public void close() {
        util.close();
        engine.close();
    }
}
