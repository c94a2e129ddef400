package io.delayqueue.sample.traffic;

/** The payload of all demo messages. */
record Purchase(long orderId, int cents, String currency) {}
