package io.delayqueue.internal.redis.transport;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.testbed.RedisServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** Terminates TLS in this JVM, since not every Redis build supports it. */
class TlsConnectionTest {

    private static final String PASSWORD = "password";

    @AutoClose
    private final RedisServer redis = RedisServer.start();

    @AutoClose("shutdownNow")
    private final ExecutorService executor = Executors.newCachedThreadPool();

    @Test
    @SuppressWarnings("deprecation") // The setters that Redisson 3 and 4 have in common.
    void pipelinedCallsUseTlsSettingsOfClient(@TempDir Path directory) throws Exception {
        Path keyStore = generateKeyStore(directory);
        String source = "return redis.call('INCR', KEYS[1])";
        String sha = (String) redis.executeCommand("SCRIPT", "LOAD", source);
        LuaScript increment = new LuaScript("queue/increment", source, sha, List.of("counter"));
        try (ServerSocket listener = openTlsListener(keyStore)) {
            executor.submit(() -> forwardConnections(listener));
            Config config = redis.createConfig();
            config.useSingleServer()
                    .setAddress("rediss://127.0.0.1:" + listener.getLocalPort())
                    .setTimeout(60_000)
                    .setConnectionMinimumIdleSize(1)
                    .setSslTruststore(keyStore.toUri().toURL())
                    .setSslTruststorePassword(PASSWORD);
            RedissonClient client = Redisson.create(config);
            try (ScriptRunner runner = new ScriptRunner(client, "p", ReplicaWait.NONE)) {
                KeyNamespace namespace = new KeyNamespace("p", "q");

                // Every tenth call spans several TLS records.
                List<CompletableFuture<Object>> calls = IntStream.range(0, 100)
                        .mapToObj(i -> runner.run(increment, namespace, (Object) new byte[i % 10 == 0 ? 50_000 : 1]))
                        .toList();

                assertThat(calls.stream().map(CompletableFuture::join).toList())
                        .isEqualTo(LongStream.rangeClosed(1, 100).boxed().toList());
            } finally {
                client.shutdown();
            }
        }
    }

    private static Path generateKeyStore(Path directory) throws IOException, InterruptedException {
        Process keytool = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "keytool")
                                .toString(),
                        "-genkeypair",
                        "-keyalg",
                        "EC",
                        "-dname",
                        "CN=redis",
                        "-ext",
                        "san=ip:127.0.0.1",
                        "-keystore",
                        "redis.p12",
                        "-storepass",
                        PASSWORD)
                .directory(directory.toFile())
                .start();
        assertThat(keytool.waitFor()).as("exit code of keytool").isZero();
        return directory.resolve("redis.p12");
    }

    private static ServerSocket openTlsListener(Path keyStore) throws IOException, GeneralSecurityException {
        KeyManagerFactory keyManagers = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
        keyManagers.init(KeyStore.getInstance(keyStore.toFile(), PASSWORD.toCharArray()), PASSWORD.toCharArray());
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(keyManagers.getKeyManagers(), null, null);
        return context.getServerSocketFactory().createServerSocket(0, 50, InetAddress.getByName("127.0.0.1"));
    }

    /** Ends with an exception when {@code listener} is closed. */
    private Void forwardConnections(ServerSocket listener) throws IOException {
        while (true) {
            Socket clientSocket = listener.accept();
            Socket serverSocket = new Socket("127.0.0.1", redis.getPort());
            executor.submit(() -> copyBytes(clientSocket, serverSocket));
            executor.submit(() -> copyBytes(serverSocket, clientSocket));
        }
    }

    private static long copyBytes(Socket source, Socket target) throws IOException {
        try (target) {
            return source.getInputStream().transferTo(target.getOutputStream());
        }
    }
}
