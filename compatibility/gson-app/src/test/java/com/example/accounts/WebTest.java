package com.example.accounts;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;

/** Runs the application with a private Redis. The testbed's would need Redisson on the class path. */
@SpringBootTest(webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT, properties = "server.address=127.0.0.1")
public abstract class WebTest {
    private static final int REDIS_PORT = startRedis();

    @Value("http://127.0.0.1:${local.server.port}")
    protected String baseUrl;

    @DynamicPropertySource
    static void registerRedisProperties(DynamicPropertyRegistry properties) {
        properties.add("spring.data.redis.url", () -> "redis://127.0.0.1:" + REDIS_PORT);
    }

    private static int startRedis() {
        try {
            int port;
            try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
                port = free.getLocalPort();
            }
            String program = System.getenv().getOrDefault("REDIS_SERVER", "");
            Process redis = new ProcessBuilder(program.isBlank() ? "redis-server" : program, "-").start();
            Runtime.getRuntime().addShutdownHook(new Thread(redis::destroy));
            try (var settings = redis.outputWriter()) {
                settings.write("bind 127.0.0.1\nport " + port + "\nsave \"\"\n");
            }
            BufferedReader log = redis.inputReader();
            if (log.lines().noneMatch(line -> line.contains("Ready to accept connections"))) {
                throw new IllegalStateException("Redis did not start");
            }
            return port;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
