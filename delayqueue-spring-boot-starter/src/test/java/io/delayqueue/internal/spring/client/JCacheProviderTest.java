package io.delayqueue.internal.spring.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.mock;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import javax.cache.Caching;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.redisson.api.RedissonClient;
import org.redisson.jcache.JCachingProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.context.runner.WebApplicationContextRunner;
import org.springframework.boot.tomcat.autoconfigure.servlet.TomcatServletWebServerAutoConfiguration;
import org.springframework.boot.web.server.servlet.context.AnnotationConfigServletWebServerApplicationContext;
import org.springframework.boot.webmvc.autoconfigure.DispatcherServletAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.core.type.AnnotatedTypeMetadata;

/** Each test has its own class loader, and so its own entry in the registry of {@link Caching}. */
class JCacheProviderTest {
    private static final String PROVIDER_SERVICE_PATH = "META-INF/services/javax.cache.spi.CachingProvider";

    @TempDir
    Path classPathDirectory;

    public static class ApplicationProvider extends JCachingProvider {}

    /** Spring Boot's condition for its JCache manager: there is exactly one provider. */
    static class SingleProviderCondition implements Condition {
        @Override
        public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
            return getProviderTypes(Caching.getDefaultClassLoader()).size() == 1;
        }
    }

    @AutoConfiguration
    static class CacheAutoConfiguration {
        @Bean
        @Conditional(SingleProviderCondition.class)
        Class<?> selectedProviderType() {
            return Caching.getCachingProvider().getClass();
        }
    }

    private static List<Class<?>> getProviderTypes(ClassLoader classLoader) {
        List<Class<?>> providerTypes = new ArrayList<>();
        Caching.getCachingProviders(classLoader).forEach(provider -> providerTypes.add(provider.getClass()));
        return providerTypes;
    }

    private void addResource(String path, String content) throws IOException {
        Path file = classPathDirectory.resolve(path);
        Files.createDirectories(file.getParent());
        Files.writeString(file, content);
    }

    private ClassLoader createClassLoader() throws IOException {
        return new URLClassLoader(
                new URL[] {classPathDirectory.toUri().toURL()}, new FilteredClassLoader("org.redisson.spring.starter"));
    }

    private ApplicationContextRunner createContextRunner() throws IOException {
        return new ApplicationContextRunner()
                .withClassLoader(createClassLoader())
                .withInitializer(new JCacheProviderInitializer())
                .withConfiguration(AutoConfigurations.of(
                        CacheAutoConfiguration.class,
                        ClientAutoConfiguration.class,
                        JCacheProviderAutoConfiguration.class));
    }

    private ApplicationContextRunner createContextRunnerWithClient() throws IOException {
        return createContextRunner().withBean(RedissonClient.class, () -> mock(RedissonClient.class));
    }

    private static void assertSelectedProvider(ApplicationContextRunner contextRunner, Class<?> expectedType) {
        contextRunner.run(context -> {
            assertThat(context.getBean("selectedProviderType")).isEqualTo(expectedType);
            assertThat(System.getProperty("javax.cache.spi.CachingProvider")).isNull();
        });
    }

    @Test
    void applicationWithoutProviderGetsNoneUnlessItNamesRedissons() throws IOException {
        createContextRunner().run(context -> {
            assertThat(context).doesNotHaveBean("selectedProviderType");
            assertThat(Caching.getCachingProviders()).isEmpty();
            assertThat(Caching.getCachingProvider(JCachingProvider.class.getName()))
                    .isInstanceOf(JCachingProvider.class);
        });
    }

    @Test
    void applicationProviderRemainsOnlyProvider() throws IOException {
        addResource(PROVIDER_SERVICE_PATH, ApplicationProvider.class.getName());
        assertSelectedProvider(createContextRunner(), ApplicationProvider.class);
        assertSelectedProvider(createContextRunnerWithClient(), ApplicationProvider.class);
    }

    @Test
    void applicationProviderRemainsOnlyProviderInTomcatClassLoader() throws IOException {
        addResource(PROVIDER_SERVICE_PATH, ApplicationProvider.class.getName());
        new WebApplicationContextRunner(AnnotationConfigServletWebServerApplicationContext::new)
                .withClassLoader(createClassLoader())
                .withInitializer(new JCacheProviderInitializer())
                .withPropertyValues("server.address=127.0.0.1", "server.port=0")
                .withConfiguration(AutoConfigurations.of(
                        TomcatServletWebServerAutoConfiguration.class, DispatcherServletAutoConfiguration.class))
                .run(context -> {
                    ClassLoader requestClassLoader = context.getServletContext().getClassLoader();
                    assertThat(requestClassLoader).isNotSameAs(context.getClassLoader());
                    assertThat(getProviderTypes(requestClassLoader)).containsExactly(ApplicationProvider.class);
                });
    }

    @Test
    void applicationThatUsesRedissonKeepsItsProvider() throws IOException {
        assertSelectedProvider(createContextRunnerWithClient(), JCachingProvider.class);
        assertSelectedProvider(
                createContextRunner()
                        .withPropertyValues("spring.cache.jcache.provider=" + JCachingProvider.class.getName()),
                JCachingProvider.class);
        assertSelectedProvider(
                createContextRunner().withClassLoader(new FilteredClassLoader("none")), JCachingProvider.class);
        assertSelectedProvider(
                createContextRunner().withPropertyValues("spring.cache.type=jcache"), JCachingProvider.class);
        addResource("redisson-jcache.yaml", "");
        assertSelectedProvider(createContextRunner(), JCachingProvider.class);
    }

    @Test
    void unloadableProviderDoesNotFailStartup() throws IOException {
        addResource(PROVIDER_SERVICE_PATH, "com.example.MissingProvider");
        new ApplicationContextRunner()
                .withClassLoader(createClassLoader())
                .withInitializer(new JCacheProviderInitializer())
                .run(context -> assertThat(context).hasNotFailed());
    }
}
