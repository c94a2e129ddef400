package io.delayqueue.upgrade;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.QueueSettings;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.redis.RedisStore;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.redisson.Redisson;
import org.redisson.config.Config;

/**
 * The workload of {@link ReleaseComparison}, which compiles against both versions. Reads commands from standard input
 * ({@code store}, {@code drain} or {@code fail-once}, followed by a message count), and prints each command's
 * throughput in messages per second. {@code store} takes an optional number of groups. {@code args[0]} is the Redis
 * address.
 */
public final class ThroughputWorkload implements DelayQueueHandler<String> {

    private static final String QUEUE_CODE = "orders";
    private static final int STACK_DEPTH = 60;

    private volatile CountDownLatch remainingMessages = new CountDownLatch(0);
    private volatile boolean failFirstAttempt;

    public static void main(String[] args) throws Exception {
        Config config = new Config();
        config.useSingleServer().setAddress(args[0]);
        ThroughputWorkload workload = new ThroughputWorkload();
        DelayQueueEngine engine = DelayQueueEngine.builder(new RedisStore(Redisson.create(config)))
                .defaults(QueueSettings.DEFAULTS.toBuilder()
                        .concurrency(8)
                        .retryDelays(List.of(Duration.ZERO))
                        .build())
                .handler(String.class, workload)
                .build();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] tokens = line.split(" ");
            int messageCount = Integer.parseInt(tokens[1]);
            int groupCount = tokens.length > 2 ? Integer.parseInt(tokens[2]) : 0;
            long startNanos = System.nanoTime();
            if (tokens[0].equals("store")) {
                engine.service().scheduleAll(QUEUE_CODE, createMessages(messageCount, groupCount));
            } else {
                workload.drainQueue(engine, messageCount, tokens[0].equals("fail-once"));
            }
            System.out.println("rate " + messageCount * 1e9 / (System.nanoTime() - startNanos));
        }
    }

    private static List<DelayedMessage> createMessages(int messageCount, int groupCount)
            throws ReflectiveOperationException {
        DelayedMessage message = DelayedMessage.of("x".repeat(100));
        if (groupCount == 0) {
            return Collections.nCopies(messageCount, message);
        }
        // A direct call would not compile against version 0.1.0.
        Method groupMethod = DelayedMessage.class.getMethod("group", String.class);
        List<DelayedMessage> messages = new ArrayList<>(messageCount);
        for (int i = 0; i < messageCount; i++) {
            messages.add((DelayedMessage) groupMethod.invoke(message, "group-" + i % groupCount));
        }
        return messages;
    }

    private void drainQueue(DelayQueueEngine engine, int messageCount, boolean failOnce) throws InterruptedException {
        remainingMessages = new CountDownLatch(messageCount);
        failFirstAttempt = failOnce;
        engine.start();
        remainingMessages.await();
        engine.stop(Duration.ofSeconds(10)).join();
    }

    @Override
    public String queueCode() {
        return QUEUE_CODE;
    }

    @Override
    public void execute(String payload, Delivery delivery) throws IOException {
        if (failFirstAttempt && delivery.attempt() == 1) {
            throwAtStackDepth(STACK_DEPTH, delivery.id());
        }
        remainingMessages.countDown();
    }

    private static void throwAtStackDepth(int remainingDepth, String id) throws IOException {
        if (remainingDepth == 1) {
            throw new IOException("503 for " + id);
        }
        throwAtStackDepth(remainingDepth - 1, id);
    }
}
