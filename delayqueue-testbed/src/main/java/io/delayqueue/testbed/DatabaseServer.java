package io.delayqueue.testbed;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A PostgreSQL, MariaDB or MongoDB process on loopback, with its data in a temporary directory. The caller supplies the JDBC
 * driver. The {@code ensure_} functions in {@code scripts/lib/servers.sh} install the binaries.
 */
public final class DatabaseServer implements AutoCloseable {
    private static final boolean RUNS_AS_ROOT = System.getProperty("user.name").equals("root");

    private final ReservedPort port = ReservedPort.reserve();
    private final String password = UUID.randomUUID().toString();
    private final Path directory;
    private final String scheme;
    private @Nullable Process process;

    private DatabaseServer(String scheme) throws IOException {
        this.scheme = scheme;
        this.directory = ShutdownCleaner.createDirectory();
    }

    /**
     * Starts PostgreSQL from the directory {@code POSTGRES_BIN}, else from /usr/lib/postgresql, else from {@code PATH}.
     *
     * @param settings such as {@code "fsync=off"}
     */
    public static DatabaseServer startPostgres(String... settings) {
        return start("postgresql", server -> server.launchPostgres(settings));
    }

    /** Starts MariaDB from {@code PATH}. */
    public static DatabaseServer startMariaDb() {
        return start("mariadb", DatabaseServer::launchMariaDb);
    }

    /**
     * Starts MongoDB from {@code MONGODB_SERVER}, else from {@code PATH}, with fail points enabled. Transactions need a
     * replica set, so the caller must run {@code replSetInitiate}.
     */
    public static DatabaseServer startMongoDb() {
        return start("mongodb", DatabaseServer::launchMongoDb);
    }

    private static DatabaseServer start(String scheme, Consumer<DatabaseServer> launcher) {
        DatabaseServer server;
        try {
            server = new DatabaseServer(scheme);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        try {
            launcher.accept(server);
            return server;
        } catch (RuntimeException e) {
            server.close();
            throw e;
        }
    }

    int getPort() {
        return port.getNumber();
    }

    /** Returns the URL of an initially empty database, including the credentials of a user with all privileges. */
    public String getJdbcUrl() {
        return getJdbcUrl(getPort());
    }

    /** Returns the same URL with another loopback port, such as a proxy's. */
    public String getJdbcUrl(int connectPort) {
        String databaseName = scheme.equals("postgresql") ? "postgres" : "test";
        return "jdbc:%s://%s:%d/%s?user=test&password=%s"
                .formatted(scheme, ReservedPort.HOST, connectPort, databaseName, password);
    }

    /** Returns the connection string of a server from {@link #startMongoDb}. */
    public String getMongoUri() {
        return "mongodb://%s:%d/?directConnection=true".formatted(ReservedPort.HOST, getPort());
    }

    @Override
    public void close() {
        Process serverProcess = process;
        if (serverProcess != null && serverProcess.isAlive()) {
            // PostgreSQL waits for its clients after SIGTERM, and leaves shared memory behind after SIGKILL.
            ProcessSignals.sendSignal(scheme.equals("postgresql") ? "QUIT" : "KILL", serverProcess);
            serverProcess.onExit().join();
        }
        ShutdownCleaner.deleteDirectory(directory);
        port.close();
    }

    private void launchPostgres(String... settings) {
        Path passwordFile = writeFile("password", password);
        if (RUNS_AS_ROOT) {
            runToCompletion(List.of("chown", "-R", "nobody", directory.toString()));
        }
        runToCompletion(createPostgresCommand(
                "initdb",
                "--username=test",
                "--auth=scram-sha-256",
                "--pwfile=" + passwordFile,
                "--no-sync",
                "--encoding=UTF8",
                "--no-locale",
                getDataDirectory()));
        List<String> command = createPostgresCommand(
                "postgres",
                "-D",
                getDataDirectory(),
                "-h",
                ReservedPort.HOST,
                "-p",
                Integer.toString(getPort()),
                "-k",
                "");
        Stream.of(settings).forEach(setting -> command.add("--" + setting));
        startServerProcess(command, "ready to accept connections");
    }

    private static List<String> createPostgresCommand(String program, String... arguments) {
        List<String> command = new ArrayList<>();
        if (RUNS_AS_ROOT) {
            // PostgreSQL refuses to run as root.
            command.addAll(List.of("setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups"));
        }
        command.add(findPostgresBinDirectory().resolve(program).toString());
        command.addAll(List.of(arguments));
        return command;
    }

    private static Path findPostgresBinDirectory() {
        String configuredDirectory = System.getenv("POSTGRES_BIN");
        if (configuredDirectory != null && !configuredDirectory.isBlank()) {
            return Path.of(configuredDirectory);
        }
        String[] versions = Path.of("/usr/lib/postgresql").toFile().list();
        return Stream.of(versions == null ? new String[0] : versions)
                .map(version -> Path.of("/usr/lib/postgresql", version, "bin"))
                .filter(binDirectory -> Files.exists(binDirectory.resolve("initdb")))
                .max(Path::compareTo)
                .orElse(Path.of(""));
    }

    private void launchMariaDb() {
        Path initFile = writeFile("set-up.sql", """
                create database test;
                create user test@'%1$s' identified by '%2$s';
                grant all on *.* to test@'%1$s';
                """.formatted(ReservedPort.HOST, password));
        String userOption = "--user=" + System.getProperty("user.name");
        runToCompletion(List.of(
                "mariadb-install-db",
                "--no-defaults",
                userOption,
                "--datadir=" + getDataDirectory(),
                "--skip-test-db",
                "--force"));
        startServerProcess(
                List.of(
                        "mariadbd",
                        "--no-defaults",
                        userOption,
                        "--datadir=" + getDataDirectory(),
                        "--skip-name-resolve",
                        "--bind-address=" + ReservedPort.HOST,
                        "--port=" + getPort(),
                        "--socket=" + directory.resolve("socket"),
                        "--init-file=" + initFile),
                "ready for connections");
    }

    private void launchMongoDb() {
        startServerProcess(
                List.of(
                        System.getenv().getOrDefault("MONGODB_SERVER", "mongod"),
                        "--dbpath=" + directory,
                        "--bind_ip=" + ReservedPort.HOST,
                        "--port=" + getPort(),
                        "--nounixsocket",
                        "--replSet=test",
                        "--setParameter=enableTestCommands=1"),
                "Waiting for connections");
    }

    private void startServerProcess(List<String> command, String readyLogText) {
        Process serverProcess = startProcess(command);
        process = serverProcess;
        Polling.await(scheme + " is ready").until(() -> {
            if (!serverProcess.isAlive()) {
                throw new IllegalStateException(scheme + " exited during startup:\n" + readLog());
            }
            return readLog().contains(readyLogText);
        });
    }

    private void runToCompletion(List<String> command) {
        if (startProcess(command).onExit().join().exitValue() != 0) {
            throw new IllegalStateException(command + " failed:\n" + readLog());
        }
    }

    private Process startProcess(List<String> command) {
        try {
            return ShutdownCleaner.startProcess(new ProcessBuilder(command)
                    .directory(directory.toFile())
                    .redirectErrorStream(true)
                    .redirectOutput(Redirect.to(directory.resolve("log").toFile())));
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot run " + command.get(0) + ". scripts/matrix installs it.", e);
        }
    }

    private String getDataDirectory() {
        return directory.resolve("data").toString();
    }

    private Path writeFile(String fileName, String content) {
        try {
            return Files.writeString(directory.resolve(fileName), content);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private String readLog() {
        try {
            return new String(Files.readAllBytes(directory.resolve("log")), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
