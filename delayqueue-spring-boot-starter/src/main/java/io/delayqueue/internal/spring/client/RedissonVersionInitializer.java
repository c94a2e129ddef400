package io.delayqueue.internal.spring.client;

import io.delayqueue.internal.redis.RedissonVersionValidator;
import java.util.Objects;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;

/** Validates Redisson's version before Spring loads any configuration class that could fail to link against it. */
@Order(Ordered.HIGHEST_PRECEDENCE)
final class RedissonVersionInitializer implements ApplicationContextInitializer<ConfigurableApplicationContext> {

    @Override
    public void initialize(ConfigurableApplicationContext context) {
        if (!"false".equalsIgnoreCase(context.getEnvironment().getProperty("delayqueue.enabled"))) {
            RedissonVersionValidator.validateVersion(Objects.requireNonNullElse(
                    context.getClassLoader(), getClass().getClassLoader()));
        }
    }
}
