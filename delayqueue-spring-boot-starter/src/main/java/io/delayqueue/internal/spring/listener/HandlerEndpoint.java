package io.delayqueue.internal.spring.listener;

import io.delayqueue.internal.consumer.execution.HandlerDefinition;
import io.delayqueue.internal.consumer.execution.HandlerInvoker;
import java.lang.reflect.Type;

/**
 * A queue handler that the application declares, as a handler bean or an annotated method. {@link HandlerRegistrar}
 * registers its definition and invoker with the engine. The bean is instantiated only when a method here requires it.
 */
interface HandlerEndpoint {

    /** Returns the payload type; for a batch handler, that of each message in the batch. */
    Type getPayloadType();

    /** Validates the handler's declaration and returns its definition. May be called more than once. */
    HandlerDefinition createDefinition();

    /** Creates the invoker through which the engine calls the handler. */
    HandlerInvoker createInvoker();
}
