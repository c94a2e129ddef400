package io.delayqueue.testbed;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class SharedRedisTest {
    @Test
    void startsOneServerPerJvm() {
        assertThat(SharedRedis.getInstance().executeCommand("PING")).isEqualTo("PONG");
        assertThat(SharedRedis.getInstance()).isSameAs(SharedRedis.getInstance());
    }
}
