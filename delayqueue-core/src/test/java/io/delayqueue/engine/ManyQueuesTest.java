package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.ConsumerStatus;
import io.delayqueue.DelayedMessage;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.LatencyProxy;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

class ManyQueuesTest extends AbstractRedisTest {

    private static long countThreadsMatching(String pattern) {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().matches(pattern))
                .count();
    }

    @Test
    void queuesAbove1000ShareThreadAndStopIndependently() {
        List<RecordingHandler> handlers = IntStream.range(0, 1010)
                .mapToObj(i -> new RecordingHandler("shop-" + i))
                .toList();
        EngineBuilder builder = createEngineBuilder(redis.getClient());
        handlers.forEach(handler -> builder.handler(String.class, handler));
        DelayQueueEngine engine = startEngine(builder);
        assertThat(countThreadsMatching("delayqueue-shop-\\d+")).isEqualTo(1000);
        assertThat(countThreadsMatching("delayqueue-consumers")).isEqualTo(1);

        engine.removeHandler("shop-1005").join();
        List<RecordingHandler> sharedThreadHandlers = handlers.subList(1000, 1010);
        sharedThreadHandlers.forEach(handler -> engine.service().schedule(handler.queueCode(), "x", ofMillis(100)));

        sharedThreadHandlers.stream()
                .filter(handler -> handler != handlers.get(1005))
                .forEach(handler -> handler.awaitMessages(1));
        engine.stop(HOUR).join();
        assertThat(handlers.get(1005).getReceivedMessages()).isEmpty();
        await().until(() -> countThreadsMatching("delayqueue-(consumers|shop-\\d+)") == 0);
    }

    @Test
    @Tag("slow")
    void maxHandlerCountWorksWithDefaultClientWithoutExhaustingConnectionPool() {
        List<RecordingHandler> handlers = IntStream.range(0, 5000)
                .mapToObj(i -> new RecordingHandler("tenant-" + i))
                .toList();
        try (LatencyProxy latencyProxy = LatencyProxy.start(redis, Duration.ofMillis(1))) {
            Config config = new Config();
            config.useSingleServer().setAddress("redis://127.0.0.1:" + latencyProxy.getPort());
            RedissonClient client = Redisson.create(config);
            EngineBuilder builder = DelayQueueEngine.builder(new RedisStore(client));
            handlers.forEach(handler -> builder.handler(String.class, handler));
            try (DelayQueueEngine engine = builder.build()) {
                engine.start();

                DelayedMessage message = DelayedMessage.of("x").after(Duration.ofSeconds(3));
                handlers.stream()
                        .map(handler -> engine.service().scheduleAsync(handler.queueCode(), message))
                        .toList()
                        .forEach(CompletableFuture::join);
                await().until(() -> client.getAtomicLong("application-counter").incrementAndGet() > 0
                        && handlers.stream()
                                .noneMatch(
                                        handler -> handler.getReceivedMessages().isEmpty()));

                assertThat(engine.status()).allMatch(ConsumerStatus::healthy);
                // Redisson opens 24 connections at startup, and more only when all of them are in use.
                assertThat(Integer.parseInt(redis.getInfoField("connected_clients")))
                        .isLessThan(32);
            } finally {
                client.shutdown();
            }
        }
        assertThat(handlers).allMatch(handler -> handler.getReceivedMessages().size() == 1);
    }
}
