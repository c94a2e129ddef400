package io.delayqueue.test;

import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import java.time.Clock;
import java.time.Duration;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.redisson.api.RedissonClient;
import org.springframework.boot.ApplicationRunner;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.context.event.EventListener;

@SpringBootConfiguration
@EnableAutoConfiguration
class ShopApplication {
    final List<RecordedDelivery> deliveries = new ArrayList<>();
    final List<DelayQueueEvent> events = new ArrayList<>();
    Consumer<Delivery> handlerAction = delivery -> {};

    record Order(long number, List<String> items) {}

    record RecordedDelivery(String id, int attempt, long deliveredAtMillis, Order order) {}

    @Bean
    Clock clock() {
        return Clock.system(ZoneId.of("Asia/Tokyo"));
    }

    @Bean
    RedissonClient applicationRedissonClient() {
        throw new IllegalStateException("A client would connect here");
    }

    @Bean
    DelayQueueHandler<Order> ordersHandler(Clock clock) {
        return createHandler("orders", clock);
    }

    @Bean
    DelayQueueHandler<Order> webhooksHandler(Clock clock) {
        return createHandler("webhooks", clock);
    }

    @Bean
    ApplicationRunner nightlyReportRunner(DelayQueueService service) {
        return arguments -> service.schedule(
                "reports", DelayedMessage.of("sales").id("nightly").after(Duration.ofHours(8)));
    }

    @EventListener
    void onEvent(DelayQueueEvent event) {
        events.add(event);
    }

    private DelayQueueHandler<Order> createHandler(String queueCode, Clock clock) {
        return new DelayQueueHandler<>() {
            @Override
            public String queueCode() {
                return queueCode;
            }

            @Override
            public void execute(Order order, Delivery delivery) {
                deliveries.add(new RecordedDelivery(delivery.id(), delivery.attempt(), clock.millis(), order));
                handlerAction.accept(delivery);
            }
        };
    }
}
