package io.delayqueue.internal.spring.listener;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.delayqueue.DelayQueueInterceptor;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.QueueCounts;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.spring.TestApplications;
import io.delayqueue.spring.TestApplications.RecordingHandler;
import io.delayqueue.spring.telemetry.TelemetryAutoConfiguration;
import io.delayqueue.testbed.FaultProxy;
import io.delayqueue.testbed.RedisServer;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.redisson.api.RedissonClient;
import org.redisson.spring.starter.RedissonAutoConfigurationV4;
import org.springframework.boot.ApplicationRunner;
import org.springframework.boot.CommandLineRunner;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;

class ConsumerLifecycleTest {

    static class SingleHandlerConfiguration {
        @Bean
        RecordingHandler<String> handler() {
            return new RecordingHandler<>("life");
        }
    }

    private static List<String> getQueueThreadNames() {
        return Thread.getAllStackTraces().keySet().stream()
                .map(Thread::getName)
                .filter(name -> name.startsWith("delayqueue-life"))
                .toList();
    }

    @Test
    void consumersStartOnApplicationReadyAndRestartAfterStop() throws Exception {
        List<Boolean> startedBeforeReady = new CopyOnWriteArrayList<>();
        try (ConfigurableApplicationContext app = TestApplications.createWithSharedRedis(
                        SingleHandlerConfiguration.class)
                .initializers(context -> context.getBeanFactory().registerSingleton("runner", (ApplicationRunner)
                        args -> startedBeforeReady.add(context.getBean(DelayQueueEngine.class)
                                .status()
                                .get(0)
                                .started())))
                .run()) {
            assertThat(startedBeforeReady).containsExactly(false);
            assertThat(getQueueThreadNames()).containsOnlyOnce("delayqueue-life");

            app.stop();
            await().until(() -> getQueueThreadNames().isEmpty());
            app.getBean(DelayQueueService.class).schedule("life", "while stopped", Duration.ZERO);
            app.start();
            assertThat(app.getBean(RecordingHandler.class).awaitNextPayload()).isEqualTo("while stopped");
        }
    }

    @Test
    void producerOnlyInstanceDoesNotConsumeMessages() throws Exception {
        String keyPrefixArgument = "--delayqueue.key-prefix=" + UUID.randomUUID();
        try (ConfigurableApplicationContext app = TestApplications.createWithSharedRedis(
                        SingleHandlerConfiguration.class)
                .run(keyPrefixArgument, "--delayqueue.consumers-enabled=false")) {
            app.getBean(DelayQueueService.class).schedule("life", "kept", Duration.ZERO);
            assertThat(app.getBean(DelayQueueEngine.class).status()).noneMatch(status -> status.started());
        }
        try (ConfigurableApplicationContext app = TestApplications.createWithSharedRedis(
                        SingleHandlerConfiguration.class)
                .run(keyPrefixArgument)) {
            assertThat(app.getBean(RecordingHandler.class).awaitNextPayload()).isEqualTo("kept");
        }
    }

    @ImportAutoConfiguration(TelemetryAutoConfiguration.class)
    static class ChildContextInterceptorConfiguration {
        static class ChildConfiguration {}

        @Bean
        MeterRegistry registry() {
            return new SimpleMeterRegistry();
        }

        /** Starts a child context during engine creation, as a Feign client or a Spring Cloud Stream binder does. */
        @Bean
        DelayQueueInterceptor interceptor(ConfigurableApplicationContext parent) {
            new SpringApplicationBuilder(ChildConfiguration.class)
                    .web(WebApplicationType.NONE)
                    .initializers(child -> child.setParent(parent))
                    .run()
                    .close();
            return new DelayQueueInterceptor() {};
        }
    }

    @Test
    void childContextCanStartDuringEngineCreation() throws Exception {
        try (ConfigurableApplicationContext app = TestApplications.createWithSharedRedis(
                        SingleHandlerConfiguration.class, ChildContextInterceptorConfiguration.class)
                .run()) {
            assertThat(app.getBean(MeterRegistry.class)
                            .find("delayqueue.lateness")
                            .timers())
                    .hasSize(1);
            app.getBean(DelayQueueService.class).schedule("life", "x", Duration.ZERO);
            assertThat(app.getBean(RecordingHandler.class).awaitNextPayload()).isEqualTo("x");
        }
    }

