package io.delayqueue.testbed;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Relays one client connection of a {@link FaultProxy}. Each direction has a reader thread and a writer thread, so the
 * delays of pipelined commands overlap instead of accumulating.
 */
final class ProxyConnection {
    // Sent instead of a rejected command. Redis generates the error reply, which keeps the replies in order.
    private static final RespFrame UNKNOWN_COMMAND = RespFrame.ofCommand("BLOCKED-BY-PROXY");

    private final Socket clientSocket;
    private final Socket serverSocket = new Socket();
    private final FaultRules faultRules;
    private final ExecutorService commandWriter =
            Executors.newSingleThreadExecutor(ProxyConnection::createDaemonThread);
    private final ExecutorService replyWriter = Executors.newSingleThreadExecutor(ProxyConnection::createDaemonThread);
    // Keyed by the command's position on this connection. Redis replies in order, so reply n belongs to command n.
    private final Map<Long, FaultRules.FaultAction> actionsBySequence = new ConcurrentHashMap<>();
    private final AtomicLong commandCount = new AtomicLong();
    // Accessed only by the replyWriter thread.
    private long replyCount;
    private volatile boolean blackHoled;

    ProxyConnection(Socket clientSocket, FaultRules faultRules) {
        this.clientSocket = clientSocket;
        this.faultRules = faultRules;
    }

    static Thread createDaemonThread(Runnable task) {
        Thread thread = new Thread(task, "fault-proxy");
        thread.setDaemon(true);
        return thread;
    }

    void open(RedisEndpoint target) {
        createDaemonThread(() -> {
                    try {
                        clientSocket.setTcpNoDelay(true);
                        if (!blackHoled) {
                            serverSocket.setTcpNoDelay(true);
                            serverSocket.connect(new InetSocketAddress(target.host(), target.port()));
                            createDaemonThread(() -> forwardFrames(
                                            serverSocket, replyWriter, this::forwardReply, this::onServerDisconnected))
                                    .start();
                        }
                        forwardFrames(clientSocket, commandWriter, this::forwardCommand, this::onClientDisconnected);
                    } catch (IOException e) {
                        close();
                    }
                })
                .start();
    }

    void blackHole() {
        blackHoled = true;
    }

    boolean isBlackHoled() {
        return blackHoled;
    }

    boolean isClosed() {
        return clientSocket.isClosed();
    }

    void close() {
        closeQuietly(clientSocket);
        closeQuietly(serverSocket);
        commandWriter.shutdownNow();
        replyWriter.shutdownNow();
    }

    private void forwardFrames(
            Socket source, ExecutorService writer, FrameForwarder forwarder, IoAction onEndOfStream) {
        try {
            InputStream in = new BufferedInputStream(source.getInputStream());
            while (true) {
                RespFrame frame = RespFrame.read(in);
                if (!blackHoled) {
                    executeAfterDelay(writer, () -> forwarder.forward(frame));
                }
            }
        } catch (IOException | NumberFormatException e) {
            executeAfterDelay(writer, onEndOfStream);
        }
    }

    private void executeAfterDelay(ExecutorService writer, IoAction action) {
        long dueNanos = System.nanoTime() + faultRules.getDelayNanos();
        try {
            writer.execute(() -> {
                try {
                    // Java 17 rounds a sleep up to whole milliseconds.
                    while (dueNanos - System.nanoTime() > 0
                            && !Thread.currentThread().isInterrupted()) {
                        LockSupport.parkNanos(dueNanos - System.nanoTime());
                    }
                    action.run();
                } catch (IOException | InterruptedException e) {
                    close();
                }
            });
        } catch (RejectedExecutionException e) {
            // The connection is closed, so frames in flight are discarded.
        }
    }

    private void forwardCommand(RespFrame command) throws IOException, InterruptedException {
        FaultRules.FaultAction action = faultRules.selectAction(command);
        long sequence = commandCount.incrementAndGet();
        if (action instanceof FaultRules.DropCommand) {
            close();
            return;
        }
        if (action instanceof FaultRules.Pause pause) {
            pause.pausedCommand().pauseUntilResumed();
        }
        if (!(action instanceof FaultRules.Forward)) {
            actionsBySequence.put(sequence, action);
        }
        serverSocket
                .getOutputStream()
                .write((action instanceof FaultRules.Reject ? UNKNOWN_COMMAND : command).getBytes());
    }

    private void forwardReply(RespFrame reply) {
        // Push messages reply to no command. RESP2 does not mark them, so replyCount is capped at commandCount.
        FaultRules.FaultAction action =
                reply.isPush() || replyCount == commandCount.get() ? null : actionsBySequence.remove(++replyCount);
        if (action instanceof FaultRules.Pause pause) {
            pause.pausedCommand().markReplyReceived();
        }
        if (action instanceof FaultRules.DropReply dropReply) {
            DroppedReply droppedReply = dropReply.droppedReply();
            if (droppedReply != null && reply.isError() && reply.contains("NOSCRIPT")) {
                // The script did not run. Restore the rule for the client's retry after it loads the script.
                faultRules.addDropRule(droppedReply);
            } else {
                if (droppedReply != null) {
                    droppedReply.markDropped();
                }
                close();
                return;
            }
        }
        try {
            clientSocket.getOutputStream().write(reply.getBytes());
        } catch (IOException e) {
            // The client has disconnected. Keep the server socket open, since a command may still be paused.
        }
    }

    private void onClientDisconnected() throws IOException {
        if (blackHoled) {
            close();
        } else {
            // Half-close: Redis replies to the commands it has received, and then closes the connection.
            serverSocket.shutdownOutput();
        }
    }

    private void onServerDisconnected() {
        if (!blackHoled) {
            close();
        }
    }

    static void closeQuietly(Socket socket) {
        try {
            socket.close();
        } catch (IOException e) {
            // The socket is unusable even if close() failed.
        }
    }

    private interface IoAction {
        void run() throws IOException, InterruptedException;
    }

    private interface FrameForwarder {
        void forward(RespFrame frame) throws IOException, InterruptedException;
    }
}
