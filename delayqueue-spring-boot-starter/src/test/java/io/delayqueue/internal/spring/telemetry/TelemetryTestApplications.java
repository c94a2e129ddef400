package io.delayqueue.internal.spring.telemetry;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.Delivery;
import io.delayqueue.spring.DelayQueueAutoConfiguration;
import io.delayqueue.spring.telemetry.TelemetryAutoConfiguration;
import java.time.Duration;
import java.util.UUID;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.redisson.api.RedissonClient;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;

/** Creates applications with a handler for the queue "orders". Consumers start only on {@code engine.start()}. */
final class TelemetryTestApplications {
    private TelemetryTestApplications() {}

    interface HandlerAction {
        void handleDelivery(Delivery delivery) throws Exception;
    }

    record OrderHandler(HandlerAction action) implements DelayQueueHandler<String> {
        @Override
        public String queueCode() {
            return "orders";
        }

        @Override
        public void execute(String payload, Delivery delivery) throws Exception {
            action.handleDelivery(delivery);
        }
    }

    static ApplicationContextRunner createContextRunner(RedissonClient client, HandlerAction action) {
        return new ApplicationContextRunner()
                .withConfiguration(
                        AutoConfigurations.of(DelayQueueAutoConfiguration.class, TelemetryAutoConfiguration.class))
                .withPropertyValues("delayqueue.key-prefix=" + UUID.randomUUID())
                .withBean(RedissonClient.class, () -> client)
                .withBean(OrderHandler.class, () -> new OrderHandler(action));
    }

    static ConditionFactory awaitWithDefaultTimeout() {
        return Awaitility.await().atMost(Duration.ofSeconds(60)).pollInterval(Duration.ofMillis(20));
    }
}