    static class ShortWarningDelayConfiguration {
        @Bean
        ConsumerLifecycle lifecycle(ConfigurableApplicationContext context, DelayQueueEngine engine) {
            return new ConsumerLifecycle(context, engine, Duration.ofSeconds(20), Duration.ofMillis(50));
        }
    }

    @Test
    @ExtendWith(OutputCaptureExtension.class)
    void blockingRunnerIsNamedInWarning(CapturedOutput output) {
        CommandLineRunner blockingRunner = args -> await().atMost(Duration.ofSeconds(60))
                .untilAsserted(() -> assertThat(output.getAll())
                        .containsSubsequence("No messages are handled yet", "CommandLineRunner", "[endlessImport]"));
        TestApplications.createWithSharedRedis(SingleHandlerConfiguration.class, ShortWarningDelayConfiguration.class)
                .initializers(context -> context.getBeanFactory().registerSingleton("endlessImport", blockingRunner))
                .run("--delayqueue.consumers-enabled=false")
                .close();
    }

    @EnableAutoConfiguration(exclude = RedissonAutoConfigurationV4.class)
    static class FullAutoConfiguration {}

    @Test
    void applicationStartsWithoutRedisWhenDisabled() {
        try (RedisServer redis = RedisServer.start();
                FaultProxy rejectingProxy = FaultProxy.start(redis)) {
            rejectingProxy.refuseConnections();
            try (ConfigurableApplicationContext app = TestApplications.createWithoutClient(
                            SingleHandlerConfiguration.class, FullAutoConfiguration.class)
                    .run(
                            "--delayqueue.enabled=false",
                            "--spring.data.redis.host=127.0.0.1",
                            "--spring.data.redis.port=" + rejectingProxy.getPort())) {
                assertThat(app.getBeanNamesForType(DelayQueueService.class)).isEmpty();
                assertThat(app.getBeanNamesForType(DelayQueueEngine.class)).isEmpty();
                assertThat(app.getBean(RedissonClient.class).isShutdown()).isFalse();
            }
        }
    }

    @Test
    void workersUseVirtualThreadsWhenEnabledAndSupported() throws Exception {
        try (ConfigurableApplicationContext app = TestApplications.createWithSharedRedis(
                        SingleHandlerConfiguration.class)
                .run("--spring.threads.virtual.enabled=true")) {
            app.getBean(DelayQueueService.class).schedule("life", "x", Duration.ZERO);
            RecordingHandler<?> handler = app.getBean(RecordingHandler.class);
            handler.awaitNextPayload();
            assertThat(handler.getLastThread().getName()).isEqualTo("delayqueue-life-worker-1");
            assertThat(handler.getLastThread().toString().startsWith("Virtual"))
                    .isEqualTo(Runtime.version().feature() >= 21);
        }
    }

    static class BlockingHandler extends RecordingHandler<String> {
        final CountDownLatch releaseLatch = new CountDownLatch(1);

        BlockingHandler() {
            super("life");
        }

        @Override
        public void execute(String payload, Delivery delivery) throws Exception {
            super.execute(payload, delivery);
            releaseLatch.await();
        }
    }

    @Test
    void shutdownSettlesRunningHandlersBeforeClientCloses() throws Exception {
        String keyPrefixArgument = "--delayqueue.key-prefix=" + UUID.randomUUID();
        ConfigurableApplicationContext app = TestApplications.createWithSharedRedis(BlockingHandler.class)
                .run(keyPrefixArgument, "--delayqueue.queues.life.concurrency=4");
        BlockingHandler handler = app.getBean(BlockingHandler.class);
        DelayQueueEngine engine = app.getBean(DelayQueueEngine.class);
        engine.service()
                .scheduleAll(
                        "life",
                        IntStream.range(0, 1000)
                                .mapToObj(i -> DelayedMessage.of("m"))
                                .toList());
        for (int i = 0; i < 4; i++) {
            assertThat(handler.awaitNextPayload()).isNotNull();
        }
        CompletableFuture<Void> closeFuture = CompletableFuture.runAsync(app::close);
        await().atMost(Duration.ofSeconds(20))
                .until(() -> !engine.status().get(0).started());
        assertThat(closeFuture).isNotDone();
        handler.releaseLatch.countDown();
        closeFuture.join();

        try (ConfigurableApplicationContext restartedApp =
                TestApplications.createWithSharedRedis().run(keyPrefixArgument)) {
            assertThat(restartedApp.getBean(DelayQueueEngine.class).count("life"))
                    .extracting(QueueCounts::waiting, QueueCounts::running)
                    .containsExactly(996L, 0L);
        }
    }
}
