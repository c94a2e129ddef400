package io.delayqueue.testbed;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Path;
import java.util.concurrent.ThreadLocalRandom;

/**
 * A TCP port that stays reserved while its server is down. It is below the ephemeral range, so no outgoing connection
 * uses it. A lock on the byte at offset {@code port} of a shared file excludes concurrent builds.
 */
final class ReservedPort implements AutoCloseable {
    static final String HOST = "127.0.0.1";

    private static final int MIN_PORT = 10_000;
    private static final int CLUSTER_BUS_OFFSET = 10_000;
    // Never closed: closing any channel on the file would release all of this JVM's locks on it.
    private static final FileChannel LOCK_FILE = openLockFile();

    private final FileLock lock;

    private ReservedPort(FileLock lock) {
        this.lock = lock;
    }

    static ReservedPort reserve() {
        for (int attempt = 0; attempt < 1_000; attempt++) {
            int port = MIN_PORT + ThreadLocalRandom.current().nextInt(CLUSTER_BUS_OFFSET);
            try {
                FileLock lock = LOCK_FILE.tryLock(port, 1, false);
                if (lock == null) {
                    continue;
                }
                if (isFree(port) && isFree(port + CLUSTER_BUS_OFFSET)) {
                    return new ReservedPort(lock);
                }
                lock.release();
            } catch (OverlappingFileLockException e) {
                // This JVM has already reserved the port.
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
        throw new IllegalStateException("Found no free port on " + HOST);
    }

    int getNumber() {
        return (int) lock.position();
    }

    @Override
    public void close() {
        try {
            lock.release();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static boolean isFree(int port) {
        try (ServerSocket socket = new ServerSocket()) {
            socket.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    private static FileChannel openLockFile() {
        String fileName = "delayqueue-ports-" + System.getProperty("user.name") + ".lock";
        try {
            return new RandomAccessFile(
                            Path.of(System.getProperty("java.io.tmpdir"), fileName)
                                    .toFile(),
                            "rw")
                    .getChannel();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
