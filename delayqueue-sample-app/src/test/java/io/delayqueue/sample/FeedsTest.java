package io.delayqueue.sample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.context.SpringBootTest.WebEnvironment;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;

/** Tests each feed of the sample on a dedicated Redis server. */
@SpringBootTest(webEnvironment = WebEnvironment.RANDOM_PORT)
@DirtiesContext
class FeedsTest {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    @DynamicPropertySource
    static void registerRedisProperties(DynamicPropertyRegistry properties) {
        properties.add("spring.data.redis.url", REDIS::getAddress);
    }

    @Test
    void eachFeedDeliversToHandler(@LocalServerPort int port) {
        SampleHttpClient http = new SampleHttpClient(port);
        long nowMillis = System.currentTimeMillis();
        http.post("/feeds/invoices?text=migrated&delay=1h");
        assertThat(http.post("/feeds/invoices/migrate").getField("moved")).isEqualTo("1");

        http.post("/feeds/coupons?text=by-utility&delay=100ms");
        http.post("/feeds/invoices?text=by-redisson&delay=100ms");
        REDIS.executeCommand(
                "LPUSH", "sample:notices", "{\"delayTime\":" + nowMillis + ",\"content\":{\"text\":\"by-list\"}}");
        REDIS.executeCommand("ZADD", "sample:notice-times", "" + nowMillis, "{\"text\":\"by-set\"}");
        REDIS.executeCommand("SET", "sample:session:1", "", "PX", "1000");

        await().atMost(Duration.ofSeconds(60))
                .untilAsserted(() -> assertThat(http.get("/feeds").body())
                        .contains("by-utility", "by-redisson", "by-list", "by-set", "sample:session:1"));
    }
}
