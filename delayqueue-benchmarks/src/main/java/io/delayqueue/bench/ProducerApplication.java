package io.delayqueue.bench;

import io.delayqueue.DelayQueueService;
import io.delayqueue.engine.DelayQueueEngine;
import java.util.ArrayList;
import java.util.List;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * A Spring Boot application with the starter's default settings and no handlers. Timed writes go through its
 * {@link DelayQueueService} bean, as they do in a user's application.
 */
final class ProducerApplication implements AutoCloseable {

    final ConfigurableApplicationContext applicationContext;
    final DelayQueueService service;
    final DelayQueueEngine engine;
    final TransactionTemplate transactionTemplate;

    @EnableAutoConfiguration
    static class ApplicationConfiguration {}

    /** Starts the application. Its database is H2, unless {@code extraArgs} configure another. */
    ProducerApplication(int redisPort, String... extraArgs) {
        List<String> args = new ArrayList<>(List.of(extraArgs));
        args.addAll(List.of(
                "--spring.data.redis.url=redis://127.0.0.1:" + redisPort,
                "--spring.main.banner-mode=off",
                "--spring.datasource.hikari.maximum-pool-size=32",
                "--logging.level.root=warn"));
        applicationContext =
                new SpringApplicationBuilder(ApplicationConfiguration.class).run(args.toArray(String[]::new));
        service = applicationContext.getBean(DelayQueueService.class);
        engine = applicationContext.getBean(DelayQueueEngine.class);
        transactionTemplate = applicationContext.getBean(TransactionTemplate.class);
    }

    @Override
    public void close() {
        applicationContext.close();
    }
}
