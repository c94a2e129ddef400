package io.delayqueue.sample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import org.awaitility.core.ThrowingRunnable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.context.SpringBootTest.WebEnvironment;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;

/** Tests the job table over HTTP, with a real Redis and the system clock. */
@SpringBootTest(webEnvironment = WebEnvironment.RANDOM_PORT)
@DirtiesContext
class JobTableRedisTest {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    @DynamicPropertySource
    static void registerRedisProperties(DynamicPropertyRegistry properties) {
        properties.add("spring.data.redis.url", REDIS::getAddress);
    }

    @Test
    void runsJobsAndRestoresThemAfterDataLoss(@LocalServerPort int port) {
        SampleHttpClient http = new SampleHttpClient(port);
        http.post("/jobs?name=active&cron=0 30 2 * * ? 2098");
        http.post("/jobs/active/cron?cron=0 30 2 * * ? 2099");
        http.post("/jobs?name=paused&cron=0 30 2 * * ? 2099");
        http.post("/jobs/paused/pause");

        http.post("/jobs/active/run");
        waitUntilAsserted(() ->
                assertThat(http.get("/jobs/active/log").getFields("[*].result")).containsExactly("DONE"));
        assertSchedulesMatchTable(http);

        REDIS.executeCommand("FLUSHALL");

        waitUntilAsserted(() -> assertSchedulesMatchTable(http));
        assertThat(http.get("/jobs/active/log").body()).isEqualTo("[]");
    }

    private static void assertSchedulesMatchTable(SampleHttpClient http) {
        assertThat(http.get("/jobs").getFields("[*].schedule.paused")).containsExactly("false", "true");
        assertThat(http.get("/jobs/active").getField("schedule.nextRuns[0]")).isEqualTo("2099-01-01T02:30:00Z");
    }

    private static void waitUntilAsserted(ThrowingRunnable assertion) {
        await().atMost(Duration.ofSeconds(60)).untilAsserted(assertion);
    }
}
