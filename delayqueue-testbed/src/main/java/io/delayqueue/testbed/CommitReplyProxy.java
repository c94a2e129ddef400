package io.delayqueue.testbed;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A loopback proxy to a database that can forward a COMMIT, drop its reply and close that connection. It accepts new
 * connections afterwards, so a driver can reconnect. It can also pause a COMMIT before it reaches the database. Requires
 * an unencrypted connection. Thread-safe.
 */
public final class CommitReplyProxy implements AutoCloseable {
    /** The word boundaries exclude "autocommit" and "read committed". */
    private static final Pattern COMMIT_PATTERN = Pattern.compile("\\bcommit\\b");

    private final ServerSocket serverSocket;
    private final int targetPort;
    private final AtomicBoolean armed = new AtomicBoolean();
    private final AtomicReference<@Nullable PausedCommand> pendingPause = new AtomicReference<>();

    private CommitReplyProxy(int targetPort) throws IOException {
        this.serverSocket = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
        this.targetPort = targetPort;
    }

    public static CommitReplyProxy start(DatabaseServer server) {
        try {
            CommitReplyProxy proxy = new CommitReplyProxy(server.getPort());
            ProxyConnection.createDaemonThread(proxy::acceptConnections).start();
            return proxy;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public int getPort() {
        return serverSocket.getLocalPort();
    }

    public void dropNextCommitReply() {
        armed.set(true);
    }

    /** Pauses the next COMMIT until it is resumed. It is then forwarded even if its client has disconnected. */
    public PausedCommand pauseNextCommit() {
        PausedCommand pausedCommit = new PausedCommand("commit");
        pendingPause.set(pausedCommit);
        return pausedCommit;
    }

    /** Stops accepting connections. An open connection ends when the client or the server closes it. */
    @Override
    public void close() throws IOException {
        serverSocket.close();
    }

    private void acceptConnections() {
        try {
            while (true) {
                Socket client = serverSocket.accept();
                Socket server = new Socket(InetAddress.getLoopbackAddress(), targetPort);
                AtomicBoolean dropReply = new AtomicBoolean();
                AtomicReference<@Nullable PausedCommand> pausedCommit = new AtomicReference<>();
                startForwarding(client, server, request -> {
                    if (COMMIT_PATTERN.matcher(request.toLowerCase(Locale.ROOT)).find()) {
                        if (armed.getAndSet(false)) {
                            dropReply.set(true);
                        }
                        pausedCommit.set(pendingPause.getAndSet(null));
                        return awaitResumed(pausedCommit.get());
                    }
                    return true;
                });
                startForwarding(server, client, reply -> {
                    PausedCommand answeredCommit = pausedCommit.getAndSet(null);
                    if (answeredCommit != null) {
                        answeredCommit.markReplyReceived();
                    }
                    return !dropReply.get();
                });
            }
        } catch (IOException e) {
            // The proxy or the database has been closed.
        }
    }

    /** Returns false if the thread was interrupted. */
    private static boolean awaitResumed(@Nullable PausedCommand pausedCommit) {
        try {
            if (pausedCommit != null) {
                pausedCommit.pauseUntilResumed();
            }
            return true;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }

    /**
     * Copies bytes on a new thread, and closes both sockets if {@code filter} rejects a chunk. The end of the stream is
     * forwarded as a half-close, so that the server can still reply to a client that has disconnected.
     */
    private static void startForwarding(Socket source, Socket target, Predicate<String> filter) {
        ProxyConnection.createDaemonThread(() -> {
                    byte[] buffer = new byte[1 << 16];
                    try {
                        target.setTcpNoDelay(true);
                        int length;
                        while ((length = source.getInputStream().read(buffer)) > 0
                                && filter.test(new String(buffer, 0, length, ISO_8859_1))) {
                            target.getOutputStream().write(buffer, 0, length);
                        }
                        if (length < 0) {
                            target.shutdownOutput();
                            if (!source.isOutputShutdown()) {
                                return;
                            }
                        }
                    } catch (IOException e) {
                        // A peer has reset its connection, or the opposite direction has closed the sockets.
                    }
                    ProxyConnection.closeQuietly(source);
                    ProxyConnection.closeQuietly(target);
                })
                .start();
    }
}
