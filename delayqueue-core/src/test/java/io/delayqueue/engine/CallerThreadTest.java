package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import io.delayqueue.ScheduleResult;
import io.delayqueue.testbed.LatencyProxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** Tests writes from threads with a nearly full stack, from Redisson's network threads and from concurrent threads. */
class CallerThreadTest extends AbstractRedisTest {

    private int overflowCount;
    private int storedCount;

    @Test
    void stackOverflowAtAnyDepthFailsOnlyCurrentWrite() {
        DelayQueueService service = startProducer();
        Runnable scheduleAction =
                () -> service.schedule(QUEUE_CODE, DelayedMessage.of("x").after(HOUR));
        scheduleAction.run();

        CompletableFuture.runAsync(
                        () -> invokeAtEachStackDepth(scheduleAction),
                        task -> new Thread(null, task, "small-stack", 512 << 10).start())
                .join();

        scheduleAction.run();
        assertThat(overflowCount).isGreaterThan(20);
        assertThat(getQueueCounts().waiting()).isEqualTo(storedCount + 2);
    }

    private void invokeAtEachStackDepth(Runnable scheduleAction) {
        try {
            invokeAtEachStackDepth(scheduleAction);
        } catch (StackOverflowError expected) {
            // The recursion ends here; scheduleAction then runs once per frame as the stack unwinds.
        }
        try {
            if (storedCount < 200) {
                scheduleAction.run();
                storedCount++;
            }
        } catch (StackOverflowError e) {
            overflowCount++;
        }
    }

    @Test
    void blockingCallOnNetworkThreadFailsFastAndAsyncCallSucceeds() {
        DelayQueueService service = startProducer();
        DelayedMessage message = DelayedMessage.of("x").after(HOUR);
        CompletableFuture<Object> takeFuture =
                redis.getClient().getBlockingQueue("signal").takeAsync().toCompletableFuture();
        CompletableFuture<ScheduleResult> result = takeFuture.thenCompose(signal -> {
            assertThatIllegalStateException()
                    .isThrownBy(() -> service.schedule(QUEUE_CODE, message))
                    .withMessageContaining("scheduleAsync");
            assertThatIllegalStateException().isThrownBy(() -> service.scheduleAll(QUEUE_CODE, List.of(message)));
            assertThatIllegalStateException().isThrownBy(() -> service.cancel(QUEUE_CODE, "a"));
            return service.scheduleAsync(QUEUE_CODE, message);
        });

        redis.getClient().getBlockingQueue("signal").add("go");

        assertThat(result.join().outcome()).isEqualTo(Outcome.CREATED);
        assertThat(getQueueCounts().waiting()).isEqualTo(1);
    }

    @Test
    void perThreadWriteOrderIsPreservedUnderNetworkLatency() {
        try (LatencyProxy latencyProxy = LatencyProxy.start(redis, Duration.ofMillis(2))) {
            Config config = new Config().setNettyThreads(4);
            config.useSingleServer().setAddress("redis://127.0.0.1:" + latencyProxy.getPort());
            RedissonClient client = Redisson.create(config);
            try (DelayQueueEngine engine = createEngineBuilder(client).build()) {
                IntStream.range(0, 4)
                        .mapToObj(threadIndex -> CompletableFuture.runAsync(
                                () -> scheduleNumberedMessages(engine.service(), threadIndex + ":"),
                                task -> new Thread(task).start()))
                        .toList()
                        .forEach(CompletableFuture::join);
            } finally {
                client.shutdown();
            }
        }
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE);
        startConsumer(createSettingsBuilder().concurrency(1), handler);

        handler.awaitMessages(4000);
        for (int threadIndex = 0; threadIndex < 4; threadIndex++) {
            String payloadPrefix = threadIndex + ":";
            assertThat(handler.getPayloads())
                    .filteredOn(payload -> payload.startsWith(payloadPrefix))
                    .hasSize(1000)
                    .isSorted();
        }
    }

    private static void scheduleNumberedMessages(DelayQueueService service, String payloadPrefix) {
        List<DelayedMessage> bulkMessages = new ArrayList<>();
        for (int i = 1000; i < 2000; i++) {
            if (i < 1300) {
                service.scheduleAsync(QUEUE_CODE, DelayedMessage.of(payloadPrefix + i));
            } else {
                bulkMessages.add(DelayedMessage.of(payloadPrefix + i));
            }
        }
        service.scheduleAll(QUEUE_CODE, bulkMessages);
    }
}
