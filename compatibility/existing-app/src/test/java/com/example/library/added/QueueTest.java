package com.example.library.added;

import static org.assertj.core.api.Assertions.assertThat;

import com.example.library.TestRedis;
import io.delayqueue.DelayQueueService;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.data.redis.core.StringRedisTemplate;

@SpringBootTest(webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT)
class QueueTest extends TestRedis {
    @Test
    void queuesUseSameDatabaseAsLettuce(@Autowired DelayQueueService service, @Autowired StringRedisTemplate redis) {
        service.schedule("overdue", "1", Duration.ofDays(14));
        assertThat(redis.keys("delayqueue:{overdue}:*")).isNotEmpty();
    }
}
