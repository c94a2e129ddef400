package io.delayqueue.internal.spring.settings;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/** Marks a queue property, or a group of them, that has an effect without a handler. Every other one needs a handler. */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.FIELD)
@interface ProducerProperty {}
