package io.delayqueue.testbed;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.net.ConnectException;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class RedisServerTest {
    @Test
    void parsesRepliesAndConfiguresClientPassword() {
        try (RedisServer redis = RedisServer.start("--requirepass", "se cret")) {
            redis.getClient().getAtomicLong("n").set(41);

            assertThat(redis.executeCommand("INCR", "n")).isEqualTo(42L);
            assertThat(redis.executeCommand("MGET", "n", "none")).isEqualTo(Arrays.asList("42", null));
            assertThatThrownBy(() -> redis.executeCommand("LPOP", "n"))
                    .isInstanceOf(ErrorReplyException.class)
                    .hasMessageStartingWith("WRONGTYPE");
        }
    }

    @Test
    void keepsFilesAndPortAcrossKillAndRestart() {
        try (RedisServer redis = RedisServer.start("--appendonly", "yes", "--appendfsync", "always")) {
            redis.executeCommand("SET", "k", "v");
            redis.kill();
            assertThatThrownBy(() -> redis.executeCommand("PING")).hasCauseInstanceOf(ConnectException.class);

            redis.restart();
            redis.restart();

            assertThat(redis.executeCommand("GET", "k")).isEqualTo("v");
        }
    }

    @Test
    void suspendedServerRepliesOnlyAfterResume() {
        try (RedisServer redis = RedisServer.start()) {
            redis.suspend();
            CompletableFuture<Object> reply = CompletableFuture.supplyAsync(() -> redis.executeCommand("PING"));
            await().during(Duration.ofMillis(200)).until(() -> !reply.isDone());

            redis.resume();

            assertThat(reply.join()).isEqualTo("PONG");
        }
    }

    @Test
    void invalidSettingFailsWithServerLog() {
        assertThatThrownBy(() -> RedisServer.start("--no-such-setting", "1")).hasMessageContaining("no-such-setting");
    }

    @Test
    void terminatesWithParentJvm() {
        try (ChildJvm child = ChildJvm.start(ServerLeakingMain.class)) {
            long pid = Long.parseLong(child.awaitLine("pid ").substring(4));
            ProcessHandle redisProcess = ProcessHandle.of(pid).orElseThrow();

            child.terminate();
            child.awaitExit();

            assertThat(redisProcess.isAlive()).isFalse();
        }
    }

    static final class ServerLeakingMain {
        public static void main(String[] args) throws IOException {
            System.out.println("pid " + RedisServer.start().getInfoField("process_id"));
            System.in.read();
        }
    }
}
