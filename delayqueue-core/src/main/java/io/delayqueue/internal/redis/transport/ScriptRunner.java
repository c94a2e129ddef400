package io.delayqueue.internal.redis.transport;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.redis.transport.Route.TrafficClass;
import io.delayqueue.internal.redis.transport.ScriptCall.BoundScript;
import io.delayqueue.internal.redis.transport.ScriptCall.Step;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.support.retry.Futures;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.redisson.RedissonKeys;
import org.redisson.api.RedissonClient;
import org.redisson.client.RedisAskException;
import org.redisson.client.RedisClient;
import org.redisson.client.RedisNodeNotFoundException;
import org.redisson.client.RedisRedirectException;
import org.redisson.client.RedisResponseTimeoutException;
import org.redisson.command.CommandAsyncExecutor;
import org.redisson.connection.ClientConnectionsEntry;
import org.redisson.connection.ConnectionManager;
import org.redisson.connection.MasterSlaveEntry;
import org.redisson.misc.RedisURI;

/**
 * Runs Lua scripts on the master that owns their keys, over one {@link PipelinedConnection} for each {@link Route}.
 * Futures fail with a {@link StoreException}. A call is resent only after a reply which shows that it did not run,
 * NOSCRIPT or a redirect, since only the caller knows whether another retry is safe. Calls of one route run in
 * submission order, unless one is resent or the connection is replaced.
 */
public final class ScriptRunner implements AutoCloseable {

    private static final int MAX_REDIRECTS = 5;

    private final ConnectionManager connectionManager;
    private final KeyMapper keyMapper;
    private final ReplicaWait replicaWait;
    private final boolean discoversMaster;
    private final DemotedMasterHandler demotedMasterHandler;
    private final Map<Route, PipelinedConnection> connections = new ConcurrentHashMap<>();
    private volatile long idleTimeoutNanos = SECONDS.toNanos(60);

    /** Creates a runner for keys under {@code prefix}, and takes the {@link KeyMapper} snapshot on this thread. */
    public ScriptRunner(RedissonClient redisson, String prefix, ReplicaWait replicaWait) {
        this.connectionManager = getCommandExecutor(redisson).getConnectionManager();
        this.keyMapper = new KeyMapper(redisson, prefix);
        this.replicaWait = replicaWait.replicaCount() > 0 ? replicaWait : ReplicaWait.NONE;
        this.discoversMaster =
                redisson.getConfig().isClusterConfig() || redisson.getConfig().isSentinelConfig();
        this.demotedMasterHandler = DemotedMasterHandler.of(connectionManager);
    }

    /** Gets the executor through {@code getKeys()}, since the client itself may be a proxy. */
    static CommandAsyncExecutor getCommandExecutor(RedissonClient redisson) {
        return ((RedissonKeys) redisson.getKeys()).getCommandExecutor();
    }

    public KeyMapper getKeyMapper() {
        return keyMapper;
    }

    /** Returns a count that changes after a failover behind one address, when dedicated connections must reconnect. */
    public long getResubscribeCount() {
        return demotedMasterHandler.getResubscribeCount().get();
    }

    /** Runs {@code script} on the keys of {@code namespace}. Each of {@code args} must be a byte array. */
    public CompletableFuture<Object> run(LuaScript script, KeyNamespace namespace, Object... args) {
        return run(namespace.bindScript(script, keyMapper), args, ReplicaWait.NONE);
    }

    /** Runs {@code script} on literal Redis {@code keys}, which must be in the slot of {@code routingKey}. */
    public CompletableFuture<Object> run(LuaScript script, String routingKey, List<String> keys, Object[] args) {
        return run(BoundScript.of(script, routingKey, keys), args, ReplicaWait.NONE);
    }

    /** Runs {@code script}, then waits for the configured number of replicas to acknowledge it. */
    public CompletableFuture<Object> runWithReplicaWait(LuaScript script, KeyNamespace namespace, Object... args) {
        return run(namespace.bindScript(script, keyMapper), args, replicaWait);
    }

    /** Returns the first of {@code namespaces} on each master. Skips slots whose master is unknown. */
    public List<KeyNamespace> selectOnePerMaster(List<KeyNamespace> namespaces) {
        Set<MasterSlaveEntry> seenMasters = new HashSet<>();
        return namespaces.stream()
                .filter(namespace -> {
                    MasterSlaveEntry master = connectionManager.getEntry(keyMapper.mapKey(namespace, ""));
                    return master != null && seenMasters.add(master);
                })
                .toList();
    }

    /** Closes each connection once its calls have completed. A later call opens a new one. */
    public void drainConnections() {
        connections.values().forEach(PipelinedConnection::drain);
    }

