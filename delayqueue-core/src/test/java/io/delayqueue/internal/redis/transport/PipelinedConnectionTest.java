package io.delayqueue.internal.redis.transport;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.feed.FeedSettings;
import io.delayqueue.feed.Feeds;
import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.store.StoreException.Kind;
import io.delayqueue.redis.RedisSettings;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.FaultProxy;
import io.delayqueue.testbed.PausedCommand;
import io.delayqueue.testbed.RedisCluster;
import io.delayqueue.testbed.RedisServer;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.redisson.config.Credentials;
import org.redisson.config.CredentialsResolver;
import org.redisson.config.Protocol;

/** Tests the connections that {@link ScriptRunner} opens: their order, isolation, failures and lifetime. */
class PipelinedConnectionTest {

    private static final Duration TIMEOUT = Duration.ofSeconds(20);
    private static final KeyNamespace NAMESPACE = new KeyNamespace("p", "q");
    private static final String COUNTER_KEY = NAMESPACE.getKey("counter");
    private static final byte[] PAYLOAD = "secret payload".getBytes(UTF_8);

    @AutoClose
    private final RedisServer redis = RedisServer.start();

    @AutoClose
    private final FaultProxy proxy = FaultProxy.start(redis);

    private final List<RedissonClient> clients = new ArrayList<>();
    private final LuaScript increment = loadIncrementScript("queue/increment");

    @AfterEach
    void shutDownClients() {
        clients.forEach(RedissonClient::shutdown);
    }

    private LuaScript loadIncrementScript(String name) {
        String source = "return redis.call('INCR', KEYS[1]) -- " + name;
        return new LuaScript(name, source, (String) redis.executeCommand("SCRIPT", "LOAD", source), List.of("counter"));
    }

    private RedissonClient createClient(Config config) {
        clients.add(Redisson.create(config));
        return clients.get(clients.size() - 1);
    }

    private ScriptRunner createRunner(int timeoutMillis, Consumer<Config> customizer) {
        Config config = proxy.createConfig();
        config.useSingleServer().setTimeout(timeoutMillis);
        customizer.accept(config);
        return new ScriptRunner(createClient(config), "p", new ReplicaWait(1, Duration.ofMinutes(1)));
    }

    private static StoreException awaitFailure(CompletableFuture<Object> call) {
        return call.handle((reply, error) -> StoreException.of(error))
                .orTimeout(TIMEOUT.toSeconds(), TimeUnit.SECONDS)
                .join();
    }

    private long countConnections(String lastCommandPrefix) {
        return String.valueOf(redis.executeCommand("CLIENT", "LIST"))
                .lines()
                .filter(line -> line.contains("cmd=" + lastCommandPrefix))
                .count();
    }

    @ParameterizedTest
    @ValueSource(strings = {"RESP2", "RESP3"})
    void callsRunInSubmissionOrderOnOneConnection(Protocol protocol) {
        ScriptRunner runner = createRunner(60_000, config -> config.setProtocol(protocol));

        List<CompletableFuture<Object>> calls = IntStream.range(0, 2000)
                .mapToObj(i -> runner.run(increment, NAMESPACE))
                .toList();

        assertThat(calls.stream().map(CompletableFuture::join).toList())
                .isEqualTo(LongStream.rangeClosed(1, 2000).boxed().toList());
        assertThat(countConnections("evalsha")).isOne();
    }

    @Test
    void callsThatReachEventLoopTogetherShareOneWrite() {
        ScriptRunner runner = new ScriptRunner(redis.getClient(), "p", ReplicaWait.NONE);
        runner.run(increment, NAMESPACE).join();
        redis.executeCommand("CONFIG", "RESETSTAT");
        redis.suspend();
        CompletableFuture<?> calls = runner.run(increment, NAMESPACE)
                .thenCompose(reply -> CompletableFuture.allOf(IntStream.range(0, 100)
                        .mapToObj(i -> runner.run(increment, NAMESPACE))
                        .toArray(CompletableFuture<?>[]::new)));
        redis.resume();

        calls.join();

        assertThat(Long.parseLong(redis.getInfoField("total_reads_processed"))).isLessThan(12);
    }

