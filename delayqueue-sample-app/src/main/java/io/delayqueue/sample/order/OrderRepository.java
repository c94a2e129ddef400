package io.delayqueue.sample.order;

import io.delayqueue.sample.order.Order.Status;
import java.util.Optional;
import java.util.UUID;
import lombok.RequiredArgsConstructor;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Repository;

@Repository
@RequiredArgsConstructor
class OrderRepository {

    private final JdbcClient jdbc;

    Order insertUnpaid() {
        Order order = new Order(UUID.randomUUID().toString(), Status.UNPAID);
        jdbc.sql("insert into orders (id, status) values (?, 'UNPAID')")
                .param(order.id())
                .update();
        return order;
    }

    /**
     * Returns whether the order was updated. The update is conditional, so only one of two racing calls applies.
     */
    boolean updateStatusIfUnpaid(String id, Status status) {
        int rowCount = jdbc.sql("update orders set status = ? where id = ? and status = 'UNPAID'")
                .params(status.name(), id)
                .update();
        return rowCount == 1;
    }

    Optional<Order> findById(String id) {
        return jdbc.sql("select id, status from orders where id = ?")
                .param(id)
                .query(Order.class)
                .optional();
    }
}