    /** Like {@link #drainConnections}, but a later call's connection closes soon after its use. */
    @Override
    public void close() {
        idleTimeoutNanos = SECONDS.toNanos(1);
        drainConnections();
    }

    private CompletableFuture<Object> run(BoundScript boundScript, Object[] args, ReplicaWait requestedWait) {
        ScriptCall call = new ScriptCall(boundScript, args);
        try {
            if (connectionManager.getServiceManager().isShuttingDown()) {
                throw new StoreException(
                        StoreException.Kind.PERMANENT, false, "The Redisson client is shut down", null);
            }
            MasterSlaveEntry master = connectionManager.getEntry(boundScript.routingKey());
            if (master == null) {
                throw new RedisNodeNotFoundException("No master is known for key " + boundScript.routingKey());
            }
            send(call, new Route(master.getClient(), TrafficClass.of(boundScript.script()), requestedWait));
        } catch (RuntimeException e) {
            call.completeExceptionally(RedisExceptionTranslator.translate(e));
        }
        return call;
    }

    private void send(ScriptCall call, Route route) {
        PipelinedConnection connection = connections.get(route);
        if (connection != null && connection.createdAtNanos - demotedMasterHandler.getLastResetNanos() < 0) {
            connection.drain();
        }
        while (connection == null || !connection.offer(call, (reply, error) -> onReply(call, route, reply, error))) {
            connection = replaceConnection(route, connection);
        }
    }

    /** Returns the route's connection, which is a new one unless another thread has already replaced {@code old}. */
    private PipelinedConnection replaceConnection(Route route, @Nullable PipelinedConnection old) {
        return connections.compute(route, (key, current) -> {
            if (current != null && current != old) {
                return current;
            }
            PipelinedConnection connection = new PipelinedConnection(route, current, idleTimeoutNanos);
            connection.closeFuture.thenRun(() -> connections.remove(route, connection));
            return connection;
        });
    }

    private void onReply(ScriptCall call, Route route, @Nullable Object reply, @Nullable Throwable error) {
        if (error == null) {
            if (call.step == Step.SCRIPT_LOAD) {
                resend(call, route, Step.EVALSHA_AFTER_LOAD);
            } else {
                call.complete(reply);
            }
        } else if (call.step == Step.EVALSHA && RedisExceptionTranslator.isNoScript(error)) {
            resend(call, route, Step.EVAL);
        } else if (call.step == Step.EVAL && RedisExceptionTranslator.isDenied(error)) {
            resend(call, route, Step.SCRIPT_LOAD);
        } else if (error instanceof RedisRedirectException redirect && call.redirectCount++ < MAX_REDIRECTS) {
            followRedirect(call, route, redirect);
        } else {
            StoreException failure = RedisExceptionTranslator.translate(error);
            try {
                replaceSuspectConnections(route.server(), failure);
            } finally {
                call.completeExceptionally(failure);
            }
        }
    }

    private void resend(ScriptCall call, Route route, Step step) {
        call.step = step;
        send(call, route);
    }

    private void followRedirect(ScriptCall call, Route route, RedisRedirectException redirect) {
        call.asking = redirect instanceof RedisAskException;
        // resolveIP also applies the client's NatMapper.
        Futures.callCatchingExceptions(
                        () -> connectionManager.getServiceManager().resolveIP(redirect.getUrl()))
                .thenApply(address -> new Route(getServer(address), route.trafficClass(), route.replicaWait()))
                .thenAccept(targetRoute -> resend(call, targetRoute, Step.EVALSHA))
                .whenComplete((ignored, error) -> {
                    if (error != null) {
                        call.completeExceptionally(RedisExceptionTranslator.translateConnectFailure(error));
                    }
                });
    }

    /** Returns the server at {@code address}, which a stale topology may still list as a replica. */
    private RedisClient getServer(RedisURI address) {
        MasterSlaveEntry shard = connectionManager.getEntry(address);
        ClientConnectionsEntry server = shard == null ? null : shard.getEntry(address);
        if (server == null) {
            throw new RedisNodeNotFoundException("The client has not yet discovered the redirect target " + address);
        }
        return server.getClient();
    }

    private void replaceSuspectConnections(RedisClient server, StoreException failure) {
        if (failure.getCause() instanceof RedisResponseTimeoutException) {
            // A firewall that has dropped one connection has probably dropped the others, which would each time out.
            connections.forEach((route, connection) -> {
                if (route.server() == server) {
                    connection.drain();
                }
            });
        } else if (!discoversMaster && RedisExceptionTranslator.indicatesDemotedMaster(failure)) {
            demotedMasterHandler.onWriteRejected(
                    connectionManager.getEntry(server).getEntry());
        }
    }
}
