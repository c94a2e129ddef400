package io.delayqueue.internal.consumer.execution;

import io.delayqueue.Batch;
import io.delayqueue.DelayQueueBatchHandler;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.Delivery;

/** Calls a queue's handler. A new handler style needs only an invoker and a {@link HandlerDefinition}. */
public interface HandlerInvoker {

    /** Handles the messages: exactly one, unless {@link HandlerDefinition#batchHandler()} is true. */
    void execute(Batch<Object> messages) throws Exception;

    /** Calls the dead-letter callback. Used only if {@link HandlerDefinition#hasDeadLetterCallback()} is true. */
    void onDead(Object payload, Delivery delivery, String error) throws Exception;

    /** Creates the invoker of a single-message handler. */
    @SuppressWarnings("unchecked") // Payloads are deserialized as the handler's payload type.
    static HandlerInvoker of(DelayQueueHandler<?> rawHandler) {
        DelayQueueHandler<Object> handler = (DelayQueueHandler<Object>) rawHandler;
        return new HandlerInvoker() {
            @Override
            public void execute(Batch<Object> messages) throws Exception {
                handler.execute(messages.payloads().get(0), messages.delivery(0));
            }

            @Override
            public void onDead(Object payload, Delivery delivery, String error) throws Exception {
                handler.onDead(payload, delivery, error);
            }
        };
    }

    /** Creates the invoker of a batch handler. */
    @SuppressWarnings("unchecked") // Payloads are deserialized as the handler's payload type.
    static HandlerInvoker of(DelayQueueBatchHandler<?> rawHandler) {
        DelayQueueBatchHandler<Object> handler = (DelayQueueBatchHandler<Object>) rawHandler;
        return new HandlerInvoker() {
            @Override
            public void execute(Batch<Object> messages) throws Exception {
                handler.execute(messages);
            }

            @Override
            public void onDead(Object payload, Delivery delivery, String error) throws Exception {
                handler.onDead(payload, delivery, error);
            }
        };
    }
}
