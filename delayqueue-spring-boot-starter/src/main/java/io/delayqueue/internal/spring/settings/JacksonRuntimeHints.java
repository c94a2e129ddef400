package io.delayqueue.internal.spring.settings;

import io.delayqueue.internal.json.JacksonClasspath;
import org.jspecify.annotations.Nullable;
import org.springframework.aot.hint.MemberCategory;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;

/** Registers AOT reflection hints for the Jackson classes that are loaded by name. */
final class JacksonRuntimeHints implements RuntimeHintsRegistrar {

    @Override
    public void registerHints(RuntimeHints hints, @Nullable ClassLoader classLoader) {
        for (String className : JacksonClasspath.getReflectedClassNames()) {
            hints.reflection().registerTypeIfPresent(classLoader, className, MemberCategory.INVOKE_PUBLIC_CONSTRUCTORS);
        }
    }
}
