package io.delayqueue.internal.spring.settings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.QueueSettings;
import io.delayqueue.RateLimit;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.PropertySource;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.core.io.ByteArrayResource;
import org.springframework.mock.env.MockEnvironment;

class SettingsResolverTest {

    private static SettingsResolver createResolver(PropertySource<?>... sources) {
        MockEnvironment environment = new MockEnvironment();
        List.of(sources).forEach(environment.getPropertySources()::addLast);
        SettingsCheckAutoConfiguration.validateProperties(environment);
        return new SettingsResolver(
                Binder.get(environment).bindOrCreate("delayqueue", DelayQueueProperties.class), environment);
    }

    private static SettingsResolver createResolverWithProperty(String name, String value) {
        return createResolver(new MapPropertySource("test", Map.of("delayqueue." + name, value)));
    }

    private static PropertySource<?> loadYaml(String text) throws IOException {
        return new YamlPropertySourceLoader()
                .load("yaml", new ByteArrayResource(text.getBytes(StandardCharsets.UTF_8)))
                .get(0);
    }

    private static PropertySource<?> createEnvironmentSource(Map<String, Object> variables) {
        return new SystemEnvironmentPropertySource("systemEnvironment", variables);
    }

    @Test
    void queuePropertiesOverrideDefaults() throws IOException {
        SettingsResolver resolver = createResolver(loadYaml("""
                delayqueue:
                  transactions:
                  defaults:
                    concurrency: 4
                    rate-limit: 100/s
                    dead-retention: 7d
                    retry-delays: 1s, 2m
                  queues:
                    idle:
                    "[订单:超时]":
                      retryDelays: [5s]
                      rate-limit: none
                      dead-retention: none
                    Webhook_v2:
                      retry-delays: none
                """));
        assertThat(resolver.resolveQueueSettings("other"))
                .isEqualTo(QueueSettings.DEFAULTS.toBuilder()
                        .concurrency(4)
                        .rateLimit(new RateLimit(100, Duration.ofSeconds(1)))
                        .deadRetention(Duration.ofDays(7))
                        .retryDelays(List.of(Duration.ofSeconds(1), Duration.ofMinutes(2)))
                        .build());
        assertThat(resolver.resolveQueueSettings("订单:超时"))
                .isEqualTo(QueueSettings.DEFAULTS.toBuilder()
                        .concurrency(4)
                        .retryDelays(List.of(Duration.ofSeconds(5)))
                        .build());
        assertThat(resolver.resolveQueueSettings("Webhook_v2").retryDelays()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "DELAYQUEUE_QUEUES_ORDERTIMEOUT_CONCURRENCY",
        "DELAYQUEUE_QUEUES_ORDER_TIMEOUT_CONCURRENCY",
        "DELAYQUEUE_DEFAULTS_CONCURRENCY"
    })
    void environmentVariableBindsToQueue(String name) throws IOException {
        PropertySource<?> environmentSource =
                createEnvironmentSource(Map.of(name, "7", "DELAYQUEUE_SERVICE_HOST", "x"));
        assertThat(createResolver(environmentSource)
                        .resolveQueueSettings("order-timeout")
                        .concurrency())
                .isEqualTo(7);
        assertThat(createResolver(environmentSource, loadYaml("delayqueue.queues.order-timeout.lease: 5s"))
                        .resolveQueueSettings("order-timeout"))
                .extracting(QueueSettings::concurrency, QueueSettings::lease)
                .containsExactly(7, Duration.ofSeconds(5));
        assertThat(createResolver(environmentSource, loadYaml("delayqueue.queues: {'[order:timeout]': {lease: 5s}}"))
                        .resolveQueueSettings("order:timeout"))
                .extracting(QueueSettings::concurrency, QueueSettings::lease)
                .containsExactly(7, Duration.ofSeconds(5));
    }

