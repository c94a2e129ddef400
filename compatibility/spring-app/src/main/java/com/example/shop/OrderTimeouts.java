package com.example.shop;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.Delivery;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.MDC;
import org.springframework.stereotype.Component;

/** Fails each message once, so that a round trip includes a retry. */
@Component
class OrderTimeouts implements DelayQueueHandler<OrderTimeouts.Order> {
    final Map<String, Handled> handled = new ConcurrentHashMap<>();

    record Order(long number, List<String> items, Instant placedAt) {}

    record Handled(Order order, String traceId) {}

    @Override
    public String queueCode() {
        return "order-timeout";
    }

    @Override
    public void execute(Order order, Delivery delivery) {
        if (delivery.attempt() == 1) {
            throw new IllegalStateException("Not yet");
        }
        handled.put(delivery.id(), new Handled(order, MDC.get("traceId")));
    }
}
