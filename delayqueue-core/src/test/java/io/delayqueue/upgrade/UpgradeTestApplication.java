package io.delayqueue.upgrade;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.QueueSettings;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.redis.RedisStore;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/**
 * The application that {@link UpgradeTest} runs on an earlier release. Its arguments are the Redis address and the
 * partition count. It reads one command per line from standard input, and prints one reply line for each.
 *
 * <p>The handler blocks forever if the message id starts with "block", and throws if it starts with "dead".
 */
public final class UpgradeTestApplication implements DelayQueueHandler<String> {

    static final String QUEUE_CODE = "orders";
    static final int LARGE_PAYLOAD_BYTES = 300_000;

    private static final Duration HOUR = Duration.ofHours(1);
    private static final Duration SHORT_DELAY = Duration.ofMillis(30);

    private final RedissonClient client;
    private final DelayQueueEngine engine;
    private final DelayQueueService service;
    private final DelayQueueAdmin admin;
    private final Semaphore handlerEnteredSignal = new Semaphore(0);

    private UpgradeTestApplication(String address, int partitionCount) {
        Config config = new Config().setNettyThreads(2);
        config.useSingleServer().setAddress(address).setConnectionMinimumIdleSize(2);
        client = Redisson.create(config);
        engine = DelayQueueEngine.builder(new RedisStore(client))
                .queue(
                        QUEUE_CODE,
                        QueueSettings.DEFAULTS.toBuilder()
                                .partitions(partitionCount)
                                .concurrency(8)
                                .lease(Duration.ofSeconds(3))
                                .retryDelays(List.of(SHORT_DELAY, SHORT_DELAY))
                                .build())
                .handler(String.class, this)
                .build();
        service = engine.service();
        admin = new StoreAdmin(new RedisStore(client).admin());
    }

    public static void main(String[] args) throws IOException {
        UpgradeTestApplication application = new UpgradeTestApplication(args[0], Integer.parseInt(args[1]));
        System.out.println("library "
                + DelayQueueEngine.class.getProtectionDomain().getCodeSource().getLocation());
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] tokens = line.split(" ");
            System.out.println("reply: "
                    + runAndFormatResult(() -> application.executeCommand(tokens[0], tokens[tokens.length - 1])));
        }
    }

    private interface ThrowingRunnable {
        void run() throws Exception;
    }

    private static String runAndFormatResult(ThrowingRunnable action) {
        try {
            action.run();
            return "ok";
        } catch (Exception e) {
            return e.toString().replace('\n', ' ');
        }
    }

    private void executeCommand(String command, String argument) throws Exception {
        switch (command) {
            case "store-every-state" -> storeEveryState();
            case "write" ->
                service.schedule(argument.split("/")[0], createMessage(argument).after(HOUR));
            case "start-on" -> startConsumerOnQueue(argument);
            default -> throw new IllegalArgumentException("Unknown command: " + command);
        }
    }

    static String createPayload(String id) {
        return id.contains("large") ? id + "é".repeat(LARGE_PAYLOAD_BYTES / 2) : id;
    }

    private static DelayedMessage createMessage(String id) {
        return DelayedMessage.of(createPayload(id)).id(id).header("tenant", "订单 " + id);
    }

    @Override
    public String queueCode() {
        return QUEUE_CODE;
    }

    @Override
    public void execute(String payload, Delivery delivery) throws Exception {
        String id = delivery.id();
        if (id.startsWith("block")) {
            handlerEnteredSignal.release();
            new CountDownLatch(1).await();
        }
        if (id.startsWith("dead")) {
            throw new IOException("Simulated failure for " + id);
        }
    }

    /** Stores a message in every state, and leaves the queue paused. The test then kills this JVM. */
    private void storeEveryState() throws InterruptedException {
        engine.start();
        Stream.of("dead", "dead-large", "block-running", "block-replaced", "block-cancelled")
                .forEach(id -> service.schedule(QUEUE_CODE, createMessage(id)));
        handlerEnteredSignal.acquire(3);
        service.schedule(QUEUE_CODE, DelayedMessage.of("replacement").id("block-replaced"));
        service.cancel(QUEUE_CODE, "block-cancelled");
        Awaitility.await()
                .atMost(Duration.ofMinutes(1))
                .until(() -> engine.count(QUEUE_CODE).dead() >= 2);
        admin.pause(QUEUE_CODE);
        Stream.of("due", "due-large").forEach(id -> service.schedule(QUEUE_CODE, createMessage(id)));
        service.schedule(QUEUE_CODE, createMessage("later").after(HOUR));

        try (DelayQueueEngine failingEngine = DelayQueueEngine.builder(new RedisStore(client))
                .defaults(QueueSettings.DEFAULTS.toBuilder()
                        .retryDelays(List.of(HOUR))
                        .build())
                .handler(String.class, createFailingHandler("webhooks", handlerEnteredSignal::release))
                .build()) {
            failingEngine.start();
            failingEngine.service().schedule("webhooks", createMessage("retrying"));
            handlerEnteredSignal.acquire();
        }

        // Last, so that this JVM is killed before its own consumer can time out the hold.
        DelayQueueTransaction openTransaction = engine.transaction(Duration.ofSeconds(4));
        openTransaction.schedule(QUEUE_CODE, createMessage("held"));
        openTransaction.schedule(QUEUE_CODE, DelayedMessage.of("copy").id("later"));
        openTransaction.cancel(QUEUE_CODE, "due");
        openTransaction.hold();
    }

    private void startConsumerOnQueue(String queueCode) {
        try (DelayQueueEngine otherEngine = DelayQueueEngine.builder(new RedisStore(client))
                .handler(String.class, createFailingHandler(queueCode, () -> {}))
                .build()) {
            otherEngine.start();
        }
    }

    private static DelayQueueHandler<String> createFailingHandler(String queueCode, Runnable beforeFailure) {
        return new DelayQueueHandler<>() {
            @Override
            public String queueCode() {
                return queueCode;
            }

            @Override
            public void execute(String payload, Delivery delivery) throws IOException {
                beforeFailure.run();
                throw new IOException("busy");
            }
        };
    }
}
