package io.delayqueue.testbed;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.redisson.api.RedissonClient;

/**
 * A local Redis process, started from the binary {@code REDIS_SERVER}, or else {@code redis-server} on {@code PATH}.
 * Persistence is off unless the arguments enable it.
 */
public final class RedisServer extends StandaloneRedis implements RedisTopology {
    private static final int MAX_START_ATTEMPTS = 5;

    private final ReservedPort port;
    private final Path directory;
    private final RedisEndpoint endpoint;
    private final boolean sentinel;
    private final Map<String, String> environment;
    private final LazyRedissonClient client = new LazyRedissonClient();
    private volatile @Nullable Process process;
    private volatile boolean suspended;

    private RedisServer(boolean sentinel, Map<String, String> environment, List<String> arguments) throws IOException {
        int passwordOptionIndex = arguments.lastIndexOf("--requirepass");
        this.sentinel = sentinel;
        this.environment = environment;
        this.port = ReservedPort.reserve();
        this.directory = ShutdownCleaner.createDirectory();
        this.endpoint = new RedisEndpoint(
                ReservedPort.HOST,
                port.getNumber(),
                passwordOptionIndex < 0 ? null : arguments.get(passwordOptionIndex + 1));
    }

    /**
     * Starts a server and waits until it accepts connections. {@code arguments} are command-line arguments, such as
     * {@code "--appendonly", "yes"}. Clients and raw commands use the password given by {@code "--requirepass"}.
     * Do not change the log settings, because readiness is detected from the log.
     */
    public static RedisServer start(String... arguments) {
        return start(Map.of(), arguments);
    }

    /** Like {@link #start(String...)}, with additional environment variables for the server process. */
    public static RedisServer start(Map<String, String> environment, String... arguments) {
        return start(false, environment, List.of(arguments));
    }

    static RedisServer startSentinel(List<String> arguments) {
        return start(true, Map.of(), arguments);
    }

