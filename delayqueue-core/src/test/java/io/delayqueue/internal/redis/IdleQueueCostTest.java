package io.delayqueue.internal.redis;

import static io.delayqueue.internal.redis.EngineFixture.createIds;
import static io.delayqueue.internal.redis.EngineFixture.createMessage;
import static io.delayqueue.internal.redis.IdleQueueFixture.awaitPayload;
import static io.delayqueue.internal.redis.IdleQueueFixture.countCalls;
import static io.delayqueue.internal.redis.IdleQueueFixture.readCommandStats;
import static io.delayqueue.internal.redis.IdleQueueFixture.waitUntilIdle;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.delayqueue.QueueSettings;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.engine.RecordingHandler;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Counts the Redis commands of idle consumers. */
class IdleQueueCostTest {

    @AutoClose
    private final IdleQueueFixture server = new IdleQueueFixture();

    private final EngineFixture queue = server.createQueue();

    @Test
    @Tag("slow")
    void messageThatBecomesDueCostsFewerThan80CommandsWith20Instances() {
        DelayQueueEngine producer = queue.startEngine(server.createStore(), QueueSettings.DEFAULTS);
        for (int i = 1; i < 20; i++) {
            queue.startEngine(server.createStore(), QueueSettings.DEFAULTS);
        }
        producer.service().schedule(queue.queueCode, createMessage("warm-up"));
        awaitPayload(queue, "warm-up");
        // A pause of the JVM makes all consumers poll, so the measurement may be repeated.
        await().atMost(Duration.ofMinutes(3)).untilAsserted(() -> {
            waitUntilIdle(server.redis);
            int deliveredCount = queue.handler.getPayloads().size();
            server.redis.executeCommand("CONFIG", "RESETSTAT");
            producer.service().schedule(queue.queueCode, createMessage("due").after(Duration.ofMillis(50)));
            queue.handler.awaitMessages(deliveredCount + 1);
            server.redis.executeCommand("WAIT", "9", "50");
            String stats = readCommandStats(server.redis);
            // The message needs one PUBLISH and two ZADDs. Any other is a probe (4 commands) or a heartbeat (3).
            long periodicCommandCount = 4 * (countCalls(stats, "publish") - 1) + 3 * (countCalls(stats, "zadd") - 2);
            assertThat(countCalls(stats, "(?!info|wait|config)[a-z]+") - periodicCommandCount)
                    .isLessThan(80);
        });
    }

    @Test
    @Tag("slow")
    void idleQueueCostsLessThanOneCommandPerSecond() {
        int queueCount = 100;
        DelayQueueEngine engine = queue.startEngine(server.createStore(), QueueSettings.DEFAULTS);
        for (String queueCode : createIds("idle-", queueCount - 1)) {
            engine.handler(String.class, new RecordingHandler(queueCode));
            engine.service().schedule(queueCode, createMessage("far").after(Duration.ofDays(1)));
        }
        waitUntilIdle(server.redis);
        long initialCount = countCalls(readCommandStats(server.redis), "(?!info|wait)[a-z]+");
        // One minute includes every periodic task.
        for (int second = 0; second < 60; second++) {
            server.redis.executeCommand("WAIT", "9", "1000");
        }
        long commandCount = countCalls(readCommandStats(server.redis), "(?!info|wait)[a-z]+") - initialCount;
        assertThat(commandCount).isLessThan(60L * queueCount);
    }
}
