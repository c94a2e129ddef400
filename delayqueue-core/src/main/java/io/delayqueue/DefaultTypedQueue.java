package io.delayqueue;

/** The {@link TypedQueue} that {@link DelayQueueService#queue} returns. */
record DefaultTypedQueue<T>(DelayQueueService service, String queueCode) implements TypedQueue<T> {}
