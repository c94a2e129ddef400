package io.delayqueue.sample;

import io.delayqueue.test.AutoConfigureDelayQueueTester;
import io.delayqueue.test.DelayQueueTester;
import org.junit.jupiter.api.BeforeEach;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.context.SpringBootTest.WebEnvironment;
import org.springframework.boot.test.web.server.LocalServerPort;

/**
 * Base class that starts the application with {@link DelayQueueTester} instead of Redis, and creates an HTTP client.
 * The periodic restoration of the job table is suspended, so that a test counts only its own runs.
 */
@SpringBootTest(webEnvironment = WebEnvironment.RANDOM_PORT, properties = "jobs.restore-interval=-")
@AutoConfigureDelayQueueTester(startAt = "2030-01-15T12:00:00Z")
abstract class AbstractVirtualTimeTest {

    @Autowired
    DelayQueueTester tester;

    SampleHttpClient http;

    @BeforeEach
    void createHttpClient(@LocalServerPort int port) {
        http = new SampleHttpClient(port);
    }
}
