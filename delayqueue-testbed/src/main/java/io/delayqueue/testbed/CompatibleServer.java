package io.delayqueue.testbed;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.redisson.api.RedissonClient;

/** A local process other than Redis that implements the Redis protocol: twemproxy or Kvrocks. */
public final class CompatibleServer extends StandaloneRedis implements AutoCloseable {
    private final List<ReservedPort> ports = new ArrayList<>();
    private final RedisEndpoint endpoint = new RedisEndpoint(ReservedPort.HOST, reservePort(), null);
    private final LazyRedissonClient client = new LazyRedissonClient();
    private final Path directory;
    private @Nullable Process process;

    private CompatibleServer() {
        try {
            directory = ShutdownCleaner.createDirectory();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /**
     * Starts {@code nutcracker} from {@code PATH}, which shards keys over {@code backends}.
     *
     * @param routeByHashTag whether only the part of a key between braces selects its backend
     */
    public static CompatibleServer startTwemproxy(boolean routeByHashTag, RedisServer... backends) {
        CompatibleServer server = new CompatibleServer();
        // The backends have names, so that the distribution of keys does not depend on their random ports.
        String backendList = IntStream.range(0, backends.length)
                .mapToObj(i -> "    - %s:%d:1 backend-%d\n".formatted(backends[i].getHost(), backends[i].getPort(), i))
                .collect(joining());
        String config = "pool:\n  listen: %s:%d\n  redis: true\n%s  servers:\n%s"
                .formatted(
                        server.getHost(), server.getPort(), routeByHashTag ? "  hash_tag: \"{}\"\n" : "", backendList);
        server.startProcess(
                config, "nutcracker", "--stats-addr=" + server.getHost(), "--stats-port=" + server.reservePort());
        return server;
    }

    /** Starts the binary {@code KVROCKS_SERVER}, or else {@code kvrocks} on {@code PATH}. */
    public static CompatibleServer startKvrocks() {
        CompatibleServer server = new CompatibleServer();
        server.startProcess(
                "bind %s\nport %d\ndir %s\nworkers 2\n".formatted(server.getHost(), server.getPort(), server.directory),
                Objects.requireNonNullElse(System.getenv("KVROCKS_SERVER"), "kvrocks"));
        return server;
    }

    /** Returns a client built from {@link #createConfig()}, shared by all callers and shut down by {@link #close()}. */
    public RedissonClient getClient() {
        return client.getOrCreate(this::createConfig);
    }

    /** Kills the process and deletes its files. */
    @Override
    public void close() {
        try {
            client.close();
        } finally {
            if (process != null) {
                ProcessSignals.kill(process);
            }
            ShutdownCleaner.deleteDirectory(directory);
            ports.forEach(ReservedPort::close);
        }
    }

    @Override
    RedisEndpoint getEndpoint() {
        return endpoint;
    }

    private int reservePort() {
        ReservedPort port = ReservedPort.reserve();
        ports.add(port);
        return port.getNumber();
    }

    private void startProcess(String config, String binary, String... options) {
        Path logFile = directory.resolve("server.log");
        try {
            Path configFile = Files.writeString(directory.resolve("server.conf"), config);
            List<String> command = new ArrayList<>(List.of(binary, "-c", configFile.toString()));
            command.addAll(List.of(options));
            Process startedProcess = ShutdownCleaner.startProcess(
                    new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(logFile.toFile()));
            process = startedProcess;
            Polling.await(binary + " is ready").until(() -> {
                if (!startedProcess.isAlive()) {
                    throw new IllegalStateException(binary + " exited during startup:\n" + Files.readString(logFile));
                }
                return "PONG".equals(executeCommand("PING"));
            });
        } catch (IOException | RuntimeException e) {
            close();
            throw new IllegalStateException("Cannot start " + binary + ". `scripts/matrix compatible` installs it.", e);
        }
    }
}
