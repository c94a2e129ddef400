package io.delayqueue.sample.order;

import io.delayqueue.sample.order.Order.Status;
import java.time.Duration;
import lombok.RequiredArgsConstructor;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

@RestController
@RequiredArgsConstructor
final class OrderController {

    private final OrderService orderService;

    @PostMapping("/orders")
    Order placeOrder(@RequestParam(defaultValue = "30m") Duration timeout) {
        return orderService.placeOrder(timeout);
    }

    @PostMapping("/orders/{id}/pay")
    Order payOrder(@PathVariable String id) {
        Order order = orderService.payOrder(id).orElseThrow(OrderController::createNotFoundException);
        if (order.status() == Status.CANCELLED) {
            throw new ResponseStatusException(
                    HttpStatus.CONFLICT, "The order was cancelled: its payment deadline has passed.");
        }
        return order;
    }

    @GetMapping("/orders/{id}")
    Order getOrder(@PathVariable String id) {
        return orderService.findOrder(id).orElseThrow(OrderController::createNotFoundException);
    }

    private static ResponseStatusException createNotFoundException() {
        return new ResponseStatusException(HttpStatus.NOT_FOUND, "There is no order with this id.");
    }
}
