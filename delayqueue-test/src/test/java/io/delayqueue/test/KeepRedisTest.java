package io.delayqueue.test;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueService;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.context.annotation.Configuration;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;

@SpringBootTest(properties = "delayqueue.queues.mail.feeds.list.key=outbox")
@AutoConfigureDelayQueueTester(keepRedis = true)
@DirtiesContext(classMode = DirtiesContext.ClassMode.AFTER_EACH_TEST_METHOD)
class KeepRedisTest {
    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    @Configuration
    @EnableAutoConfiguration
    static class Application {}

    @DynamicPropertySource
    static void registerRedisProperties(DynamicPropertyRegistry properties) {
        properties.add("spring.data.redis.url", REDIS::getAddress);
    }

    @Test
    void applicationUsesRedisWhileQueuesStayInMemory(
            @Autowired StringRedisTemplate template,
            @Autowired DelayQueueService service,
            @Autowired DelayQueueTester tester) {
        template.opsForValue().set("greeting", "hello");
        service.schedule("mail", "tea", Duration.ofHours(1));
        assertThat(tester.queue("mail")).hasWaiting(1);
        assertThat(template.keys("*")).containsExactly("greeting");
        assertThat(tester.now()).isBetween(Instant.now().minus(Duration.ofMinutes(10)), Instant.now());
    }
}
