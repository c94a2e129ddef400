package io.delayqueue.test;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.consumer.execution.HandlerRegistration;
import io.delayqueue.internal.engine.Engine;
import io.delayqueue.test.memory.MemoryAdminStore;
import io.delayqueue.test.memory.MemoryStore;
import java.util.stream.Collectors;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;

/** Provides the admin API of the in-memory store. Only {@link AutoConfigureDelayQueueTester} imports it. */
@AutoConfiguration
@ConditionalOnBooleanProperty(name = "delayqueue.enabled", matchIfMissing = true)
final class TesterAdminAutoConfiguration {

    /** Looks the engine up on use, so that an interceptor, on which the engine depends, can depend on this bean. */
    @Bean
    @ConditionalOnMissingBean
    DelayQueueAdmin delayQueueAdmin(MemoryStore store, ObjectProvider<DelayQueueEngine> engine) {
        return new StoreAdmin(new MemoryAdminStore(
                store,
                () -> Engine.unwrap(engine.getObject()).getRegistrations().stream()
                        .collect(Collectors.toMap(HandlerRegistration::getQueueCode, HandlerRegistration::settings))));
    }
}
