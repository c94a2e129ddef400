package io.delayqueue.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Marks a bean method as the handler of a queue, with the contract of {@link io.delayqueue.DelayQueueHandler#execute}.
 * The method is invoked through the bean's proxy, so {@code @Transactional} applies.
 *
 * <p>The method takes the payload and optionally the {@link io.delayqueue.Delivery}. Alternatively it takes one
 * {@link io.delayqueue.Batch}, which makes it a batch handler. A {@code List} parameter is a single payload.
 *
 * <p>The message is acknowledged when the method returns. If it returns a {@code CompletionStage} or a {@code Mono}, or
 * is a Kotlin {@code suspend} function, the worker thread waits for completion. At the queue's {@code timeout} a
 * {@code Mono} or a coroutine is cancelled, while a {@code CompletionStage} is awaited until it completes. Start-up fails for any other return type that may be an asynchronous result.
 */
@Documented
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
@Retention(RetentionPolicy.RUNTIME)
public @interface DelayQueueListener {

    /** The queue code. Placeholders such as {@code ${shop.queue}} are resolved. */
    String value();
}
