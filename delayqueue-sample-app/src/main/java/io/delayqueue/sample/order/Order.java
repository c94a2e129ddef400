package io.delayqueue.sample.order;

/** An order. Its status changes at most once, from {@code UNPAID} to {@code PAID} or {@code CANCELLED}. */
public record Order(String id, Status status) {

    /** The payment status of an order. */
    public enum Status {
        UNPAID,
        PAID,
        CANCELLED
    }
}
