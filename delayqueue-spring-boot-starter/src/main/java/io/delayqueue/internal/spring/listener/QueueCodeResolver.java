package io.delayqueue.internal.spring.listener;

import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.internal.support.Validation;
import java.util.function.Supplier;
import org.springframework.beans.factory.config.ConfigurableBeanFactory;

/** Resolves placeholders in queue codes and validates them. {@code location} names the declaration in errors. */
final class QueueCodeResolver {

    private QueueCodeResolver() {}

    static String resolveQueueCode(String expression, ConfigurableBeanFactory beanFactory, String location) {
        return validateQueueCode(() -> String.valueOf(beanFactory.resolveEmbeddedValue(expression)), location);
    }

    static String validateQueueCode(Supplier<String> queueCodeSupplier, String location) {
        try {
            return Validation.checkQueueCode(queueCodeSupplier.get());
        } catch (IllegalArgumentException e) {
            throw new DelayQueueSetupException(
                    "The " + location + " has an invalid queue code. " + e.getMessage() + ".",
                    "Use a valid code, and define the property of any placeholder in it.");
        }
    }
}
