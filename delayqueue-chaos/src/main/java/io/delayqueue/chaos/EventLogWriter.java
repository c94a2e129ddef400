package io.delayqueue.chaos;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.concurrent.locks.LockSupport;

/** Appends to one node's event log. Each entry is a single unbuffered write, so it survives a SIGKILL. */
final class EventLogWriter {

    private static final long RETRY_DELAY_NANOS = 50_000_000;

    private final OutputStream out;

    EventLogWriter(Path file) throws IOException {
        out = new FileOutputStream(file.toFile(), true);
    }

    void writeEntry(EventLogEntry.Kind kind, long messageId, int revision, long dueMicros, int attemptOrOutcome) {
        while (true) {
            try {
                out.write(new EventLogEntry(
                                kind, messageId, revision, SkewedClock.getUnskewedMicros(), dueMicros, attemptOrOutcome)
                        .toBytes());
                return;
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            } catch (OutOfMemoryError transientError) {
                // No entry may be lost, so retry until the injected heap exhaustion ends.
                LockSupport.parkNanos(RETRY_DELAY_NANOS);
            }
        }
    }
}
