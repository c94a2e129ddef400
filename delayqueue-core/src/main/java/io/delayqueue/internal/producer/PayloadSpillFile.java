package io.delayqueue.internal.producer;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Supplier;
import lombok.extern.slf4j.Slf4j;
import org.jspecify.annotations.Nullable;

/**
 * Stores serialized payloads in a temporary file, which is created on the first call and is readable only by its owner.
 * If the file cannot be written, the payloads stay on the heap. Not thread-safe.
 */
@Slf4j
final class PayloadSpillFile implements AutoCloseable {

    /** Not a {@code FileChannel}, which an interrupt of the calling thread would close. */
    private @Nullable RandomAccessFile file;

    /** Null if the file has already been unlinked. */
    private @Nullable Path path;

    private long fileBytes;
    private boolean writeFailed;

    /** Returns a supplier of {@code payload} that is valid until {@link #close}. */
    Supplier<byte[]> storePayload(byte[] payload) {
        if (!writeFailed) {
            try {
                RandomAccessFile openFile = getOrCreateFile();
                long offset = fileBytes;
                int length = payload.length;
                openFile.seek(offset);
                openFile.write(payload);
                fileBytes += length;
                return () -> readPayload(openFile, offset, length);
            } catch (IOException e) {
                writeFailed = true;
                log.warn(
                        "scheduleAll cannot write to java.io.tmpdir, so it keeps all serialized payloads on the heap: {}",
                        e.toString());
            }
        }
        return () -> payload;
    }

    private RandomAccessFile getOrCreateFile() throws IOException {
        if (file == null) {
            path = Files.createTempFile("delayqueue-", ".payloads");
            file = new RandomAccessFile(path.toFile(), "rw");
            // Except on Windows, an open file can be unlinked, so that not even a crash leaves it behind.
            path = path.toFile().delete() ? null : path;
        }
        return file;
    }

    private static byte[] readPayload(RandomAccessFile file, long offset, int length) {
        try {
            byte[] payload = new byte[length];
            file.seek(offset);
            file.readFully(payload);
            return payload;
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read a payload from the temporary file at offset " + offset, e);
        }
    }

    @Override
    public void close() {
        try {
            if (file != null) {
                file.close();
            }
            if (path != null) {
                Files.deleteIfExists(path);
            }
        } catch (IOException e) {
            log.warn("Cannot delete the temporary file of scheduleAll: {}", e.toString());
        }
    }
}
