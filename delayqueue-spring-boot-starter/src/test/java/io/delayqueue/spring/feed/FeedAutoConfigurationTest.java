package io.delayqueue.spring.feed;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.Delivery;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.feed.RedisDelayQueueUtil;
import io.delayqueue.feed.RedissonMigration;
import io.delayqueue.spring.DelayQueueAutoConfiguration;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.Codec;
import org.redisson.client.codec.StringCodec;
import org.springframework.boot.LazyInitializationBeanFactoryPostProcessor;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;

class FeedAutoConfigurationTest {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    private final RecordingHandler handler = new RecordingHandler();
    private final ApplicationContextRunner contextRunner = new ApplicationContextRunner()
            .withConfiguration(AutoConfigurations.of(DelayQueueAutoConfiguration.class, FeedAutoConfiguration.class))
            .withBean(
                    "redisson",
                    RedissonClient.class,
                    REDIS::getClient,
                    beanDefinition -> beanDefinition.setDestroyMethodName(""))
            .withBean(RecordingHandler.class, () -> handler);

    static final class RecordingHandler implements DelayQueueHandler<String> {
        final BlockingQueue<String> payloads = new LinkedBlockingQueue<>();

        @Override
        public String queueCode() {
            return "orders";
        }

        @Override
        public void execute(String payload, Delivery delivery) {
            payloads.add(payload);
        }
    }

    @Test
    void beansThatMapKeyNamesAreCreatedAtStartupDespiteLazyInitialization() {
        contextRunner
                .withPropertyValues("delayqueue.consumers-enabled=false")
                .withInitializer(context ->
                        context.addBeanFactoryPostProcessor(new LazyInitializationBeanFactoryPostProcessor()))
                .run(context -> assertThat(context.getBeanFactory().getSingletonNames())
                        .contains("delayQueueStore", "delayQueueFeeds"));
    }

    @Test
    void utilityRequiresNoPropertyAndDoesNotReplaceUserBean() {
        contextRunner
                .withBean("redisDelayQueueUtil", String.class, () -> "user bean")
                .run(context -> {
                    context.getBean(RedisDelayQueueUtil.class).addDelayQueue("a", 10, MILLISECONDS, "orders");
                    startEngine(context);
                    assertThat(handler.payloads.poll(60, SECONDS)).isEqualTo("a");
                    assertThat(context).hasSingleBean(RedissonMigration.class);
                });
    }

    @ParameterizedTest
    @ValueSource(strings = {"userCodec", "StringCodec", "org.redisson.client.codec.StringCodec"})
    void eachFeedPropertyEnablesFeed(String codecName) {
        contextRunner
                .withBean("userCodec", Codec.class, () -> StringCodec.INSTANCE)
                .withPropertyValues(
                        "delayqueue.key-prefix=" + codecName,
                        "delayqueue.defaults.feeds.redisson.enabled=true",
                        "delayqueue.queues.orders.feeds.redisson.codec=" + codecName,
                        "delayqueue.queues.orders.feeds.list.key=list ",
                        "delayqueue.queues.orders.feeds.sorted-set.key=set",
                        "delayqueue.queues.orders.feeds.key-expiry.prefix=order:",
                        "delayqueue.queues.orders.feeds.key-expiry.configure-redis=true")
                .run(context -> {
                    startEngine(context);
                    long nowMillis = System.currentTimeMillis();
                    REDIS.executeCommand("RPUSH", "orders", "deque");
                    REDIS.executeCommand("LPUSH", "list", "{\"delayTime\":" + nowMillis + ",\"content\":\"list\"}");
                    REDIS.executeCommand("ZADD", "set", "" + nowMillis, "set");
                    REDIS.executeCommand("SET", "order:1", "", "PX", "1000");
                    Awaitility.await().atMost(Duration.ofMinutes(1)).until(() -> handler.payloads.size() >= 4);
                    assertThat(handler.payloads).containsExactlyInAnyOrder("deque", "list", "set", "order:1");
                });
    }

    @ParameterizedTest
    @CsvSource({
        "queues.orders.feeds.redisson.codec=MarshallingCodec, only under Redisson 3",
        "queues.orders.feeds.key-expiry.prefix=order:*:x, not a pattern",
        "defaults.feeds.list.key=list, delayqueue.queues.<code>.feeds"
    })
    void invalidPropertyFailsStartupWithSuggestedFix(String property, String expectedMessage) {
        contextRunner
                .withPropertyValues("delayqueue." + property)
                .run(context -> assertThat(context).getFailure().rootCause().hasMessageContaining(expectedMessage));
    }

    @Test
    void registersNoBeansWhenDisabled() {
        contextRunner
                .withPropertyValues("delayqueue.enabled=false")
                .run(context -> assertThat(context).doesNotHaveBean(RedisDelayQueueUtil.class));
    }

    private static void startEngine(ApplicationContext context) {
        context.getBean(DelayQueueEngine.class).start();
    }
}
