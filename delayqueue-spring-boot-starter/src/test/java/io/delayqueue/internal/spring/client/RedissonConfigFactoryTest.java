package io.delayqueue.internal.spring.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.delayqueue.DelayQueueSetupException;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.redisson.config.Config;
import org.redisson.config.SingleServerConfig;
import org.springframework.beans.factory.support.DefaultListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.MapConfigurationPropertySource;
import org.springframework.boot.data.redis.autoconfigure.DataRedisAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.annotation.AnnotatedBeanDefinitionReader;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.ConfigurationClassPostProcessor;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/** Only creates {@link Config} objects, and opens no connection. */
class RedissonConfigFactoryTest {
    private final DefaultListableBeanFactory beanFactory = new DefaultListableBeanFactory();

    private Config createConfig(Map<String, String> settings) {
        return RedissonConfigFactory.from(new Binder(new MapConfigurationPropertySource(settings)), beanFactory);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            url         | ''                    | redis://localhost:6379
            url         | ' redis://cache/ '    | redis://cache:6379
            url         | rediss://cache:6380   | rediss://cache:6380
            url         | redis://[::1]:7000    | redis://[::1]:7000
            host        | 'cache '              | redis://cache:6379
            ssl.enabled | true                  | rediss://localhost:6379
            """)
    void normalizesAddressFormats(String propertyName, String value, String expectedAddress) {
        assertThat(createConfig(Map.of("spring.data.redis." + propertyName, value))
                        .useSingleServer()
                        .getAddress())
                .isEqualTo(expectedAddress);
    }

    @Test
    void appliesTimeoutsAndClientName() {
        assertThat(createConfig(Map.of(
                                "spring.data.redis.timeout", "2s",
                                "spring.data.redis.connect-timeout", "700",
                                "spring.data.redis.client-name", "shop"))
                        .useSingleServer())
                .extracting(
                        SingleServerConfig::getTimeout,
                        SingleServerConfig::getConnectTimeout,
                        SingleServerConfig::getClientName)
                .containsExactly(2000, 700, "shop");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            data.redis.url             | redis://:se cret@cache   | spring.data.redis.url is not
            data.redis.url             | cache:6379               | spring.data.redis.url is not
            data.redis.url             | redis://cache/orders     | spring.data.redis.url is not
            data.redis.host            | redis://:se cret@cache   | A URL belongs in
            data.redis.host            | ''                       | spring.data.redis.host
            data.redis.cluster.nodes   | one,two                  | cluster.nodes must give host:port
            data.redis.sentinel.master | main                     | sentinel.nodes must give host:port
            data.redis.sentinel.nodes  | one:26379                | sentinel.master is not set
            redis.redisson.file        | classpath:redisson.yaml  | redisson-spring-boot-starter
            redis.cluster.nodes[0]     | one:7000                 | Spring Boot 2
            """)
    void rejectsUnsupportedPropertyByName(String propertyName, String value, String expectedMessage) {
        assertThatExceptionOfType(DelayQueueSetupException.class)
                .isThrownBy(() -> createConfig(Map.of("spring." + propertyName, value)))
                .withMessageContaining(expectedMessage)
                .withMessageNotContaining("se cret");
    }

    static class UserDefinedStandaloneConfiguration {
        @Bean
        RedisStandaloneConfiguration redis() {
            return new RedisStandaloneConfiguration("cache");
        }
    }

    static class UserDefinedConnectionFactory {
        @Bean
        RedisConnectionFactory redis() {
            return new LettuceConnectionFactory("cache", 6379);
        }
    }

    @Test
    void rejectsAddressInSpringDataConfigurationBean() {
        registerBeanDefinitions(UserDefinedStandaloneConfiguration.class);
        assertThatExceptionOfType(DelayQueueSetupException.class)
                .isThrownBy(() -> createConfig(Map.of()))
                .withMessageContaining("RedisStandaloneConfiguration");
    }

    @Test
    void userDefinedConnectionFactoryRequiresExplicitAddress() {
        registerBeanDefinitions(UserDefinedConnectionFactory.class);
        assertThatExceptionOfType(DelayQueueSetupException.class)
                .isThrownBy(() -> createConfig(Map.of()))
                .withMessageContaining("its own RedisConnectionFactory");
        assertThat(createConfig(Map.of("spring.data.redis.host", "cache"))
                        .useSingleServer()
                        .getAddress())
                .isEqualTo("redis://cache:6379");
    }

    @Test
    void autoConfiguredConnectionFactoryAllowsDefaultAddress() {
        // Lettuce connects only when it is used.
        new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(DataRedisAutoConfiguration.class))
                .run(context -> {
                    assertThat(context).hasSingleBean(RedisConnectionFactory.class);
                    Config config =
                            RedissonConfigFactory.from(Binder.get(context.getEnvironment()), context.getBeanFactory());
                    assertThat(config.useSingleServer().getAddress()).isEqualTo("redis://localhost:6379");
                });
    }

    /** Registers the bean definitions of {@code configuration} without instantiating any bean. */
    private void registerBeanDefinitions(Class<?> configuration) {
        new AnnotatedBeanDefinitionReader(beanFactory).register(configuration);
        new ConfigurationClassPostProcessor().postProcessBeanDefinitionRegistry(beanFactory);
    }
}
