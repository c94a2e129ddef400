package io.delayqueue.sample.shipping;

import io.delayqueue.TypedQueue;
import io.delayqueue.spring.DelayQueueDeadListener;
import io.delayqueue.spring.DelayQueueListener;
import java.time.Duration;
import java.util.UUID;
import lombok.RequiredArgsConstructor;
import org.springframework.http.ResponseEntity;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequiredArgsConstructor
class ShipmentController {

    private final JdbcClient jdbc;
    private final TypedQueue<Booking> bookings;

    record Booking(String shipmentId, String city) {}

    record Shipment(String id, String status) {}

    @PostMapping("/shipments")
    @Transactional
    Shipment createPaidShipment(@RequestParam String city) {
        String id = UUID.randomUUID().toString();
        jdbc.sql("insert into shipments (id, status) values (?, 'PAID')")
                .param(id)
                .update();
        bookings.schedule(new Booking(id, city), Duration.ZERO);
        return new Shipment(id, "PAID");
    }

    /** Simulates a carrier whose booking requests always fail for the city "Atlantis". */
    @DelayQueueListener("booking")
    void bookShipment(Booking booking) {
        if (booking.city().equalsIgnoreCase("Atlantis")) {
            throw new IllegalStateException("The carrier did not respond");
        }
        markIfPaid(booking.shipmentId(), "BOOKED");
    }

    @DelayQueueDeadListener("booking")
    void refundShipment(Booking booking) {
        markIfPaid(booking.shipmentId(), "REFUNDED");
    }

    @GetMapping("/shipments/{id}")
    ResponseEntity<Shipment> getShipment(@PathVariable String id) {
        return ResponseEntity.of(jdbc.sql("select id, status from shipments where id = ?")
                .param(id)
                .query(Shipment.class)
                .optional());
    }

    /** Updates the status only if it is PAID, so a redelivery has no effect. */
    private void markIfPaid(String id, String status) {
        jdbc.sql("update shipments set status = ? where id = ? and status = 'PAID'")
                .params(status, id)
                .update();
    }
}
