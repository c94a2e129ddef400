package io.delayqueue.sample.traffic;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.DoubleSupplier;
import java.util.stream.Stream;
import lombok.RequiredArgsConstructor;
import org.springframework.boot.context.event.ApplicationReadyEvent;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Profile;
import org.springframework.context.event.EventListener;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;

/** Generates a backlog and steady traffic for the demo queues, and three messages for a mistyped queue code. */
@Profile("demo")
@Configuration(proxyBeanMethods = false)
@EnableScheduling
@RequiredArgsConstructor
final class DemoTrafficGenerator {

    private static final String PAYMENT_QUEUE = "payment-capture";
    private static final String WEBHOOK_QUEUE = "partner-webhook";
    private static final String REMINDER_QUEUE = "renewal-reminder";

    private final DelayQueueService delayQueue;
    private final AtomicLong lastOrderId = new AtomicLong();
    private final Random random = new Random();

    @Bean
    static DelayQueueHandler<Purchase> demoPayments() {
        return new FlakyHandler(
                PAYMENT_QUEUE, 100, 0.08, List.of("The acquirer did not respond within 2 s", "Connection reset"));
    }

    @Bean
    static DelayQueueHandler<Purchase> demoWebhooks() {
        return new FlakyHandler(
                WEBHOOK_QUEUE, 200, 0.45, List.of("503 Service Unavailable", "Read timed out", "422 Unknown currency"));
    }

    @Bean
    static DelayQueueHandler<Purchase> demoReminders() {
        return new FlakyHandler(REMINDER_QUEUE, 20, 0.01, List.of("451 Mailbox busy"));
    }

    @EventListener(ApplicationReadyEvent.class)
    void fillBacklog() {
        scheduleMessages(WEBHOOK_QUEUE, 60, () -> 0);
        scheduleMessages("partner-webhok", 3, () -> 0);
        scheduleMessages(PAYMENT_QUEUE, 2000, () -> random.nextDouble() * 3600);
        scheduleMessages(PAYMENT_QUEUE, 1500, () -> 1500 + random.nextGaussian() * 240);
        scheduleMessages(REMINDER_QUEUE, 20_000, () -> Math.pow(random.nextDouble(), 1.6) * 40 * 86_400);
    }

    @Scheduled(fixedDelay = 250)
    void generateTraffic() {
        double loadFactor = 1 + 0.6 * Math.sin(System.currentTimeMillis() / 30_000.0);
        scheduleMessages(PAYMENT_QUEUE, (int) Math.round(7 * loadFactor), () -> random.nextDouble() * 3);
        scheduleMessages(WEBHOOK_QUEUE, random.nextInt(4), () -> random.nextDouble() * 5);
    }

    private void scheduleMessages(String queueCode, int messageCount, DoubleSupplier delaySeconds) {
        delayQueue.scheduleAll(
                queueCode,
                Stream.generate(() -> createMessage(delaySeconds.getAsDouble()))
                        .limit(messageCount)
                        .toList());
    }

    private DelayedMessage createMessage(double delaySeconds) {
        long orderId = lastOrderId.incrementAndGet();
        return DelayedMessage.of(new Purchase(orderId, 500 + random.nextInt(20_000), "EUR"))
                .id("order-" + orderId)
                .header("shop", random.nextBoolean() ? "web" : "app")
                .after(Duration.ofMillis((long) (delaySeconds * 1000)));
    }
}
