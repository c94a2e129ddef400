package io.delayqueue.sample;

import java.time.Clock;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;

/** Starts the sample application. Requires a Redis server; {@code scripts/demo} starts both. */
@SpringBootApplication
public class SampleApplication {

    public static void main(String[] args) {
        SpringApplication.run(SampleApplication.class, args);
    }

    /** In tests with {@code @AutoConfigureDelayQueueTester}, this clock returns the virtual time. */
    @Bean
    Clock clock() {
        return Clock.systemUTC();
    }
}
