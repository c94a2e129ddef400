package io.delayqueue.testbed;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Creates processes and temporary directories, and removes the remaining ones in a JVM shutdown hook. */
final class ShutdownCleaner {
    private static final Set<Process> PROCESSES = new HashSet<>();
    private static final Set<Path> DIRECTORIES = new HashSet<>();
    private static boolean shuttingDown;

    static {
        Runtime.getRuntime().addShutdownHook(new Thread(ShutdownCleaner::cleanUpAll, "testbed-cleanup"));
    }

    private ShutdownCleaner() {}

    static synchronized Process startProcess(ProcessBuilder builder) throws IOException {
        requireNotShuttingDown();
        PROCESSES.removeIf(process -> !process.isAlive());
        Process process = builder.start();
        PROCESSES.add(process);
        return process;
    }

    static synchronized Path createDirectory() throws IOException {
        requireNotShuttingDown();
        Path directory = Files.createTempDirectory("delayqueue-redis-");
        DIRECTORIES.add(directory);
        return directory;
    }

    static synchronized void deleteDirectory(Path directory) {
        if (!DIRECTORIES.remove(directory)) {
            return;
        }
        try (Stream<Path> files = Files.walk(directory)) {
            files.sorted(Comparator.reverseOrder())
                    .forEach(file -> file.toFile().delete());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void requireNotShuttingDown() {
        if (shuttingDown) {
            throw new IllegalStateException("Cannot create a process or directory: the JVM is shutting down");
        }
    }

    private static synchronized void cleanUpAll() {
        shuttingDown = true;
        PROCESSES.forEach(ProcessSignals::kill);
        List.copyOf(DIRECTORIES).forEach(ShutdownCleaner::deleteDirectory);
    }
}
