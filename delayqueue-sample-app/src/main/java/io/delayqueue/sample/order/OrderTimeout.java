package io.delayqueue.sample.order;

/** The payload of the message that is due at an order's payment deadline. */
record OrderTimeout(String orderId) {}
