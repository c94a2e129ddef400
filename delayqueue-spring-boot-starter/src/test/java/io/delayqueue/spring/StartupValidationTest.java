package io.delayqueue.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueService;
import io.delayqueue.internal.spring.client.RedissonClientRef;
import io.delayqueue.spring.TestApplications.RecordingHandler;
import io.delayqueue.testbed.FaultProxy;
import io.delayqueue.testbed.RedisServer;
import io.delayqueue.testbed.SharedRedis;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;

@ExtendWith(OutputCaptureExtension.class)
class StartupValidationTest {

    private static void assertStartupFails(
            SpringApplicationBuilder applicationBuilder,
            CapturedOutput output,
            String expectedDescription,
            String expectedAction) {
        assertThatException().isThrownBy(applicationBuilder::run);
        assertThat(output.getAll())
                .containsSubsequence(
                        "APPLICATION FAILED TO START", "Description:", expectedDescription, "Action:", expectedAction);
    }

    static class DuplicateHandlersConfiguration {
        @Bean
        RecordingHandler<String> firstHandler() {
            return new RecordingHandler<>("same");
        }

        @Bean
        RecordingHandler<String> secondHandler() {
            return new RecordingHandler<>("same");
        }
    }

    @Test
    void duplicateHandlersForQueueCodeFailStartup(CapturedOutput output) {
        assertStartupFails(
                TestApplications.createWithSharedRedis(DuplicateHandlersConfiguration.class),
                output,
                "two handlers: the bean '",
                "another queue code");
    }

    static class UntypedHandlerConfiguration {
        @Bean
        DelayQueueHandler<?> untyped() {
            return new RecordingHandler<>("untyped");
        }
    }

    @Test
    void unresolvablePayloadTypeFailsStartup(CapturedOutput output) {
        assertStartupFails(
                TestApplications.createWithSharedRedis(UntypedHandlerConfiguration.class),
                output,
                "payload type of the handler bean 'untyped'",
                "DelayQueueHandler<Order>");
    }

    @Test
    void unknownPropertyFailsStartup(CapturedOutput output) {
        assertStartupFails(
                TestApplications.createWithSharedRedis().properties("delayqueue.defaults.concurency=2"),
                output,
                "concurency",
                "delayqueue.defaults.concurrency");
    }

    @Test
    void unbindableQueueCodeFailsStartup(CapturedOutput output) {
        assertStartupFails(
                TestApplications.createWithSharedRedis().properties(Map.of("delayqueue.queues.订单.concurrency", 2)),
                output,
                "only in brackets",
                "in YAML");
    }

    @Test
    void missingClientFailsStartup(CapturedOutput output) {
        assertStartupFails(TestApplications.createWithoutClient(), output, "needs a RedissonClient", "Define one");
    }

    static class TwoClientsConfiguration {
        @Bean(destroyMethod = "shutdown")
        RedissonClient cache() {
            return Redisson.create(SharedRedis.getInstance().createConfig());
        }

        @Bean(destroyMethod = "shutdown")
        RedissonClient queues() {
            return Redisson.create(SharedRedis.getInstance().createConfig());
        }
    }

    @Test
    void multipleClientsRequireClientBeanName(CapturedOutput output) {
        assertStartupFails(
                TestApplications.createWithoutClient(TwoClientsConfiguration.class),
                output,
                "several RedissonClient",
                "delayqueue.redisson-client");
        try (ConfigurableApplicationContext context = TestApplications.createWithoutClient(
                        TwoClientsConfiguration.class)
                .run("--delayqueue.redisson-client=queues")) {
            assertThat(context.getBean(RedissonClientRef.class).client()).isSameAs(context.getBean("queues"));
            assertThat(context.getBean(DelayQueueService.class)
                            .schedule("q", "x", Duration.ofDays(1))
                            .id())
                    .isNotEmpty();
        }
    }

