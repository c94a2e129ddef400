package io.delayqueue.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Marks a bean method as the dead-letter callback ({@link io.delayqueue.DelayQueueHandler#onDead onDead}) of a queue
 * whose handler is in the same application.
 *
 * <p>The method takes the payload, optionally followed by the {@link io.delayqueue.Delivery} and the error as a
 * {@code String}. It supports the same return types as a {@link DelayQueueListener}. Start-up fails if the queue has no
 * handler, or already has a dead-letter callback.
 */
@Documented
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
@Retention(RetentionPolicy.RUNTIME)
public @interface DelayQueueDeadListener {

    /** The queue code. Placeholders such as {@code ${shop.queue}} are resolved. */
    String value();
}
