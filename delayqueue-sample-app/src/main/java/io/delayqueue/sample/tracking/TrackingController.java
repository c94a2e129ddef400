package io.delayqueue.sample.tracking;

import io.delayqueue.Delivery;
import io.delayqueue.TypedQueue;
import io.delayqueue.spring.DelayQueueListener;
import java.util.List;
import java.util.UUID;
import lombok.RequiredArgsConstructor;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequiredArgsConstructor
class TrackingController {

    private final JdbcClient jdbc;
    private final TypedQueue<OrderEvent> events;

    enum Step {
        CREATED,
        PAID,
        SHIPPED
    }

    record OrderEvent(String orderId, Step step) {}

    record TrackingHistory(String id, List<String> steps) {}

    /** Schedules the events with {@code orderId} as their group, so they run one at a time in scheduling order. */
    @PostMapping("/tracking")
    @Transactional
    TrackingHistory startTracking() {
        String orderId = UUID.randomUUID().toString();
        for (Step step : Step.values()) {
            events.schedule(new OrderEvent(orderId, step), message -> message.group(orderId));
        }
        return getHistory(orderId);
    }

    /** Fails once on PAID, to show that SHIPPED waits for the retry. */
    @DelayQueueListener("order-events")
    void recordStep(OrderEvent event, Delivery delivery) {
        if (event.step() == Step.PAID && delivery.attempt() == 1) {
            throw new IllegalStateException("The payment service is busy");
        }
        jdbc.sql("merge into order_steps (order_id, step) key (order_id, step) values (?, ?)")
                .params(event.orderId(), event.step().name())
                .update();
    }

    @GetMapping("/tracking/{id}")
    TrackingHistory getHistory(@PathVariable String id) {
        return new TrackingHistory(
                id,
                jdbc.sql("select step from order_steps where order_id = ? order by number")
                        .param(id)
                        .query((resultSet, rowIndex) -> resultSet.getString("step"))
                        .list());
    }
}
