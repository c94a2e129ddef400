package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueService;
import io.delayqueue.QueueCounts;
import io.delayqueue.QueueSettings;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.TestInstance;
import org.redisson.api.RedissonClient;

/** Base class that starts one Redis server per test class, and closes all engines and flushes Redis after each test. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class AbstractRedisTest {

    static final String QUEUE_CODE = "orders";
    static final Duration HOUR = Duration.ofHours(1);

    @AutoClose
    final RedisServer redis = RedisServer.start();

    final List<DelayQueueEvent> events = new CopyOnWriteArrayList<>();
    /** Blocks handlers until the test counts it down; {@link #resetFixture} counts it down after each test. */
    CountDownLatch handlerLatch = new CountDownLatch(1);

    private final List<DelayQueueEngine> engines = new ArrayList<>();

    static QueueSettings.QueueSettingsBuilder createSettingsBuilder() {
        return QueueSettings.DEFAULTS.toBuilder();
    }

    static ConditionFactory await() {
        return Awaitility.await().atMost(RecordingHandler.TIMEOUT).pollInterval(Duration.ofMillis(5));
    }

    static Duration ofMillis(long millis) {
        return Duration.ofMillis(millis);
    }

    EngineBuilder createEngineBuilder(RedissonClient client) {
        return DelayQueueEngine.builder(new RedisStore(client)).listener(events::add);
    }

    DelayQueueEngine startEngine(EngineBuilder builder) {
        DelayQueueEngine engine = builder.build();
        engines.add(engine);
        engine.start();
        return engine;
    }

    DelayQueueEngine startConsumer(QueueSettings.QueueSettingsBuilder settings, RecordingHandler handler) {
        return startEngine(createEngineBuilder(redis.getClient())
                .defaults(settings.build())
                .handler(String.class, handler));
    }

    DelayQueueService startProducer() {
        return startEngine(createEngineBuilder(redis.getClient())).service();
    }

    QueueCounts getQueueCounts() {
        return engines.get(0).count(QUEUE_CODE);
    }

    /** Waits until Redis contains only queue metadata and history, and no key that stores messages. */
    void awaitNoMessageKeys() {
        await().untilAsserted(() -> assertThat(redis.getClient().getKeys().getKeysStream())
                .allMatch(key -> key.matches(".*:(meta|consumers|instances|history|queues)")));
    }

    /** Makes idle consumers read {@link #QUEUE_CODE} again, after a test has edited its keys. */
    void wakeConsumers() {
        redis.executeCommand("PUBLISH", "delayqueue:wake", QUEUE_CODE);
    }

    long getRedisTimeMicros() {
        List<?> timeReply = (List<?>) redis.executeCommand("TIME");
        return Long.parseLong(timeReply.get(0).toString()) * 1_000_000
                + Long.parseLong(timeReply.get(1).toString());
    }

    /** Waits for {@code duration} on the Redis clock, typically to assert that an event does not occur in that time. */
    void awaitRedisTimeElapsed(Duration duration) {
        long deadlineMicros = getRedisTimeMicros() + duration.toNanos() / 1000;
        await().pollInterval(ofMillis(50)).until(() -> getRedisTimeMicros() >= deadlineMicros);
    }

    @AfterEach
    void resetFixture() {
        handlerLatch.countDown();
        engines.forEach(DelayQueueEngine::close);
        engines.clear();
        events.clear();
        handlerLatch = new CountDownLatch(1);
        redis.executeCommand("FLUSHALL");
    }
}
