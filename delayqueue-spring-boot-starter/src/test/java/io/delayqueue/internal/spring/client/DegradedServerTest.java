package io.delayqueue.internal.spring.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.delayqueue.DelayQueueService;
import io.delayqueue.spring.TestApplications;
import io.delayqueue.spring.TestApplications.RecordingHandler;
import io.delayqueue.testbed.RedisCluster;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.data.redis.autoconfigure.DataRedisAutoConfiguration;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;
import org.springframework.data.redis.core.StringRedisTemplate;

/** Runs the queues beside Spring Boot's Lettuce client, on servers that Lettuce accepts and Redisson's defaults do not. */
@ExtendWith(OutputCaptureExtension.class)
class DegradedServerTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(60);

    @ImportAutoConfiguration({ClientAutoConfiguration.class, DataRedisAutoConfiguration.class})
    static class BothClientsConfiguration {
        @Bean
        RecordingHandler<String> handler(Environment environment) {
            return new RecordingHandler<>(environment.getProperty("queue-code", "orders"));
        }

        @Bean
        RecordingHandler<String> secondHandler(Environment environment) {
            return new RecordingHandler<>(environment.getProperty("second-queue-code", "refunds"));
        }
    }

    private static ConfigurableApplicationContext startApplication(String... properties) {
        return TestApplications.createWithoutClient(BothClientsConfiguration.class)
                .properties(properties)
                .run();
    }

    private static void assertBothClientsWork(ConfigurableApplicationContext context) throws InterruptedException {
        RecordingHandler<?> handler = context.getBean("handler", RecordingHandler.class);
        context.getBean(StringRedisTemplate.class).opsForValue().set(handler.queueCode(), "from Lettuce");
        context.getBean(DelayQueueService.class).schedule(handler.queueCode(), "payload", Duration.ZERO);
        assertThat(handler.awaitNextPayload()).isEqualTo("payload");
    }

    private static void awaitScheduled(ConfigurableApplicationContext context, String queueCode) {
        await().atMost(TIMEOUT)
                .ignoreExceptions()
                .untilAsserted(
                        () -> context.getBean(DelayQueueService.class).schedule(queueCode, "payload", Duration.ZERO));
    }

    private static String findQueueCode(RedisCluster cluster, Predicate<RedisServer> masterFilter) {
        return IntStream.range(0, 100)
                .mapToObj(index -> "queue" + index)
                .filter(queueCode -> masterFilter.test(cluster.getMaster(cluster.getSlot(queueCode))))
                .findFirst()
                .orElseThrow();
    }

    private static String formatAddresses(List<RedisServer> servers) {
        return servers.stream().map(server -> "127.0.0.1:" + server.getPort()).collect(Collectors.joining(","));
    }

    /** Waits for four scans. Each sends one {@code INFO}, as does each poll of the statistic. */
    private static void awaitTopologyScans(RedisServer server) {
        server.executeCommand("CONFIG", "RESETSTAT");
        AtomicInteger pollCount = new AtomicInteger();
        await().atMost(TIMEOUT).until(() -> {
            Matcher callCount = Pattern.compile("cmdstat_info:calls=(\\d+)")
                    .matcher(String.valueOf(server.executeCommand("INFO", "commandstats")));
            int earlierPollCount = pollCount.getAndIncrement();
            return callCount.find() && Integer.parseInt(callCount.group(1)) - earlierPollCount >= 4;
        });
    }

    @Test
    void passwordIsAcceptedByServerWithoutPassword() throws InterruptedException {
        try (RedisServer redis = RedisServer.start();
                ConfigurableApplicationContext context =
                        startApplication("spring.data.redis.url=redis://:unused@" + formatAddresses(List.of(redis)))) {
            assertBothClientsWork(context);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void clusterWithoutOneShardServesOtherShards(boolean hasRegistrySlot, CapturedOutput output)
            throws InterruptedException {
        try (RedisCluster cluster = RedisCluster.start(0, "--cluster-require-full-coverage", "no")) {
            List<RedisServer> masters = cluster.getMasters();
            RedisServer registryMaster = cluster.getMaster(cluster.getSlot("*"));
            RedisServer failedMaster = masters.stream()
                    .filter(master -> master.equals(registryMaster) == hasRegistrySlot)
                    .findFirst()
                    .orElseThrow();
            String queueCode = findQueueCode(cluster, master -> !master.equals(failedMaster));
            String unavailableQueueCode = findQueueCode(cluster, failedMaster::equals);
            RedisServer queueMaster = cluster.getMaster(cluster.getSlot(queueCode));
            failedMaster.kill();
            await().atMost(TIMEOUT)
                    .until(() -> String.valueOf(queueMaster.executeCommand("CLUSTER", "NODES"))
                            .contains("master,fail "));
            try (ConfigurableApplicationContext context = startApplication(
                    "spring.data.redis.cluster.nodes=" + formatAddresses(masters),
                    "queue-code=" + queueCode,
                    "second-queue-code=" + unavailableQueueCode)) {
                assertBothClientsWork(context);
                assertThat(output.getAll()).doesNotContain("\tat org.redisson.");

                failedMaster.restart();
                awaitScheduled(context, unavailableQueueCode);
                assertThat(context.getBean("secondHandler", RecordingHandler.class)
                                .awaitNextPayload())
                        .isEqualTo("payload");
            }
        }
    }

    @Test
    void unreachableReplicaIsLoggedOnceAndCanBecomeMaster(CapturedOutput output) throws InterruptedException {
        try (RedisServer master = RedisServer.start();
                RedisServer replica = RedisServer.start()) {
            replica.kill();
            try (ConfigurableApplicationContext context = startApplication(
                    "spring.data.redis.masterreplica.nodes=" + formatAddresses(List.of(replica, master)))) {
                assertBothClientsWork(context);
                awaitTopologyScans(master);
                assertThat(output.getAll())
                        .containsOnlyOnce("Unable to update node")
                        .doesNotContain("\tat org.redisson.");

                master.kill();
                replica.restart();
                awaitScheduled(context, "other");
            }
        }
    }
}
