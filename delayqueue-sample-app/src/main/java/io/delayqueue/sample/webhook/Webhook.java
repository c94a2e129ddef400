package io.delayqueue.sample.webhook;

/** The request body that is posted to the partner. */
record Webhook(String event) {}
