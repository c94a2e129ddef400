package io.delayqueue.internal.spring.support;

import io.delayqueue.DelayedMessage;
import io.delayqueue.Repeat;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * A {@code @Recurring} method. Its rule is empty while it is suspended.
 *
 * @param name the queue code, and the id of the schedule
 * @param initialRule the rule at start-up
 * @param ruleResolver evaluates the annotation's attributes again, and throws if they are not valid
 */
public record RecurringJob(
        String name,
        boolean hasExplicitName,
        Class<?> beanClass,
        Optional<Rule> initialRule,
        Supplier<Optional<Rule>> ruleResolver,
        HandlerToggle handlerToggle) {

    /** When a job runs. */
    public record Rule(Repeat repeat, Duration initialDelay) {

        /** Creates the message that stores the schedule of the job {@code name}. */
        public DelayedMessage createMessage(String name) {
            return DelayedMessage.of(Map.of()).id(name).after(initialDelay).repeat(repeat);
        }
    }

    /** Adds the job's handler to the engine, or removes it. */
    @FunctionalInterface
    public interface HandlerToggle {
        /** Does nothing if the handler is already in that state. */
        void setEnabled(boolean enabled);
    }
}