    @Test
    void giveUpOnAcceptsNestedClassesAndCanBeDisabledPerQueue() throws IOException {
        SettingsResolver resolver = createResolver(loadYaml("""
                delayqueue:
                  defaults:
                    retry-jitter: 0.5
                    batch-wait: 0
                    give-up-on:
                      - java.io.IOException
                      - io.delayqueue.internal.spring.settings.SettingsResolverTest.NonRetryableException
                  queues:
                    overridden:
                      give-up-on: none
                      retry-jitter: 0
                    empty:
                      give-up-on: []
                """));
        assertThat(resolver.resolveQueueSettings("other"))
                .extracting(QueueSettings::giveUpOn, QueueSettings::retryJitter)
                .containsExactly(List.of(IOException.class, NonRetryableException.class), 0.5);
        assertThat(resolver.resolveQueueSettings("overridden"))
                .isEqualTo(QueueSettings.DEFAULTS.toBuilder().retryJitter(0).build());
        assertThat(resolver.resolveQueueSettings("empty").giveUpOn()).isEmpty();
    }

    @SuppressWarnings("serial")
    static class NonRetryableException extends Exception {}

    @Test
    void misspelledEnvironmentVariableIsRejected() {
        assertThatExceptionOfType(DelayQueueSetupException.class)
                .isThrownBy(() -> createResolver(createEnvironmentSource(Map.of("DELAYQUEUE_DEFAULTS_LEASES", "5s"))))
                .withMessageContaining("DELAYQUEUE_DEFAULTS_LEASES");
    }

    @Test
    void queueCodesDifferingOnlyInCaseHaveSeparateSettings() {
        SettingsResolver resolver = createResolverWithProperty("queues.orders.concurrency", "5");
        resolver.registerHandledQueues(List.of("orders", "Orders"));
        assertThat(resolver.resolveQueueSettings("orders").concurrency()).isEqualTo(5);
        assertThat(resolver.resolveQueueSettings("Orders").concurrency()).isEqualTo(1);
    }

    @ParameterizedTest
    @ExtendWith(OutputCaptureExtension.class)
    @CsvSource({
        "ordrs.concurrency, 2, true",
        "ordrs.dead-retention, 7d, true",
        "ordrs.feeds.list.key, k, true",
        "ordrs.feeds.sorted-set.key, k, true",
        "ordrs.feeds.key-expiry.prefix, k, true",
        "orders.feeds.list.key, k, false",
        "other.partitions, 2, false",
        "other.max-payload-size, 2MB, false",
        "other.feeds.redisson.enabled, true, false"
    })
    void consumerSettingOfQueueWithoutHandlerLogsWarning(
            String name, String value, boolean expectedWarning, CapturedOutput output) {
        createResolverWithProperty("queues." + name, value).registerHandledQueues(List.of("orders"));
        assertThat(output.getAll()
                        .contains("has consumer settings, but this application has handlers only for [orders]"))
                .isEqualTo(expectedWarning);
    }

