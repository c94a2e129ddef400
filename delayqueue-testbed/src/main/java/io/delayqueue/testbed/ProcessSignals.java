package io.delayqueue.testbed;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Sends signals to child processes. Unlike {@link Process#destroy()}, it leaves their output streams open. */
final class ProcessSignals {
    private ProcessSignals() {}

    static void terminate(Process process) {
        process.toHandle().destroy();
    }

    /** Kills the process and its descendants, such as Redis's fork for an AOF rewrite, and waits for it to exit. */
    static void kill(Process process) {
        if (!process.isAlive()) {
            return;
        }
        List<ProcessHandle> descendants = process.descendants().toList();
        process.toHandle().destroyForcibly();
        descendants.forEach(ProcessHandle::destroyForcibly);
        process.onExit().join();
    }

    static void suspend(Process process) {
        sendSignal("STOP", process);
        Path statFile = Path.of("/proc", Long.toString(process.pid()), "stat");
        // Signal delivery is asynchronous, and the process state is observable only where /proc exists.
        if (Files.exists(statFile)) {
            Polling.await("process " + process.pid() + " is suspended").until(() -> isStopped(statFile));
        }
    }

    static void resume(Process process) {
        sendSignal("CONT", process);
    }

    private static boolean isStopped(Path statFile) {
        try {
            return Files.readString(statFile).contains(") T ");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static void sendSignal(String signal, Process process) {
        // The pid of an exited process may have been reused.
        if (!process.isAlive()) {
            throw new IllegalStateException("Cannot send SIG" + signal + ": process " + process.pid() + " has exited");
        }
        try {
            Process killProcess = new ProcessBuilder("sh", "-c", "kill -" + signal + " " + process.pid()).start();
            if (killProcess.onExit().join().exitValue() != 0) {
                throw new IllegalStateException("Could not send SIG" + signal + " to process " + process.pid());
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
