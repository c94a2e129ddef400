package io.delayqueue.internal.spring.transaction;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;
import org.springframework.aot.hint.predicate.RuntimeHintsPredicates;
import org.springframework.beans.factory.aot.AotServices;

/** Fails if an upgrade removes a method, which at run time would only leave more commits in doubt. */
class ReflectiveMethodTest {

    private final RuntimeHints hints = new RuntimeHints();

    ReflectiveMethodTest() {
        AotServices.factories().load(RuntimeHintsRegistrar.class).stream()
                .filter(TransactionRuntimeHints.class::isInstance)
                .forEach(registrar -> registrar.registerHints(hints, getClass().getClassLoader()));
    }

    @ParameterizedTest
    @EnumSource
    void methodExistsAndHasReflectionHint(ReflectiveMethod method) {
        assertThat(method.getMethod()).isNotNull();
        assertThat(hints).matches(RuntimeHintsPredicates.reflection().onMethodInvocation(method.getMethod()));
    }

    @Test
    void eachProxyHasHint() {
        assertThat(hints.proxies().jdkProxyHints()).hasSize(5);
    }
}
