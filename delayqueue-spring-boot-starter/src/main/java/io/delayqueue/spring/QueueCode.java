package io.delayqueue.spring;

import io.delayqueue.internal.spring.listener.TypedQueueFactoryBean;
import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.springframework.beans.factory.annotation.Qualifier;

/**
 * Specifies the queue of an injected {@link io.delayqueue.TypedQueue}. Required unless exactly one handler in the
 * application has the queue's payload type. Start-up fails if that queue's handler has an incompatible payload type.
 */
@Documented
@Target({ElementType.FIELD, ElementType.PARAMETER})
@Retention(RetentionPolicy.RUNTIME)
@Qualifier(TypedQueueFactoryBean.BEAN_NAME)
public @interface QueueCode {

    /** The queue code. Placeholders such as {@code ${shop.queue}} are resolved. */
    String value();
}
