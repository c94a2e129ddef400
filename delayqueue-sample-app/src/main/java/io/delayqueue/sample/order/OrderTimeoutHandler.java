package io.delayqueue.sample.order;

import io.delayqueue.sample.order.Order.Status;
import io.delayqueue.spring.DelayQueueListener;
import lombok.RequiredArgsConstructor;
import org.springframework.stereotype.Component;

@Component
@RequiredArgsConstructor
final class OrderTimeoutHandler {

    private final OrderRepository orders;

    @DelayQueueListener("order-timeout")
    void cancelUnpaidOrder(OrderTimeout timeout) {
        orders.updateStatusIfUnpaid(timeout.orderId(), Status.CANCELLED);
    }
}
