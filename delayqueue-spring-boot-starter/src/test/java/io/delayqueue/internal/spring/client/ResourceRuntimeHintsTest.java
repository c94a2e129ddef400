package io.delayqueue.internal.spring.client;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;
import org.springframework.aot.hint.predicate.RuntimeHintsPredicates;
import org.springframework.beans.factory.aot.AotServices;
import org.springframework.core.io.support.PathMatchingResourcePatternResolver;

class ResourceRuntimeHintsTest {

    @ParameterizedTest
    @ValueSource(strings = {"lua", "js", "css", "html", "svg"})
    void allScriptsAndDashboardFilesHaveResourceHints(String extension) throws IOException {
        RuntimeHints hints = new RuntimeHints();
        AotServices.factories().load(RuntimeHintsRegistrar.class).stream()
                .filter(registrar -> registrar.getClass().getName().startsWith("io.delayqueue."))
                .forEach(registrar -> registrar.registerHints(hints, getClass().getClassLoader()));
        assertThat(new PathMatchingResourcePatternResolver().getResources("classpath*:io/delayqueue/**/*." + extension))
                .isNotEmpty()
                .allSatisfy(resource -> {
                    String url = resource.getURL().toString();
                    String path = url.substring(url.lastIndexOf("/io/delayqueue/") + 1);
                    assertThat(hints)
                            .as(path)
                            .matches(RuntimeHintsPredicates.resource().forResource(path));
                });
    }
}
