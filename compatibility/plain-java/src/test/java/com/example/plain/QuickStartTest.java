package com.example.plain;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.delayqueue.testbed.ChildJvm;
import io.delayqueue.testbed.RedisServer;
import org.junit.jupiter.api.Test;

class QuickStartTest {
    @Test
    void handlesMessageAndExits() {
        try (RedisServer redis = RedisServer.start();
                ChildJvm program = ChildJvm.start(QuickStart.class, redis.getAddress())) {
            program.awaitLine("Order 42 timed out");
            assertEquals(0, program.awaitExit());
        }
    }

    @Test
    void coreDependsOnNeitherSpringNorLombok() {
        assertNull(getClass().getResource("/org/springframework/core/SpringVersion.class"));
        assertNull(getClass().getResource("/lombok/Getter.class"));
    }
}
