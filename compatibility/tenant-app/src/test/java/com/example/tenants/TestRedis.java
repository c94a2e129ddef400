package com.example.tenants;

import io.delayqueue.testbed.RedisServer;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;

/** Gives its subclasses a private Redis, which runs until the JVM exits. */
public abstract class TestRedis {
    private static final RedisServer REDIS = RedisServer.start();

    @DynamicPropertySource
    static void registerRedisProperties(DynamicPropertyRegistry properties) {
        properties.add("app.redis-address", () -> "redis://127.0.0.1:" + REDIS.getPort());
    }
}