    @ParameterizedTest
    @ValueSource(strings = {"admin/increment", "queue/settle-and-claim"})
    void pendingAdminOrConsumerScriptDoesNotDelayOtherCalls(String scriptName) {
        ScriptRunner runner = createRunner(60_000, config -> {});
        LuaScript slowScript = loadIncrementScript(scriptName);
        PausedCommand pausedCommand = proxy.pauseNextCommand(slowScript.sha());
        runner.run(slowScript, NAMESPACE);
        CompletableFuture<Object> call = runner.run(increment, NAMESPACE);
        pausedCommand.awaitPaused();

        assertThat(call).succeedsWithin(TIMEOUT);
    }

    @Test
    void replicaWaitDoesNotDelayOtherCalls() {
        ScriptRunner runner = createRunner(60_000, config -> {});
        CompletableFuture<Object> waitingCall = runner.runWithReplicaWait(increment, NAMESPACE);
        await().atMost(TIMEOUT)
                .until(() -> redis.getInfoField("blocked_clients").equals("1"));

        assertThat(runner.run(increment, NAMESPACE)).succeedsWithin(TIMEOUT).isEqualTo(2L);
        assertThat(waitingCall).isNotDone();
    }

    @Test
    void keepAlivePingIsSentOnlyWhileConnectionIsIdle() {
        Config config = redis.createConfig();
        config.useSingleServer().setPingConnectionInterval(1000).setTimeout(60_000);
        ScriptRunner runner = new ScriptRunner(createClient(config), "p", new ReplicaWait(1, Duration.ofSeconds(3)));

        assertThat(awaitFailure(runner.runWithReplicaWait(increment, NAMESPACE)))
                .hasMessageContaining("Too few replicas");
        await().atMost(TIMEOUT).until(() -> countConnections("wait") == 0);
    }

    @Test
    void callWhoseReplyIsLostIsNotResent() {
        ScriptRunner runner = createRunner(60_000, config -> {});
        proxy.dropNextReply("secret payload");

        StoreException failure = awaitFailure(runner.run(increment, NAMESPACE, (Object) PAYLOAD));

        assertThat(failure.getKind()).isEqualTo(Kind.TRANSIENT);
        assertThat(failure.mayHaveExecuted()).isTrue();
        assertThat(runner.run(increment, NAMESPACE).join()).isEqualTo(2L);
    }

    @Test
    void blackHoledConnectionLimitsSentBytesAndIsReplaced() {
        ScriptRunner runner = createRunner(1500, config -> {});
        runner.run(increment, NAMESPACE).join();
        proxy.blackHoleOpenConnections();
        Object largeArg = new byte[4 << 20];

        List<CompletableFuture<Object>> calls = IntStream.range(0, 10)
                .mapToObj(i -> runner.run(increment, NAMESPACE, largeArg))
                .toList();

        assertThat(calls.stream().map(PipelinedConnectionTest::awaitFailure))
                .allMatch(failure -> failure.getKind() == Kind.TRANSIENT)
                .extracting(StoreException::mayHaveExecuted)
                .containsExactly(true, true, true, true, false, false, false, false, false, false);
        assertThat(runner.run(increment, NAMESPACE).join()).isEqualTo(2L);
    }

    @Test
    void scriptErrorOmitsArguments() {
        redis.executeCommand("SET", COUNTER_KEY, "not a number");

        StoreException failure =
                awaitFailure(createRunner(60_000, config -> {}).run(increment, NAMESPACE, (Object) PAYLOAD));

        assertThat(failure.getCause().getMessage()).contains("not an integer").doesNotContain("secret", "115, 101, 99");
    }

    @Test
    void callsNeedNoPooledConnection() {
        Config config = redis.createConfig();
        config.useSingleServer().setConnectionPoolSize(1).setConnectionMinimumIdleSize(1);
        RedissonClient client = createClient(config);
        client.getBlockingQueue("empty").takeAsync();
        await().atMost(TIMEOUT)
                .until(() -> redis.getInfoField("blocked_clients").equals("1"));

        assertThat(new ScriptRunner(client, "p", ReplicaWait.NONE).run(increment, NAMESPACE))
                .succeedsWithin(TIMEOUT);
    }

