package io.delayqueue.sample.order;

import io.delayqueue.TypedQueue;
import io.delayqueue.sample.order.Order.Status;
import java.time.Duration;
import java.util.Optional;
import lombok.RequiredArgsConstructor;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/** Places and pays orders. Each order's timeout message commits or rolls back with the database transaction. */
@Service
@RequiredArgsConstructor
public class OrderService {

    private final OrderRepository orders;
    private final TypedQueue<OrderTimeout> timeouts;

    /** Places an order, which is cancelled unless it is paid within {@code timeout}. */
    @Transactional
    public Order placeOrder(Duration timeout) {
        Order order = orders.insertUnpaid();
        timeouts.schedule(
                new OrderTimeout(order.id()), message -> message.id(order.id()).after(timeout));
        return order;
    }

    /** Pays the order if it is still unpaid, and returns its current state, or empty if {@code id} is unknown. */
    @Transactional
    public Optional<Order> payOrder(String id) {
        if (orders.updateStatusIfUnpaid(id, Status.PAID)) {
            timeouts.cancel(id);
        }
        return orders.findById(id);
    }

    /** Returns the order, or empty if {@code id} is unknown. */
    public Optional<Order> findOrder(String id) {
        return orders.findById(id);
    }
}
