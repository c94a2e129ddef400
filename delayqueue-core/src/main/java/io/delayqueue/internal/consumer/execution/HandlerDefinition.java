package io.delayqueue.internal.consumer.execution;

import io.delayqueue.DelayQueueBatchHandler;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.Delivery;
import io.delayqueue.internal.support.Validation;
import java.lang.reflect.Type;

/**
 * Describes a queue's handler to the engine. The matching {@link HandlerInvoker} calls it.
 *
 * @param name identifies the handler in error messages
 * @param batchHandler whether the handler receives several messages per invocation
 * @param hasDeadLetterCallback whether it implements {@code onDead}, which upgrades the queue to stored format 2
 */
public record HandlerDefinition(
        String queueCode, String name, Type payloadType, boolean batchHandler, boolean hasDeadLetterCallback) {

    /** Validates {@code queueCode}. */
    public HandlerDefinition {
        Validation.checkQueueCode(queueCode);
    }

    /** Creates the definition of a handler object. For a proxy, {@code handlerClass} is the target class. */
    public static HandlerDefinition of(
            String queueCode, Class<?> handlerClass, Type payloadType, boolean batchHandler) {
        Class<?> handlerInterface = batchHandler ? DelayQueueBatchHandler.class : DelayQueueHandler.class;
        try {
            // An override for a narrower payload type comes with a bridge method that has this signature.
            Class<?> declaringClass = handlerClass
                    .getMethod("onDead", Object.class, Delivery.class, String.class)
                    .getDeclaringClass();
            return new HandlerDefinition(
                    queueCode, handlerClass.getName(), payloadType, batchHandler, declaringClass != handlerInterface);
        } catch (NoSuchMethodException e) {
            throw new IllegalArgumentException(
                    handlerClass.getName() + " is not a " + handlerInterface.getSimpleName(), e);
        }
    }
}