    @Test
    @SuppressWarnings("deprecation") // The setters that Redisson 3 and 4 have in common.
    void connectionUsesDatabaseCommandMapperAndRenewedCredentials() {
        redis.executeCommand("ACL", "SETUSER", "first", "on", ">password", "~*", "&*", "+@all");
        redis.executeCommand("ACL", "SETUSER", "second", "on", ">password", "~*", "&*", "+@all");
        CompletableFuture<Void> renewal = new CompletableFuture<>();
        CredentialsResolver resolver = new CredentialsResolver() {
            @Override
            public CompletionStage<Credentials> resolve(InetSocketAddress address) {
                return CompletableFuture.completedFuture(
                        new Credentials(renewal.isDone() ? "second" : "first", "password"));
            }

            @Override
            public CompletionStage<Void> nextRenewal() {
                return renewal.isDone() ? new CompletableFuture<>() : renewal;
            }
        };
        ScriptRunner runner = createRunner(
                60_000,
                config -> config.useSingleServer()
                        .setDatabase(3)
                        .setCredentialsResolver(resolver)
                        .setCommandMapper(name -> name.toLowerCase(Locale.ROOT)));
        proxy.dropNextReply("EVALSHA");
        runner.run(increment, NAMESPACE).join();

        renewal.complete(null);

        await().atMost(TIMEOUT)
                .until(() ->
                        !String.valueOf(redis.executeCommand("CLIENT", "LIST")).contains("user=first"));
        assertThat(runner.run(increment, NAMESPACE).join()).isEqualTo(2L);
        assertThat(redis.getInfoField("db3")).startsWith("keys=1,");
    }

    @Test
    @SuppressWarnings("deprecation") // The setter that Redisson 3 and 4 have in common.
    void exceptionOfCommandMapperIsReported() {
        ScriptRunner runner = createRunner(
                60_000,
                config -> config.useSingleServer().setCommandMapper(name -> {
                    if (name.equals("EVALSHA")) {
                        throw new IllegalArgumentException("EVALSHA is not allowed");
                    }
                    return name;
                }));

        assertThat(awaitFailure(runner.run(increment, NAMESPACE))).hasMessageContaining("EVALSHA is not allowed");
    }

    @Test
    void askRedirectIsFollowedToMasterWithoutScript() {
        try (RedisCluster cluster = RedisCluster.start(0)) {
            int slot = cluster.getSlot(COUNTER_KEY);
            RedisServer source = cluster.getMaster(slot);
            RedisServer target = cluster.getMaster((slot + 8192) % KeyNamespace.SLOT_COUNT);
            ScriptRunner runner = new ScriptRunner(cluster.getClient(), "p", ReplicaWait.NONE);
            String sourceId = (String) source.executeCommand("CLUSTER", "MYID");
            String targetId = (String) target.executeCommand("CLUSTER", "MYID");
            target.executeCommand("CLUSTER", "SETSLOT", Integer.toString(slot), "IMPORTING", sourceId);
            source.executeCommand("CLUSTER", "SETSLOT", Integer.toString(slot), "MIGRATING", targetId);

            assertThat(runner.run(increment, NAMESPACE).join()).isEqualTo(1L);
            assertThat(target.executeCommand("DBSIZE")).isEqualTo(1L);
        }
    }

    @Test
    void closedEngineLeavesNoConnection() {
        RedissonClient client = redis.getClient();
        // Redisson 4 runs a script of its own when it connects.
        long initialCount = countConnections("eval");
        CompletableFuture<String> deliveredPayload = new CompletableFuture<>();
        try (DelayQueueEngine engine = DelayQueueEngine.builder(new RedisStore(client))
                .feeds(new Feeds(client, RedisSettings.DEFAULTS, queueCode -> FeedSettings.NONE))
                .handler(String.class, new DelayQueueHandler<String>() {
                    @Override
                    public String queueCode() {
                        return "orders";
                    }

                    @Override
                    public void execute(String payload, Delivery delivery) {
                        deliveredPayload.complete(payload);
                    }
                })
                .build()) {
            engine.start();
            engine.service().schedule("orders", DelayedMessage.of("a"));
            assertThat(deliveredPayload).succeedsWithin(TIMEOUT);
        }

        await().atMost(TIMEOUT).until(() -> countConnections("eval") <= initialCount);
    }

    @Test
    void clientShutdownFailsPendingAndLaterCalls() {
        ScriptRunner runner = createRunner(60_000, config -> {});
        PausedCommand pausedCommand = proxy.pauseNextCommand(increment.sha());
        CompletableFuture<Object> pendingCall = runner.run(increment, NAMESPACE);
        pausedCommand.awaitPaused();

        clients.remove(0).shutdown();

        assertThat(awaitFailure(pendingCall).mayHaveExecuted()).isTrue();
        StoreException laterFailure = awaitFailure(runner.run(increment, NAMESPACE));
        assertThat(laterFailure.getKind()).isEqualTo(Kind.PERMANENT);
        assertThat(laterFailure.mayHaveExecuted()).isFalse();
    }
}
