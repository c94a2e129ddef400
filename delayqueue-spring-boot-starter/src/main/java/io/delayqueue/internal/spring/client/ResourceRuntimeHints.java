package io.delayqueue.internal.spring.client;

import org.jspecify.annotations.Nullable;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;

/** Registers AOT resource hints for the Lua scripts, the transaction log's DDL and the dashboard's files. */
final class ResourceRuntimeHints implements RuntimeHintsRegistrar {

    @Override
    public void registerHints(RuntimeHints hints, @Nullable ClassLoader classLoader) {
        hints.resources()
                .registerPattern("io/delayqueue/internal/**/*.lua")
                .registerPattern("io/delayqueue/spring/transaction/*.sql")
                .registerPattern("io/delayqueue/internal/spring/actuator/dashboard/**")
                .registerPattern("META-INF/maven/org.webjars.npm/uplot/pom.properties")
                .registerPattern("META-INF/resources/webjars/uplot/*/dist/*");
    }
}
