package com.example.tenants.added;

import com.example.tenants.OrderService;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.Delivery;
import org.springframework.stereotype.Component;

@Component
class OrderTimeoutHandler implements DelayQueueHandler<String> {
    static final String QUEUE = "order-timeout";

    private final OrderService orders;

    OrderTimeoutHandler(OrderService orders) {
        this.orders = orders;
    }

    @Override
    public String queueCode() {
        return QUEUE;
    }

    @Override
    public void execute(String orderId, Delivery delivery) {
        orders.expireOrder(orderId);
    }
}
