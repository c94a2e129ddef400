package io.delayqueue.testbed;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Runs a main class in a child JVM, and captures its standard output and standard error as lines. Thread-safe. */
public final class ChildJvm implements AutoCloseable {
    private static final List<String> FAST_START_OPTIONS =
            List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xshare:auto");

    private final Process process;
    // The next three fields are guarded by this.
    private final List<String> outputLines = new ArrayList<>();
    private int nextLineIndex;
    private boolean outputEnded;

    private ChildJvm(Process process) {
        this.process = process;
    }

    public static ChildJvm start(Class<?> mainClass, String... arguments) {
        return start(List.of(), mainClass, arguments);
    }

    /** Starts the class on this JVM's classpath. {@code jvmOptions} override the default fast-start options. */
    public static ChildJvm start(List<String> jvmOptions, Class<?> mainClass, String... arguments) {
        return start(System.getProperty("java.class.path"), jvmOptions, mainClass, arguments);
    }

    /** Starts the class of the same name as {@code mainClass} on {@code classPath}. */
    public static ChildJvm start(String classPath, List<String> jvmOptions, Class<?> mainClass, String... arguments) {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(FAST_START_OPTIONS);
        command.addAll(List.of("-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8", "-Dstderr.encoding=UTF-8"));
        command.addAll(jvmOptions);
        command.addAll(List.of("-cp", classPath, mainClass.getName()));
        command.addAll(List.of(arguments));
        try {
            ChildJvm child =
                    new ChildJvm(ShutdownCleaner.startProcess(new ProcessBuilder(command).redirectErrorStream(true)));
            Thread readerThread = new Thread(child::readOutput, "child-jvm-" + child.getPid());
            readerThread.setDaemon(true);
            readerThread.start();
            return child;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public long getPid() {
        return process.pid();
    }

    public boolean isAlive() {
        return process.isAlive();
    }

    /** Returns all lines printed so far. */
    public synchronized List<String> getOutput() {
        return List.copyOf(outputLines);
    }

    /** Calls {@link #awaitLine(String, Duration)} with a timeout of 60 seconds. */
    public String awaitLine(String substring) {
        return awaitLine(substring, Polling.DEFAULT_TIMEOUT);
    }

    /**
     * Waits for and returns the first line that contains {@code substring}, after the line that the last call returned.
     *
     * @throws IllegalStateException with the child's output, if the output ends or {@code timeout} elapses first
     */
    public synchronized String awaitLine(String substring, Duration timeout) {
        long deadlineNanos = System.nanoTime() + timeout.toNanos();
        int index = nextLineIndex;
        while (true) {
            while (index < outputLines.size()) {
                String line = outputLines.get(index++);
                if (line.contains(substring)) {
                    nextLineIndex = index;
                    return line;
                }
            }
            long remainingNanos = deadlineNanos - System.nanoTime();
            if (outputEnded || remainingNanos <= 0) {
                throw new IllegalStateException("Child JVM " + getPid()
                        + (outputEnded ? " ended" : " timed out after " + timeout)
                        + " before printing '" + substring + "'. Output:\n" + String.join("\n", outputLines));
            }
            try {
                TimeUnit.NANOSECONDS.timedWait(this, remainingNanos);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new IllegalStateException("Interrupted while waiting for '" + substring + "'", e);
            }
        }
    }

    /** Writes a line to the child's standard input. */
    public void sendLine(String line) {
        try {
            process.getOutputStream().write((line + "\n").getBytes(UTF_8));
            process.getOutputStream().flush();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Sends SIGKILL and waits for the process to end. */
    public void kill() {
        ProcessSignals.kill(process);
    }

    /** Sends SIGTERM and returns without waiting, so that a test can observe the shutdown. */
    public void terminate() {
        ProcessSignals.terminate(process);
    }

    /** Waits until the child has ended and its output is complete, and returns its exit code. */
    public int awaitExit() {
        Polling.await("process " + getPid() + " has exited").until(() -> !process.isAlive() && hasOutputEnded());
        return process.exitValue();
    }

    /** Sends SIGSTOP, which simulates a long garbage collection pause. */
    public void suspend() {
        ProcessSignals.suspend(process);
    }

    public void resume() {
        ProcessSignals.resume(process);
    }

    @Override
    public void close() {
        kill();
    }

    private void readOutput() {
        try (BufferedReader reader = process.inputReader(UTF_8)) {
            for (String line = reader.readLine(); line != null; line = reader.readLine()) {
                appendLine(line);
            }
        } catch (IOException e) {
            appendLine("Cannot read the remaining output: " + e);
        } finally {
            markOutputEnded();
        }
    }

    private synchronized void appendLine(String line) {
        outputLines.add(line);
        notifyAll();
    }

    private synchronized void markOutputEnded() {
        outputEnded = true;
        notifyAll();
    }

    private synchronized boolean hasOutputEnded() {
        return outputEnded;
    }
}