    @ParameterizedTest
    @ExtendWith(OutputCaptureExtension.class)
    @CsvSource({
        "ORDER_TIMOUT_CONCURRENCY, 2, order-timout",
        "ORDR_CLOSE_RETRY_DELAYS_0, 1s, ordr-close",
        "ORDRS_CONCURRENCY, 2, ordrs",
        "ORDER_CLOSE_CONCURRENCY, 2,",
        "ORDER_CLOSE_GROUP_CONCURRENCY, 2,",
        "OTHER_QUEUE_PARTITIONS, 2,"
    })
    void environmentVariableOfQueueWithoutHandlerLogsWarning(
            String name, String value, String expectedQueueCode, CapturedOutput output) {
        createResolver(createEnvironmentSource(Map.of("DELAYQUEUE_QUEUES_" + name, value)))
                .registerHandledQueues(List.of("order-close"));
        if (expectedQueueCode == null) {
            assertThat(output.getAll()).doesNotContain("has consumer settings");
        } else {
            assertThat(output.getAll()).containsOnlyOnce("queues." + expectedQueueCode + " has consumer settings");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', ignoreLeadingAndTrailingWhitespace = false, textBlock = """
            lease|2m| 2 MIN |PT2M|120 seconds
            max-payload-size|2MB|2 mb|2048KiB|2097152
            rate-limit|100/m| 100 / min|100/60s|100/minute
            retry-delays|1s,1h|1 s , 1 hour|1s,1h,|1000ms,60m
            retry-jitter|50%| 50 % |0.5|.50
            retry-jitter|none|0%|0|NONE
            give-up-on|java.lang.Error| java.lang.Error |java.lang.Error,|,java.lang.Error
            batch-size|500| 500|500 |+500
            batch-wait|1s|1 second|1000ms|PT1S
            """)
    void equivalentValueFormatsParseToSameSettings(
            String name, String canonicalValue, String firstVariant, String secondVariant, String thirdVariant) {
        QueueSettings expected =
                createResolverWithProperty("defaults." + name, canonicalValue).resolveQueueSettings("q");
        assertThat(expected).isNotEqualTo(QueueSettings.DEFAULTS);
        assertThat(List.of(firstVariant, secondVariant, thirdVariant))
                .allSatisfy(variant -> assertThat(createResolverWithProperty("defaults." + name, variant)
                                .resolveQueueSettings("q"))
                        .isEqualTo(expected));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            defaults.timeout                  | 30    | such as 30s or 30ms
            defaults.retry-delays             | 5s 1m | retry-delays must be a time
            defaults.dead-retention           | 6M    | dead-retention is '6M', which is ambiguous: M can mean minutes or months. Write 6m for minutes, or days
            defaults.lease                    | 2 M   | ambiguous
            defaults.retry-delays             | 5s, 1M | ambiguous
            defaults.rate-limit               | 100/M | Write 100/m for minutes
            queues.a.group-rate-limit         | 5 / 10M | ambiguous
            durability.timeout                | 1M    | ambiguous
            transactions.in-doubt-after       | 1M    | ambiguous
            defaults.dead-retention           | P1M   | must be a time with its unit
            defaults.lease                    | -5s   | lease must be 100ms to 1d
            defaults.concurrency              | 0     | concurrency must be 1 to 10000
            defaults.rate-limit               | 100   | such as 100/s
            defaults.max-payload-size         | big   | such as 64KB
            defaults.retry-jitter             | 20    | a percentage such as 20%
            defaults.retry-jitter             | 150%  | retry-jitter must be 0% to 100%
            defaults.give-up-on               | IOException | the full name of an exception class
            defaults.give-up-on               | java.lang.String | the full name of an exception class
            defaults.batch-size               | 1001  | batch-size must be 1 to 1000
            defaults.batch-wait               | 50    | such as 50s or 50ms
            defaults.batch-wait               | -1s   | batch-wait must be 0ms to 1h
            queues.a.partitions               | 65    | delayqueue.queues[a]
            key-prefix                        | a{b}  | key-prefix must be
            transactions.in-doubt-after       | 1ms   | in-doubt-after must be 1s to 1d
            concurrency                       | 2     | delayqueue.defaults.concurrency
            consumer-enabled                  | false | delayqueue.consumers-enabled
            queues.a.retry-delay              | 5s    | Did you mean retry-delays
            queues.order:timeout.concurrency  | 2     | delayqueue.queues[order\\:timeout].concurrency
            queues.order.timeout.concurrency  | 2     | delayqueue.queues[order.timeout].concurrency
            queues.订单.feeds.list.key         | k     | "[订单]" as the key in YAML
            queues[[a:b]].concurrency         | 2     | in quotes
            queues.a                          | 2     | go under its code
            queues.a.feeds.redisson           | true  | feeds.redisson.
            defaults.retry-delays             | ''    | or none
            defaults.max-payload-size         | 2     | such as 2KB
            enabled                           | flase | true or false
            consumers-enabled                 | yes   | true or false
            queues[a b].concurrency           | 2     | queue code must be
            """)
    void invalidPropertyErrorNamesCause(String name, String value, String expectedMessage) {
        assertThatExceptionOfType(DelayQueueSetupException.class)
                .isThrownBy(() -> createResolverWithProperty(name, value))
                .withMessageContaining(expectedMessage);
    }

    @Test
    void configurationMetadataDescribesProperties() throws IOException {
        assertThat(Files.readString(Path.of("target/classes/META-INF/spring-configuration-metadata.json")))
                .contains("delayqueue.defaults.retry-delays", "Delays before each retry", "5s", "delayqueue.queues");
    }
}
