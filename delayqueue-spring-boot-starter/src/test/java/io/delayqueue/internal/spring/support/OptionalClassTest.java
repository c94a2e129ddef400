package io.delayqueue.internal.spring.support;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;
import org.springframework.beans.factory.aot.AotServices;

class OptionalClassTest {

    @Test
    void eachClassExistsAndHasReflectionHint() {
        RuntimeHints hints = new RuntimeHints();

        AotServices.factories().load(RuntimeHintsRegistrar.class).stream()
                .filter(OptionalClass.ReflectionHints.class::isInstance)
                .forEach(registrar -> registrar.registerHints(hints, getClass().getClassLoader()));

        assertThat(hints.reflection().typeHints()).hasSize(OptionalClass.values().length);
    }
}
