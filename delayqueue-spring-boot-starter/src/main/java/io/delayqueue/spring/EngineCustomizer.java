package io.delayqueue.spring;

import io.delayqueue.engine.EngineBuilder;

/**
 * Callback for beans that customize the {@link EngineBuilder} before the engine is built. Handlers are not registered
 * at that point, because they may depend on the service; they are added before the engine starts.
 */
@FunctionalInterface
public interface EngineCustomizer {

    /** Customizes {@code builder}, to which the configuration properties have already been applied. */
    void customize(EngineBuilder builder);
}