    @Test
    void boot2AddressPropertyFailsStartupUnlessOverridden(CapturedOutput output) {
        assertStartupFails(
                TestApplications.createWithoutClient(TestApplications.DefaultClientConfiguration.class)
                        .properties(
                                "spring.redis.host=127.0.0.1",
                                "spring.data.redis.port="
                                        + SharedRedis.getInstance().getPort()),
                output,
                "spring.redis.host is a Spring Boot 2 setting",
                "spring.data.redis.host");
        try (ConfigurableApplicationContext context =
                TestApplications.createWithSharedRedis().run("--spring.redis.host=127.0.0.1")) {
            assertThat(context.isActive()).isTrue();
        }
    }

    @Test
    void redissonStarterClientIsUsedWithBootCredentials() {
        try (RedisServer redis = RedisServer.start("--requirepass", "secret");
                ConfigurableApplicationContext context = TestApplications.createWithoutClient(
                                TestApplications.RedissonStarterConfiguration.class)
                        .run("--spring.data.redis.url=redis://:secret@127.0.0.1:" + redis.getPort())) {
            assertThat(context.getBeanNamesForType(RedissonClient.class)).containsExactly("redisson");
            assertThat(context.getBean(RedissonClientRef.class).beanName()).isEqualTo("redisson");
        }
    }

    @Test
    void connectionAndAuthenticationFailuresAreAnalyzed(CapturedOutput output) {
        try (RedisServer redis = RedisServer.start("--requirepass", "right");
                FaultProxy rejectingProxy = FaultProxy.start(redis)) {
            rejectingProxy.refuseConnections();
            // Sequential, because each application start reinitializes the JVM-wide logging system.
            for (String url : List.of(
                    rejectingProxy.getAddress(),
                    redis.getAddress(),
                    redis.getAddress().replace("//", "//:mistyped@"))) {
                assertThatException()
                        .isThrownBy(() -> TestApplications.createWithoutClient(
                                        TestApplications.DefaultClientConfiguration.class)
                                .run("--spring.data.redis.url=" + url));
            }
            assertThat(output.getAll())
                    .containsPattern("cannot connect to Redis.\\s+.*:" + rejectingProxy.getPort())
                    .containsPattern("refused the user name or password.\\s+.*:" + redis.getPort() + "\\s+NOAUTH")
                    .containsPattern("refused the user name or password.\\s+.*:" + redis.getPort() + "\\s+WRONGPASS")
                    .doesNotContain("mistyped", "Application run failed");
        }
    }

    @Test
    void unsafeEvictionPolicyFailsStartupUnlessAccepted(CapturedOutput output) {
        try (RedisServer redis = RedisServer.start("--maxmemory-policy", "allkeys-lru")) {
            String urlProperty = "spring.data.redis.url=" + redis.getAddress();
            assertStartupFails(
                    TestApplications.createWithoutClient(TestApplications.RedissonStarterConfiguration.class)
                            .properties(urlProperty),
                    output,
                    "allkeys-lru",
                    "noeviction");
            try (ConfigurableApplicationContext context = TestApplications.createWithoutClient(
                            TestApplications.RedissonStarterConfiguration.class)
                    .properties(urlProperty)
                    .run("--delayqueue.accept-eviction=true")) {
                assertThat(context.isActive()).isTrue();
            }
        }
    }

    @Test
    void redissUrlNeverConnectsInPlainText() throws Exception {
        CompletableFuture<?> startupFuture;
        try (ServerSocket server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress())) {
            server.setSoTimeout(60_000);
            startupFuture = CompletableFuture.runAsync(
                    () -> TestApplications.createWithoutClient(TestApplications.RedissonStarterConfiguration.class)
                            .run(
                                    "--spring.data.redis.url=rediss://:secret@127.0.0.1:" + server.getLocalPort(),
                                    "--spring.data.redis.connect-timeout=2s"));
            try (Socket client = server.accept()) {
                int tlsHandshakeRecordType = 0x16;
                assertThat(client.getInputStream().read()).isEqualTo(tlsHandshakeRecordType);
            }
        }
        assertThat(startupFuture).failsWithin(Duration.ofSeconds(60));
    }
}
