package com.example.plain;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.Delivery;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.redis.RedisStore;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

public class QuickStart implements DelayQueueHandler<QuickStart.Order> {
    public record Order(long number) {}

    private final CountDownLatch handled = new CountDownLatch(1);

    @Override
    public String queueCode() {
        return "order-timeout";
    }

    @Override
    public void execute(Order order, Delivery delivery) {
        System.out.println("Order " + order.number() + " timed out");
        handled.countDown();
    }

    public static void main(String[] args) throws InterruptedException {
        Config config = new Config();
        config.useSingleServer().setAddress(args[0]); // such as redis://localhost:6379
        RedissonClient redisson = Redisson.create(config);

        QuickStart handler = new QuickStart();
        try (DelayQueueEngine engine = DelayQueueEngine.builder(new RedisStore(redisson))
                .handler(Order.class, handler)
                .build()) {
            engine.start();
            engine.service().schedule("order-timeout", new Order(42), Duration.ofSeconds(1));
            handler.handled.await();
        } finally {
            redisson.shutdown();
        }
    }
}
