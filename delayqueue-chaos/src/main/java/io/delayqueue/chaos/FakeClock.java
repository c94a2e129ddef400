package io.delayqueue.chaos;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.delayqueue.testbed.RedisServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import lombok.RequiredArgsConstructor;

/** Sets a Redis server's wall clock with libfaketime, which reads an offset from a file about once a second. */
@RequiredArgsConstructor
final class FakeClock {

    private final Path offsetFile;

    /** Returns the environment variables that the Redis process must be started with. */
    Map<String, String> createEnvironment() throws IOException {
        writeOffset(Duration.ZERO);
        Process faketime = new ProcessBuilder("faketime", "-m", "-f", "+0", "printenv", "LD_PRELOAD").start();
        String libraryPath = new String(faketime.getInputStream().readAllBytes(), UTF_8).strip();
        return Map.of(
                // Preload libc's malloc: libfaketime and a shared jemalloc call each other during initialization.
                "LD_PRELOAD",
                libraryPath + " libc.so.6",
                "FAKETIME_TIMESTAMP_FILE",
                offsetFile.toAbsolutePath().toString(),
                "FAKETIME_CACHE_DURATION",
                "1",
                "FAKETIME_DONT_FAKE_MONOTONIC",
                "1");
    }

    /** Sets the server's clock ahead by {@code offset}, and waits until {@code TIME} reflects it. */
    void setOffset(RedisServer server, Duration offset) throws IOException {
        writeOffset(offset);
        TestRun.await("Redis's clock is " + offset + " ahead").until(() -> {
            List<?> timeReply = (List<?>) Objects.requireNonNull(server.executeCommand("TIME"));
            long actualOffsetSeconds =
                    Long.parseLong(timeReply.get(0).toString()) - SkewedClock.getUnskewedMicros() / 1_000_000;
            return Math.abs(actualOffsetSeconds - offset.toSeconds()) <= 1;
        });
    }

    private void writeOffset(Duration offset) throws IOException {
        Path temporaryFile =
                Files.writeString(offsetFile.resolveSibling("next-offset"), "+" + offset.toSeconds() + "\n");
        Files.move(temporaryFile, offsetFile, StandardCopyOption.ATOMIC_MOVE);
    }
}
