package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.ConsumerStatus;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.QueueCounts;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.ChildJvm;
import io.netty.util.concurrent.EventExecutor;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.connection.ServiceManager;

class SmallHeapTest extends AbstractRedisTest {

    private static final String HEAP_EXHAUSTION_QUEUE = "heap-exhaustion";

    private static volatile Object[] retainedMemory;
    private static volatile boolean clientPaused;

    /**
     * Runs a consumer of two queues in a child JVM, and prints its health status for each line on standard input.
     *
     * @param args the Redis address, then the concurrency and the lease in milliseconds of {@code QUEUE_CODE}
     */
    public static void main(String[] args) throws IOException {
        RedissonClient client = ChildJvmClientFactory.createClient(args[0]);
        RecordingHandler.HandlerAction heapExhaustingAction = (payload, delivery) -> {
            try {
                pauseClientThreads(client);
                exhaustHeap();
            } finally {
                clientPaused = false;
            }
        };
        DelayQueueHandler<String> orderHandler = new DelayQueueHandler<>() {
            @Override
            public String queueCode() {
                return QUEUE_CODE;
            }

            @Override
            public void execute(String payload, Delivery delivery) throws InterruptedException {
                TimeUnit.MILLISECONDS.sleep(payload.length() > 1000 ? 100 : 0);
            }
        };
        DelayQueueEngine engine = DelayQueueEngine.builder(new RedisStore(client))
                .queue(
                        HEAP_EXHAUSTION_QUEUE,
                        createSettingsBuilder()
                                .lease(ofMillis(2000))
                                .retryDelays(List.of())
                                .build())
                .queue(
                        QUEUE_CODE,
                        createSettingsBuilder()
                                .concurrency(Integer.parseInt(args[1]))
                                .lease(ofMillis(Long.parseLong(args[2])))
                                .retryDelays(Collections.nCopies(100, ofMillis(10)))
                                .build())
                .handler(String.class, new RecordingHandler(HEAP_EXHAUSTION_QUEUE, heapExhaustingAction))
                .handler(String.class, orderHandler)
                .listener(event -> System.out.println("event " + event.queueCode()))
                .build();
        engine.start();
        System.out.println("started");
        while (System.in.read() >= 0) {
            System.out.println("healthy " + engine.status().stream().allMatch(ConsumerStatus::healthy));
        }
    }

    /**
     * Parks Redisson's timer and event loop threads while {@code clientPaused} is true. An OutOfMemoryError can
     * terminate them and Redisson does not restart them, so the test exposes only the engine's threads to the error.
     */
    private static void pauseClientThreads(RedissonClient client) throws InterruptedException {
        ServiceManager serviceManager = ((Redisson) client).getServiceManager();
        Semaphore pausedSignal = new Semaphore(0);
        Runnable pauseTask = () -> {
            pausedSignal.release();
            while (clientPaused) {
                LockSupport.parkNanos(1_000_000);
            }
        };
        clientPaused = true;
        serviceManager.newTimeout(timeout -> pauseTask.run(), 0, TimeUnit.MILLISECONDS);
        pausedSignal.acquire();
        for (EventExecutor eventLoop : serviceManager.getGroup()) {
            eventLoop.execute(pauseTask);
            pausedSignal.acquire();
        }
    }

    /** Keeps the heap full for 300 ms, so that allocations on other threads also throw OutOfMemoryError. */
    private static void exhaustHeap() throws InterruptedException {
        try {
            for (int arrayLength = 1 << 18; arrayLength > 0; arrayLength /= 8) {
                try {
                    while (true) {
                        Object[] chunk = new Object[arrayLength];
                        chunk[0] = retainedMemory;
                        retainedMemory = chunk;
                    }
                } catch (OutOfMemoryError expectedError) {
                    // Smaller arrays may still fit.
                }
            }
            Thread.sleep(300);
            retainedMemory = new Object[1 << 20];
        } finally {
            retainedMemory = null;
        }
    }

    @Test
    void consumersSurviveHandlerThatExhaustsHeap() {
        DelayQueueEngine producer = startEngine(createEngineBuilder(redis.getClient()));
        try (ChildJvm child =
                ChildJvm.start(List.of("-Xmx48m"), SmallHeapTest.class, redis.getAddress(), "4", "2000")) {
            child.awaitLine("started");
            for (int iteration = 1; iteration <= 3; iteration++) {
                producer.service().schedule(HEAP_EXHAUSTION_QUEUE, "x", ofMillis(200));
                int expectedDeadCount = iteration;
                await().until(() -> {
                    producer.service().scheduleAll(QUEUE_CODE, Collections.nCopies(5, DelayedMessage.of("x")));
                    return producer.count(HEAP_EXHAUSTION_QUEUE).dead() == expectedDeadCount;
                });
            }

            await().untilAsserted(() -> assertThat(getQueueCounts())
                    .as(() -> String.join("\n", child.getOutput()))
                    .isEqualTo(QueueCounts.EMPTY));
            await().until(() -> {
                child.sendLine("");
                return child.awaitLine("healthy").endsWith("true");
            });
        }
    }

    @Test
    void largeSlowMessagesAfterSmallFastMessagesDoNotExhaustHeap() {
        DelayQueueService service = startProducer();
        service.scheduleAll(QUEUE_CODE, Collections.nCopies(5000, DelayedMessage.of("x")));
        for (int i = 0; i < 12; i++) {
            service.scheduleAll(QUEUE_CODE, Collections.nCopies(10, DelayedMessage.of("x".repeat(1_000_000))));
        }

        try (ChildJvm child = ChildJvm.start(
                List.of("-Xmx96m", "-XX:+ExitOnOutOfMemoryError"),
                SmallHeapTest.class,
                redis.getAddress(),
                "64",
                "30000")) {
            await().pollInterval(ofMillis(50))
                    .until(() -> !child.isAlive() || getQueueCounts().equals(QueueCounts.EMPTY));

            assertThat(child.getOutput()).noneMatch(line -> line.contains("OutOfMemory") || line.startsWith("event"));
            assertThat(getQueueCounts()).isEqualTo(QueueCounts.EMPTY);
        }
    }
}
