package io.delayqueue.internal.spring.settings;

import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.internal.support.LogSanitizer;
import java.util.List;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.ConfigurableEnvironment;

/** Validates property names and boolean flags before Spring binds them, so that the errors can name the fix. */
@AutoConfiguration
public final class SettingsCheckAutoConfiguration {

    /** Properties used in conditions, which treat any value other than "true" as false. */
    private static final List<String> BOOLEAN_PROPERTY_NAMES =
            List.of("delayqueue.enabled", "delayqueue.consumers-enabled", "delayqueue.transactions.enabled");

    @Bean
    static BeanFactoryPostProcessor delayQueueSettingsCheck(ConfigurableEnvironment environment) {
        return beanFactory -> validateProperties(environment);
    }

    static void validateProperties(ConfigurableEnvironment environment) {
        if ("false".equalsIgnoreCase(environment.getProperty("delayqueue.enabled"))) {
            return;
        }
        for (String propertyName : BOOLEAN_PROPERTY_NAMES) {
            String value = environment.getProperty(propertyName, "true");
            if (!value.matches("(?i)true|false")) {
                throw new DelayQueueSetupException(
                        propertyName + " is " + LogSanitizer.quote(value) + ".",
                        "Set it to true or false, without trailing characters.");
            }
        }
        new PropertyNameValidator().validateNames(environment);
    }
}
