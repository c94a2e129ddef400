package io.delayqueue.internal.redis.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.store.StoreException.Kind;
import io.delayqueue.testbed.FaultProxy;
import io.delayqueue.testbed.PausedCommand;
import io.delayqueue.testbed.RedisServer;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.redisson.config.Credentials;

/** Tests calls whose connection fails or stalls during the handshake, which ends with a PING. */
class HedgedConnectorTest {

    private static final Duration TIMEOUT = Duration.ofSeconds(10);
    private static final KeyNamespace NAMESPACE = new KeyNamespace("p", "q");

    @AutoClose
    private final RedisServer redis = RedisServer.start();

    @AutoClose
    private final FaultProxy proxy = FaultProxy.start(redis);

    private final AtomicReference<CompletionStage<Credentials>> credentials =
            new AtomicReference<>(CompletableFuture.completedFuture(new Credentials()));

    @AutoClose("shutdown")
    private final RedissonClient client = createClient();

    private final ScriptRunner runner = new ScriptRunner(client, "p", ReplicaWait.NONE);

    @SuppressWarnings("deprecation") // The setters that Redisson 3 and 4 have in common.
    private RedissonClient createClient() {
        Config config = proxy.createConfig();
        config.useSingleServer()
                .setTimeout(60_000)
                .setPingConnectionInterval(60_000)
                .setCredentialsResolver((InetSocketAddress address) -> credentials.get());
        return Redisson.create(config);
    }

    private CompletableFuture<Object> runIncrement() {
        String source = "return redis.call('INCR', KEYS[1])";
        String sha = (String) redis.executeCommand("SCRIPT", "LOAD", source);
        return runner.run(new LuaScript("queue/increment", source, sha, List.of("counter")), NAMESPACE);
    }

    private int countConnections() {
        return Integer.parseInt(redis.getInfoField("connected_clients"));
    }

    @Test
    void connectionClosedDuringHandshakeDoesNotDelayCallUntilTimeout() {
        PausedCommand handshake = proxy.pauseNextCommand("PING");
        CompletableFuture<Object> call = runIncrement();
        handshake.awaitPaused();

        proxy.closeConnections();

        assertThat(call).succeedsWithin(TIMEOUT).isEqualTo(1L);
    }

    @Test
    void stalledHandshakeDoesNotDelayCallAndItsConnectionIsClosed() {
        int initialCount = countConnections();
        PausedCommand handshake = proxy.pauseNextCommand("PING");
        CompletableFuture<Object> call = runIncrement();
        handshake.awaitPaused();

        assertThat(call).succeedsWithin(TIMEOUT).isEqualTo(1L);

        handshake.resumeAndAwaitReply();
        await().atMost(TIMEOUT).until(() -> countConnections() <= initialCount + 1);
    }

    /** After a Sentinel or Cluster failover, Redisson shuts down its client for the former master. */
    @Test
    void shutdownOfOneServersClientDuringHandshakeIsTransient() {
        CompletableFuture<Credentials> pendingCredentials = new CompletableFuture<>();
        credentials.set(pendingCredentials);
        CompletableFuture<StoreException> failure = runIncrement().handle((reply, error) -> StoreException.of(error));
        await().atMost(TIMEOUT)
                .pollInterval(Duration.ofMillis(5))
                .until(() -> pendingCredentials.getNumberOfDependents() > 0);

        ScriptRunner.getCommandExecutor(client)
                .getConnectionManager()
                .getEntry("")
                .getClient()
                .shutdownAsync();
        // The handshake continues with AUTH, which the client refuses to send.
        pendingCredentials.complete(new Credentials("user", "password"));

        assertThat(failure).succeedsWithin(TIMEOUT).satisfies(exception -> {
            assertThat(exception.getKind()).isEqualTo(Kind.TRANSIENT);
            assertThat(exception.mayHaveExecuted()).isFalse();
        });
    }
}
