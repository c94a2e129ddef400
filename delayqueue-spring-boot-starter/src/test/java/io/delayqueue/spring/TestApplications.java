package io.delayqueue.spring;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.Delivery;
import io.delayqueue.internal.spring.client.ClientAutoConfiguration;
import io.delayqueue.internal.spring.settings.SettingsCheckAutoConfiguration;
import io.delayqueue.testbed.SharedRedis;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.redisson.spring.starter.RedissonAutoConfigurationV4;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.autoconfigure.context.LifecycleAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.data.redis.autoconfigure.DataRedisAutoConfiguration;

/** Builders of minimal Spring Boot applications that use the starter. */
public final class TestApplications {

    private TestApplications() {}

    @ImportAutoConfiguration({
        DelayQueueAutoConfiguration.class,
        SettingsCheckAutoConfiguration.class,
        LifecycleAutoConfiguration.class
    })
    static class StarterConfiguration {}

    @ImportAutoConfiguration(ClientAutoConfiguration.class)
    static class DefaultClientConfiguration {}

    @ImportAutoConfiguration({
        ClientAutoConfiguration.class,
        RedissonAutoConfigurationV4.class,
        DataRedisAutoConfiguration.class
    })
    static class RedissonStarterConfiguration {}

    public static SpringApplicationBuilder createWithoutClient(Class<?>... sources) {
        return new SpringApplicationBuilder(sources)
                .sources(StarterConfiguration.class)
                .web(WebApplicationType.NONE)
                .registerShutdownHook(false)
                .properties("spring.main.banner-mode=off", "delayqueue.key-prefix=t-" + UUID.randomUUID());
    }

    public static SpringApplicationBuilder createWithSharedRedis(Class<?>... sources) {
        SharedRedis redis = SharedRedis.getInstance();
        return createWithoutClient(sources)
                .sources(DefaultClientConfiguration.class)
                .properties("spring.data.redis.host=" + redis.getHost(), "spring.data.redis.port=" + redis.getPort());
    }

    /** A handler that records each payload and the thread of its last invocation. */
    public static class RecordingHandler<T> implements DelayQueueHandler<T> {

        private final String queueCode;
        private final BlockingQueue<T> payloads = new LinkedBlockingQueue<>();
        private volatile Thread lastThread;

        public RecordingHandler(String queueCode) {
            this.queueCode = queueCode;
        }

        @Override
        public String queueCode() {
            return queueCode;
        }

        @Override
        public void execute(T payload, Delivery delivery) throws Exception {
            lastThread = Thread.currentThread();
            payloads.add(payload);
        }

        public T awaitNextPayload() throws InterruptedException {
            return payloads.poll(60, TimeUnit.SECONDS);
        }

        public Thread getLastThread() {
            return lastThread;
        }
    }
}
