package io.delayqueue.testbed;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.LockSupport;

/**
 * A loopback proxy that adds latency to each round trip to Redis or a database, for benchmarks. It delays requests and
 * forwards replies immediately. Unlike {@link FaultProxy} it does not parse the traffic and uses only two threads, so
 * it takes little CPU time from the code being measured.
 */
public final class LatencyProxy implements AutoCloseable {

    /** Linux's default timer slack: a parked thread wakes about this much late. */
    private static final long TIMER_SLACK_NANOS = 50_000;

    private final InetSocketAddress target;
    private final long delayNanos;
    private final Selector selector;
    private final ServerSocketChannel serverChannel;
    private final BlockingQueue<DelayedRequest> requests = new LinkedBlockingQueue<>();
    private final Thread readerThread = ProxyConnection.createDaemonThread(this::runReadLoop);
    private final Thread writerThread = ProxyConnection.createDaemonThread(this::runWriteLoop);

    private record DelayedRequest(SocketChannel server, ByteBuffer bytes, long dueNanos) {}

    private record Peer(SocketChannel channel, boolean isServer) {}

    private LatencyProxy(InetSocketAddress target, Duration delay) throws IOException {
        this.target = target;
        delayNanos = delay.toNanos() - TIMER_SLACK_NANOS;
        selector = Selector.open();
        serverChannel =
                ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 512);
        serverChannel.configureBlocking(false).register(selector, SelectionKey.OP_ACCEPT);
    }

    public static LatencyProxy start(RedisServer server, Duration delay) {
        return start(new InetSocketAddress(server.getHost(), server.getPort()), delay);
    }

    public static LatencyProxy start(DatabaseServer server, Duration delay) {
        return start(new InetSocketAddress(InetAddress.getLoopbackAddress(), server.getPort()), delay);
    }

    private static LatencyProxy start(InetSocketAddress target, Duration delay) {
        try {
            LatencyProxy proxy = new LatencyProxy(target, delay);
            proxy.readerThread.start();
            proxy.writerThread.start();
            return proxy;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public int getPort() {
        return serverChannel.socket().getLocalPort();
    }

    @Override
    public void close() {
        readerThread.interrupt();
        writerThread.interrupt();
        Polling.await("the proxy's threads have exited")
                .until(() -> !readerThread.isAlive() && !writerThread.isAlive());
    }

    private void runReadLoop() {
        ByteBuffer buffer = ByteBuffer.allocateDirect(1 << 18);
        try (selector) {
            while (!Thread.currentThread().isInterrupted()) {
                selector.select(key -> {
                    if (key.channel() instanceof SocketChannel source) {
                        forwardBytes(source, (Peer) key.attachment(), buffer.clear());
                    } else {
                        acceptConnection();
                    }
                });
            }
            for (SelectionKey key : selector.keys()) {
                key.channel().close();
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void acceptConnection() {
        try {
            SocketChannel client = serverChannel.accept();
            if (client != null) {
                SocketChannel server = SocketChannel.open(target);
                registerChannel(client, new Peer(server, true));
                registerChannel(server, new Peer(client, false));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void registerChannel(SocketChannel channel, Peer peer) throws IOException {
        channel.setOption(StandardSocketOptions.TCP_NODELAY, true)
                .configureBlocking(false)
                .register(selector, SelectionKey.OP_READ, peer);
    }

    private void forwardBytes(SocketChannel source, Peer peer, ByteBuffer buffer) {
        try {
            if (source.read(buffer) < 0) {
                closeChannels(source, peer.channel());
            } else if (peer.isServer()) {
                ByteBuffer copy = ByteBuffer.allocate(buffer.position()).put(buffer.flip());
                requests.add(new DelayedRequest(peer.channel(), copy.flip(), System.nanoTime() + delayNanos));
            } else {
                writeAll(peer.channel(), buffer.flip());
            }
        } catch (IOException e) {
            closeChannels(source, peer.channel());
        }
    }

    private void runWriteLoop() {
        try {
            while (true) {
                DelayedRequest request = requests.take();
                // Selector timeouts have millisecond resolution, so the delay needs this separate thread.
                while (request.dueNanos() - System.nanoTime() > 0 && !writerThread.isInterrupted()) {
                    LockSupport.parkNanos(request.dueNanos() - System.nanoTime());
                }
                try {
                    writeAll(request.server(), request.bytes());
                } catch (IOException e) {
                    // The reader thread detects the broken connection too, and closes both channels.
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private static void writeAll(SocketChannel channel, ByteBuffer bytes) throws IOException {
        while (bytes.hasRemaining() && !Thread.currentThread().isInterrupted()) {
            if (channel.write(bytes) == 0) {
                LockSupport.parkNanos(1);
            }
        }
    }

    private static void closeChannels(SocketChannel channel, SocketChannel peerChannel) {
        try (channel;
                peerChannel) {
            channel.shutdownInput();
        } catch (IOException e) {
            // try-with-resources has closed both channels.
        }
    }
}
