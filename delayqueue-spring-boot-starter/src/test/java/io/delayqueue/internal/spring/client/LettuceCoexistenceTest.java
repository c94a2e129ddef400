package io.delayqueue.internal.spring.client;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.testbed.RedisCluster;
import io.delayqueue.testbed.RedisSentinelGroup;
import io.delayqueue.testbed.RedisServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.StringCodec;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.ssl.SslAutoConfiguration;
import org.springframework.boot.data.redis.autoconfigure.DataRedisAutoConfiguration;
import org.springframework.boot.data.redis.autoconfigure.DataRedisConnectionDetails;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.StringRedisTemplate;

/** Verifies that the starter's client and Spring Boot's Lettuce client use the same database for equal properties. */
class LettuceCoexistenceTest {
    @AutoClose
    static final RedisServer REDIS_WITHOUT_AUTH = RedisServer.start();

    @AutoClose
    static final RedisServer REDIS_WITH_AUTH = RedisServer.start("--requirepass", "p@ss:word");

    @BeforeAll
    static void createAclUser() {
        REDIS_WITH_AUTH.executeCommand("ACL", "SETUSER", "shop", "on", ">secret", "~*", "&*", "+@all");
    }

    private static ApplicationContextRunner createContextRunner(String... settings) {
        return new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(ClientAutoConfiguration.class, SslAutoConfiguration.class))
                .withPropertyValues(Stream.of(settings)
                        .map(setting -> setting.startsWith("spring.") ? setting : "spring.data.redis." + setting)
                        .toArray(String[]::new));
    }

    /** Checks once with the connection details bean of Spring Data Redis, and once with only the properties. */
    private static void assertSameDatabase(ApplicationContextRunner contextRunner) {
        String key = UUID.randomUUID().toString();
        contextRunner
                .withConfiguration(AutoConfigurations.of(DataRedisAutoConfiguration.class))
                .run(context -> {
                    assertThat(context.getBean(RedisConnectionFactory.class))
                            .isInstanceOf(LettuceConnectionFactory.class);
                    context.getBean(StringRedisTemplate.class).opsForValue().set(key, "from Lettuce");
                    assertThat(getAndSetValue(context, key, "seen")).isEqualTo("from Lettuce");
                });
        contextRunner.run(context ->
                assertThat(getAndSetValue(context, key, "seen again")).isEqualTo("seen"));
    }

    private static Object getAndSetValue(ApplicationContext context, String key, String newValue) {
        return context.getBean(RedissonClient.class)
                .getBucket(key, StringCodec.INSTANCE)
                .getAndSet(newValue);
    }

    private static String formatNodeAddresses(List<RedisServer> servers) {
        return servers.stream().map(server -> "127.0.0.1:" + server.getPort()).collect(Collectors.joining(","));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "host=127.0.0.1 port=NO_AUTH_PORT database=3 password= username=",
                "url=redis://:p%40ss:word@127.0.0.1:PASSWORD_PORT/5",
                "url=redis://shop:secret@127.0.0.1:PASSWORD_PORT database=4 username=ignored",
                "host=127.0.0.1 port=PASSWORD_PORT username=shop password=secret client-name=shop timeout=20s"
            })
    void standaloneSettingsSelectSameDatabase(String settings) {
        assertSameDatabase(createContextRunner(settings.replace("NO_AUTH_PORT", "" + REDIS_WITHOUT_AUTH.getPort())
                .replace("PASSWORD_PORT", "" + REDIS_WITH_AUTH.getPort())
                .split(" ")));
    }

    @Test
    void connectionDetailsOverrideProperties() {
        DataRedisConnectionDetails details = new DataRedisConnectionDetails() {
            @Override
            public String getPassword() {
                return "p@ss:word";
            }

            @Override
            public Standalone getStandalone() {
                return Standalone.of("127.0.0.1", REDIS_WITH_AUTH.getPort(), 7);
            }
        };
        assertSameDatabase(createContextRunner("url=" + REDIS_WITHOUT_AUTH.getAddress())
                .withBean(DataRedisConnectionDetails.class, () -> details));
    }

    @Test
    void sentinelAndMasterReplicaSettingsSelectSameDatabase() {
        try (RedisSentinelGroup group = RedisSentinelGroup.start()) {
            RedisServer master = group.getMaster();
            assertSameDatabase(createContextRunner(
                    "database=2", "masterreplica.nodes=" + formatNodeAddresses(List.of(master, group.getReplica()))));

            RedisServer sentinel = group.getSentinels().get(0);
            ApplicationContextRunner contextRunner = createContextRunner(
                    "database=6",
                    "sentinel.master=" + RedisSentinelGroup.MASTER_NAME,
                    "sentinel.nodes=" + formatNodeAddresses(List.of(sentinel)));
            group.getSentinels().subList(1, 3).forEach(RedisServer::kill);
            assertSameDatabase(contextRunner);

            sentinel.executeCommand("ACL", "SETUSER", "default", ">watch");
            assertSameDatabase(contextRunner.withPropertyValues("spring.data.redis.sentinel.password=watch"));
        }
    }

    @Test
    void clusterClientWritesToPromotedMasterAfterFailover() {
        try (RedisCluster cluster = RedisCluster.start(1)) {
            ApplicationContextRunner contextRunner =
                    createContextRunner("cluster.nodes=" + formatNodeAddresses(cluster.getMasters()));
            assertSameDatabase(contextRunner);
            contextRunner.run(context -> {
                RedissonClient client = context.getBean(RedissonClient.class);
                assertThat(client.getConfig().useClusterServers().getScanInterval())
                        .isLessThan(1000);
                RedisServer promotedMaster = cluster.killMaster(cluster.getMaster(cluster.getSlot("order")));
                getAndSetValue(context, "order", "after the failover");
                assertThat(promotedMaster.executeCommand("GET", "order")).isEqualTo("after the failover");
            });
        }
    }

    @Test
    void connectsOverTlsWithSslBundleAndClientCertificate(@TempDir Path tempDirectory) throws Exception {
        String keyFile = tempDirectory.resolve("key.pem").toString();
        String certificateFile = tempDirectory.resolve("certificate.pem").toString();
        String opensslCommand =
                "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=redis -addext subjectAltName=IP:127.0.0.1";
        ProcessBuilder opensslProcess =
                new ProcessBuilder(opensslCommand.split(" ")).redirectError(ProcessBuilder.Redirect.DISCARD);
        opensslProcess.command().addAll(List.of("-keyout", keyFile, "-out", certificateFile));
        assertThat(opensslProcess.start().waitFor()).isZero();
        int port = findFreePort();
        try (RedisServer redis = RedisServer.start(
                "--tls-port",
                "" + port,
                "--tls-key-file",
                keyFile,
                "--tls-cert-file",
                certificateFile,
                "--tls-ca-cert-file",
                certificateFile)) {
            assertSameDatabase(createContextRunner(
                    "url=rediss://127.0.0.1:" + port + "/1",
                    "ssl.bundle=redis",
                    "spring.ssl.bundle.pem.redis.keystore.private-key=file:" + keyFile,
                    "spring.ssl.bundle.pem.redis.keystore.certificate=file:" + certificateFile,
                    "spring.ssl.bundle.pem.redis.truststore.certificate=file:" + certificateFile));
            assertThat(redis.getInfoField("db1")).startsWith("keys=1");
        }
    }

    private static int findFreePort() throws IOException {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }
}
