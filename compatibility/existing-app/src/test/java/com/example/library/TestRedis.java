package com.example.library;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;

/** Gives its subclasses a private Redis with a password. The testbed's would need Redisson on the class path. */
public abstract class TestRedis {
    private static final String URL = "redis://:secret@127.0.0.1:" + start() + "/5";

    @DynamicPropertySource
    static void registerRedisProperties(DynamicPropertyRegistry properties) {
        properties.add("spring.data.redis.url", () -> URL);
    }

    private static int start() {
        try {
            int port;
            try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
                port = free.getLocalPort();
            }
            String program = System.getenv().getOrDefault("REDIS_SERVER", "");
            Process redis = new ProcessBuilder(program.isBlank() ? "redis-server" : program, "-").start();
            Runtime.getRuntime().addShutdownHook(new Thread(redis::destroy));
            try (var settings = redis.outputWriter()) {
                settings.write("bind 127.0.0.1\nport " + port + "\nrequirepass secret\nsave \"\"\n");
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
