package io.delayqueue.testbed;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class ChildJvmTest {
    @Test
    void respondsOnlyAfterResumeAndRunsShutdownHooksOnSigterm() {
        try (ChildJvm child = ChildJvm.start(EchoMain.class, "ready")) {
            child.awaitLine("ready");
            child.suspend();
            child.sendLine("one");
            assertThatThrownBy(() -> child.awaitLine("one", Duration.ofMillis(200)))
                    .hasMessageContaining("timed out");

            child.resume();
            assertThat(child.awaitLine("one")).isEqualTo("received one");

            child.terminate();
            assertThat(child.awaitExit()).isEqualTo(143);
            assertThat(child.getOutput()).contains("bye");
        }
    }

    @Test
    void skipsShutdownHooksOnSigkill() {
        try (ChildJvm child = ChildJvm.start(EchoMain.class, "ready")) {
            child.awaitLine("ready");

            child.kill();

            assertThatThrownBy(() -> child.awaitLine("bye")).hasMessageContaining("ended");
        }
    }

    static final class EchoMain {
        public static void main(String[] args) {
            Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("bye")));
            System.out.println(args[0]);
            new BufferedReader(new InputStreamReader(System.in, UTF_8))
                    .lines()
                    .forEach(line -> System.out.println("received " + line));
        }
    }
}