    private static RedisServer start(boolean sentinel, Map<String, String> environment, List<String> arguments) {
        for (int attempt = 1; ; attempt++) {
            RedisServer server;
            try {
                server = new RedisServer(sentinel, environment, arguments);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            try {
                server.appendConfig(server.createDefaultArguments());
                server.appendConfig(arguments);
                server.startProcess();
                return server;
            } catch (RuntimeException e) {
                // A program that does not use ReservedPort may have bound the port since it was reserved.
                boolean portConflict = server.readLog().contains("Address already in use");
                server.close();
                if (!portConflict || attempt == MAX_START_ATTEMPTS) {
                    throw e;
                }
            }
        }
    }

    /** Starts a replica of this server, and waits until it is synchronized. The caller closes it. */
    public RedisServer startReplica(String... arguments) {
        List<String> replicaArguments = new ArrayList<>(List.of(arguments));
        replicaArguments.addAll(List.of("--replicaof", getHost(), Integer.toString(getPort())));
        RedisServer replica = start(false, Map.of(), replicaArguments);
        replica.awaitReplicaOf(this);
        return replica;
    }

    @Override
    public RedissonClient getClient() {
        return client.getOrCreate(this::createConfig);
    }

    @Override
    public List<RedisServer> getMasters() {
        return List.of(this);
    }

    /** Returns one field of {@code INFO}, or an empty string if the field is absent. */
    public String getInfoField(String field) {
        String prefix = field + ":";
        return String.valueOf(executeCommand("INFO", "all"))
                .lines()
                .filter(line -> line.startsWith(prefix))
                .map(line -> line.substring(prefix.length()))
                .findFirst()
                .orElse("");
    }

    /** Returns the server's log, across all restarts. */
    public String readLog() {
        Path logFile = directory.resolve("redis.log");
        try {
            return Files.exists(logFile) ? new String(Files.readAllBytes(logFile), UTF_8) : "";
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns whether the process is alive, even if it is suspended. */
    public boolean isRunning() {
        Process currentProcess = process;
        return currentProcess != null && currentProcess.isAlive();
    }

    /** Sends SIGTERM and waits for the process to end. */
    public synchronized void stop() {
        if (isRunning()) {
            if (suspended) {
                resume();
            }
            ProcessSignals.terminate(getProcess());
            Polling.await(this + " has stopped").until(() -> !isRunning());
        }
    }

    /** Sends SIGKILL and waits for the process to end. */
    public synchronized void kill() {
        if (isRunning()) {
            ProcessSignals.kill(getProcess());
        }
    }

    /** Stops the server if it runs, starts it on the same port and files, and waits until it has loaded them. */
    public synchronized void restart() {
        stop();
        startProcess();
    }

    /** Sends SIGSTOP: connections stay open but receive no replies. */
    public synchronized void suspend() {
        ProcessSignals.suspend(getProcess());
        suspended = true;
    }

    public synchronized void resume() {
        ProcessSignals.resume(getProcess());
        suspended = false;
    }

    @Override
    public void close() {
        try {
            client.close();
        } finally {
            kill();
            ShutdownCleaner.deleteDirectory(directory);
            port.close();
        }
    }

    @Override
    public String toString() {
        return getAddress();
    }

    @Override
    RedisEndpoint getEndpoint() {
        return endpoint;
    }

    boolean isResponsive() {
        return isRunning() && !suspended;
    }

    List<?> executeListCommand(String... arguments) {
        return (List<?>) Objects.requireNonNull(executeCommand(arguments));
    }

    void awaitReplicaOf(RedisServer master) {
        Polling.await(this + " replicates " + master)
                .until(() -> getInfoField("master_port").equals(Integer.toString(master.getPort()))
                        && getInfoField("master_link_status").equals("up")
                        && String.valueOf(master.executeCommand("INFO", "replication"))
                                .contains("port=" + getPort() + ",state=online"));
    }

    /** Appends to redis.conf. Sentinel rewrites that file, and command-line arguments would override it on restart. */
    void appendConfig(List<String> arguments) {
        StringBuilder configText = new StringBuilder();
        for (String argument : arguments) {
            configText.append(
                    argument.startsWith("--")
                            ? "\n" + argument.substring(2)
                            : " \"" + argument.replace("\\", "\\\\").replace("\"", "\\\"") + "\"");
        }
        try {
            Files.writeString(getConfigFile(), configText + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private List<String> createDefaultArguments() {
        List<String> defaultArguments = new ArrayList<>(List.of(
                "--bind", endpoint.host(), "--port", Integer.toString(getPort()), "--dir", directory.toString()));
        if (!sentinel) {
            defaultArguments.addAll(List.of("--save", "", "--repl-diskless-sync-delay", "0"));
            if (endpoint.password() != null) {
                defaultArguments.addAll(List.of("--masterauth", endpoint.password()));
            }
        }
        return defaultArguments;
    }

    private void startProcess() {
        String configuredBinary = System.getenv("REDIS_SERVER");
        String binary = configuredBinary == null || configuredBinary.isBlank() ? "redis-server" : configuredBinary;
        List<String> command = new ArrayList<>(List.of(binary, getConfigFile().toString()));
        if (sentinel) {
            command.add("--sentinel");
        }
        ProcessBuilder builder = new ProcessBuilder(command);
        builder.environment().putAll(environment);
        try {
            process = ShutdownCleaner.startProcess(builder.redirectErrorStream(true)
                    .redirectOutput(
                            Redirect.appendTo(directory.resolve("redis.log").toFile())));
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot run " + binary + ". Install Redis, or set REDIS_SERVER.", e);
        }
        suspended = false;
        Polling.await(this + " is ready").until(this::isReady);
    }

    private boolean isReady() {
        if (!isRunning()) {
            throw new IllegalStateException(this + " exited during startup:\n" + readLog());
        }
        // Read the log instead of sending PING, which could reach another process that has bound the port.
        String pidPrefix = getProcess().pid() + ":";
        String readyLogText = sentinel ? "+monitor" : "Ready to accept connections";
        return readLog().lines().anyMatch(line -> line.startsWith(pidPrefix) && line.contains(readyLogText));
    }

    private Path getConfigFile() {
        return directory.resolve("redis.conf");
    }

    private Process getProcess() {
        return Objects.requireNonNull(process);
    }
}
