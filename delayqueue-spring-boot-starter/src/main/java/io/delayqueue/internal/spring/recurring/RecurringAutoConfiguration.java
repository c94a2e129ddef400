package io.delayqueue.internal.spring.recurring;

import io.delayqueue.DelayQueueStore;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.spring.listener.HandlerRegistrar;
import io.delayqueue.internal.spring.settings.SettingsResolver;
import io.delayqueue.internal.store.Store;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;

/** Configures the reconciliation of the stored schedules with the application's {@code @Recurring} methods. */
@AutoConfiguration
@ConditionalOnBooleanProperty(name = "delayqueue.enabled", matchIfMissing = true)
public final class RecurringAutoConfiguration {

    @Bean
    RecurringLifecycle delayQueueRecurringLifecycle(
            ConfigurableApplicationContext context,
            HandlerRegistrar handlerRegistrar,
            DelayQueueEngine engine,
            DelayQueueStore store,
            SettingsResolver settingsResolver) {
        RecurringLifecycle lifecycle = new RecurringLifecycle(
                handlerRegistrar::getRecurringJobs,
                context,
                engine,
                Store.unwrap(store),
                settingsResolver.getProperties().isConsumersEnabled());
        // Not a listener bean: a child context's event would instantiate that while the engine is still in creation.
        context.addApplicationListener(lifecycle::onApplicationEvent);
        return lifecycle;
    }
}
