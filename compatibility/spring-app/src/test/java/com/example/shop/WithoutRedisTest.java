package com.example.shop;

import static org.assertj.core.api.Assertions.assertThat;

import com.example.shop.OrderTimeouts.Order;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.test.AutoConfigureDelayQueueTester;
import io.delayqueue.test.DelayQueueTester;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.redisson.api.RedissonClient;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.context.ApplicationContext;

// The address is malformed, so an attempt to connect would fail the test.
@SpringBootTest(properties = "spring.data.redis.url=none")
@AutoConfigureDelayQueueTester
class WithoutRedisTest {
    @Autowired
    DelayQueueService service;

    @Autowired
    DelayQueueTester tester;

    @Test
    void messageAndRetryRunOnVirtualTime(@Autowired OrderTimeouts timeouts) {
        Order order = new Order(42, List.of("tea"), tester.now());
        service.schedule("order-timeout", DelayedMessage.of(order).id("42").after(Duration.ofMinutes(30)));
        assertThat(tester.queue("order-timeout"))
                .waiting("42")
                .isDueIn(Duration.ofMinutes(30))
                .hasPayload(order);

        assertThat(tester.advance(Duration.ofHours(1))).isEqualTo(2);

        assertThat(timeouts.handled.get("42").order()).isEqualTo(order);
        assertThat(tester.queue("order-timeout")).isEmpty();
    }

    @Test
    void contextHasNoRedisClient(@Autowired ApplicationContext context) {
        assertThat(context.getBeanNamesForType(RedissonClient.class)).isEmpty();
        assertThat(context.containsBean("redisTemplate")).isFalse();
    }
}
