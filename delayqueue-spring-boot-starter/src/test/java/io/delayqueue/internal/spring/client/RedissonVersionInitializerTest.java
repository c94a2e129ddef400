package io.delayqueue.internal.spring.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.spring.TestApplications;
import java.io.IOException;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Enumeration;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.io.DefaultResourceLoader;

@ExtendWith(OutputCaptureExtension.class)
class RedissonVersionInitializerTest {

    private static final String POM_PROPERTIES_PATH = "META-INF/maven/org.redisson/redisson/pom.properties";

    @TempDir
    Path classPathDirectory;

    private SpringApplicationBuilder createApplication(String redissonVersion) throws IOException {
        return createApplication(redissonVersion, "org/redisson/Redisson.class");
    }

    /** Prepends a class path entry that has the metadata of {@code redissonVersion} and {@code classFilePath}. */
    private SpringApplicationBuilder createApplication(String redissonVersion, String classFilePath)
            throws IOException {
        Path pomProperties = classPathDirectory.resolve(POM_PROPERTIES_PATH);
        Files.createDirectories(pomProperties.getParent());
        Files.writeString(pomProperties, "version=" + redissonVersion);
        URL pomPropertiesUrl = pomProperties.toUri().toURL();
        URL classFileUrl = classPathDirectory.resolve(classFilePath).toUri().toURL();
        Map<String, URL> urlsByPath = Map.of(POM_PROPERTIES_PATH, pomPropertiesUrl, classFilePath, classFileUrl);
        ClassLoader classLoader = new ClassLoader(getClass().getClassLoader()) {
            @Override
            public URL getResource(String name) {
                return urlsByPath.getOrDefault(name, super.getResource(name));
            }

            @Override
            public Enumeration<URL> getResources(String name) throws IOException {
                return Collections.enumeration(Stream.concat(
                                Stream.ofNullable(urlsByPath.get(name)),
                                Collections.list(super.getResources(name)).stream())
                        .toList());
            }
        };
        return TestApplications.createWithSharedRedis().resourceLoader(new DefaultResourceLoader(classLoader));
    }

    @ParameterizedTest
    @ValueSource(strings = {"3.9.1", "3.37.0", "3.45.1"})
    void olderVersionFailsStartupBeforeAnyBeanIsCreated(String version, CapturedOutput output) throws IOException {
        assertThatExceptionOfType(DelayQueueSetupException.class).isThrownBy(createApplication(version)::run);
        assertThat(output.getAll())
                .containsSubsequence("APPLICATION FAILED TO START", "has Redisson " + version, "3.52.0 or later");
    }

    @Test
    void olderVersionThatAnotherLibraryShadesIsIgnored() throws IOException {
        try (ConfigurableApplicationContext context = createApplication("3.21.1", "shaded/org/redisson/Redisson.class")
                .run()) {
            assertThat(context.isActive()).isTrue();
        }
    }

    @ParameterizedTest
    @CsvSource({"4.0.0-SNAPSHOT,true", "3.37.0,false"})
    void startsIfVersionIsSupportedOrQueuesAreDisabled(String version, boolean enabled) throws IOException {
        try (ConfigurableApplicationContext context =
                createApplication(version).run("--delayqueue.enabled=" + enabled)) {
            assertThat(context.isActive()).isTrue();
        }
    }
}
