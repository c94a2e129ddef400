package io.delayqueue.testbed;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.redisson.api.RedissonClient;

/**
 * A loopback proxy that injects network faults in front of a {@link RedisServer}. Faults accumulate until
 * {@link #clearFaults}. Thread-safe.
 */
public final class FaultProxy extends StandaloneRedis implements AutoCloseable {
    private final ReservedPort port = ReservedPort.reserve();
    private final FaultRules faultRules = new FaultRules();
    private final LazyRedissonClient client = new LazyRedissonClient();
    private final RedisEndpoint endpoint;
    // Guarded by its own monitor: refuseConnections holds this proxy's monitor while it waits for the accept thread.
    private final List<ProxyConnection> connections = new ArrayList<>();
    private volatile RedisEndpoint target;
    private @Nullable Listener listener;

    private FaultProxy(RedisEndpoint target) {
        this.target = target;
        this.endpoint = new RedisEndpoint(ReservedPort.HOST, port.getNumber(), target.password());
    }

    public static FaultProxy start(RedisServer server) {
        FaultProxy proxy = new FaultProxy(server.getEndpoint());
        proxy.startListening();
        return proxy;
    }

    @Override
    RedisEndpoint getEndpoint() {
        return endpoint;
    }

    /** Returns a client built from {@link #createConfig()}, shared by all callers and shut down by {@link #close()}. */
    public RedissonClient getClient() {
        return client.getOrCreate(this::createConfig);
    }

    /**
     * Forwards the next command that contains {@code commandSubstring}, then closes its connection instead of
     * forwarding the reply. A NOSCRIPT reply is forwarded and leaves the rule active, since no script ran.
     */
    public DroppedReply dropNextReply(String commandSubstring) {
        DroppedReply droppedReply = new DroppedReply(commandSubstring);
        faultRules.addDropRule(droppedReply);
        return droppedReply;
    }

    /** Pauses the next command that contains {@code commandSubstring} until it is resumed or faults are cleared. */
    public PausedCommand pauseNextCommand(String commandSubstring) {
        PausedCommand pausedCommand = new PausedCommand(commandSubstring);
        faultRules.addPauseRule(pausedCommand);
        return pausedCommand;
    }

    /** Discards all traffic on the currently open connections without closing them. New connections are unaffected. */
    public void blackHoleOpenConnections() {
        synchronized (connections) {
            connections.forEach(ProxyConnection::blackHole);
        }
    }

    /** Closes all connections and stops listening, which simulates a crashed server. */
    public synchronized void refuseConnections() {
        if (listener != null) {
            listener.stop();
            listener = null;
        }
        closeConnections();
    }

    /** Closes all open connections. New connections are unaffected. */
    public void closeConnections() {
        synchronized (connections) {
            connections.forEach(ProxyConnection::close);
            connections.clear();
        }
    }

    /** Rejects SUBSCRIBE and its variants with an error. Existing subscriptions last until their connection closes. */
    public void blockSubscribe() {
        faultRules.blockSubscribe();
    }

    /**
     * Closes the connection on a random fraction {@code failureRate} of commands: in half of the cases before the
     * command executes, otherwise after. PING and connection handshake commands are exempt.
     */
    public void setFailureRate(double failureRate, long seed) {
        if (!(failureRate >= 0 && failureRate <= 1)) {
            throw new IllegalArgumentException("failureRate must be from 0 to 1, but is " + failureRate);
        }
        faultRules.setFailureRate(failureRate, seed);
    }

    /** Delays both commands and replies, so a round trip grows by twice {@code oneWayDelay}. */
    public void setDelay(Duration oneWayDelay) {
        faultRules.setDelay(oneWayDelay);
    }

    /** Clears all faults, resumes paused commands, and closes black-holed connections, which have lost bytes. */
    public synchronized void clearFaults() {
        faultRules.clear();
        synchronized (connections) {
            connections.stream().filter(ProxyConnection::isBlackHoled).forEach(ProxyConnection::close);
        }
        startListening();
    }

    @Override
    public void close() {
        try {
            client.close();
        } finally {
            refuseConnections();
            port.close();
        }
    }

    /** Applies to new connections only. */
    void setTarget(RedisServer server) {
        target = server.getEndpoint();
    }

    private synchronized void startListening() {
        if (listener != null) {
            return;
        }
        try {
            ServerSocket socket = new ServerSocket();
            socket.setReuseAddress(true);
            socket.bind(new InetSocketAddress(endpoint.host(), endpoint.port()), 512);
            Thread thread = ProxyConnection.createDaemonThread(() -> acceptConnections(socket));
            listener = new Listener(socket, thread);
            thread.start();
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot listen on " + getAddress(), e);
        }
    }

    private void acceptConnections(ServerSocket socket) {
        try {
            while (true) {
                openConnection(socket.accept());
            }
        } catch (IOException e) {
            if (!socket.isClosed()) {
                throw new UncheckedIOException(e);
            }
        }
    }

    private void openConnection(Socket clientSocket) {
        ProxyConnection connection = new ProxyConnection(clientSocket, faultRules);
        synchronized (connections) {
            connections.removeIf(ProxyConnection::isClosed);
            connections.add(connection);
        }
        connection.open(target);
    }

    private record Listener(ServerSocket socket, Thread thread) {
        void stop() {
            try {
                socket.close();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            // The port stays open until the thread has left accept().
            Polling.await("the proxy's accept thread has exited").until(() -> !thread.isAlive());
        }
    }
}
