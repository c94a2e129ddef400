package io.delayqueue.testbed;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class FaultProxyTest {
    private final RedisServer redis = RedisServer.start();
    private final FaultProxy proxy = FaultProxy.start(redis);

    @AfterEach
    void tearDown() {
        proxy.close();
        redis.close();
    }

    @Test
    void dropsOnlyMatchingReplyInPipeline() throws IOException {
        DroppedReply droppedReply = proxy.dropNextReply("chosen");
        try (Socket socket = openConnection()) {
            sendCommand(socket, "INCR", "other");
            sendCommand(socket, "INCR", "chosen");

            assertThat(new String(socket.getInputStream().readAllBytes(), UTF_8))
                    .isEqualTo(":1\r\n");
        }
        droppedReply.awaitDropped();
        assertThat(proxy.executeCommand("GET", "chosen")).isEqualTo("1");
    }

    @Test
    void noScriptReplyDoesNotConsumeDropRule() {
        DroppedReply droppedReply = proxy.dropNextReply("chosen");

        assertThatThrownBy(() -> proxy.executeCommand("EVALSHA", "0".repeat(40), "1", "chosen"))
                .hasMessageStartingWith("NOSCRIPT");
        assertThatThrownBy(() -> proxy.executeCommand("EVAL", "return 1", "1", "chosen"))
                .isInstanceOf(UncheckedIOException.class);
        assertThat(droppedReply.isDropped()).isTrue();
    }

    @Test
    void forwardsPausedCommandAfterClientDisconnects() throws IOException {
        PausedCommand pausedCommand = proxy.pauseNextCommand("late");
        try (Socket socket = openConnection()) {
            sendCommand(socket, "SET", "k", "late");
            pausedCommand.awaitPaused();
        }
        proxy.executeCommand("SET", "k", "early");

        pausedCommand.resumeAndAwaitReply();

        assertThat(redis.executeCommand("GET", "k")).isEqualTo("late");
    }

    @Test
    void blackHolesOnlyOpenConnections() throws IOException {
        try (Socket existingSocket = openConnection()) {
            proxy.blackHoleOpenConnections();
            assertUnresponsive(existingSocket);
            assertThat(proxy.executeCommand("PING")).isEqualTo("PONG");
        }
        proxy.clearFaults();
        assertThat(proxy.executeCommand("EXISTS", "lost")).isEqualTo(0L);
    }

    @Test
    void closesAndRefusesConnections() throws IOException {
        try (Socket socket = openConnection()) {
            proxy.closeConnections();
            assertThat(socket.getInputStream().read()).isEqualTo(-1);
        }
        proxy.refuseConnections();
        assertThatThrownBy(() -> proxy.executeCommand("PING")).hasCauseInstanceOf(ConnectException.class);

        proxy.clearFaults();

        assertThat(proxy.getClient().getAtomicLong("n").incrementAndGet()).isEqualTo(1);
    }

    @Test
    void blocksSubscribe() {
        proxy.blockSubscribe();
        assertThatThrownBy(() -> proxy.executeCommand("subscribe", "news")).isInstanceOf(ErrorReplyException.class);

        proxy.clearFaults();

        assertThat(proxy.executeCommand("SUBSCRIBE", "news")).isEqualTo(List.of("subscribe", "news", 1L));
    }

    @Test
    void failsSameRequestsForSameSeed() {
        assertThat(collectFailedRequestIndexes()).hasSizeBetween(5, 25).isEqualTo(collectFailedRequestIndexes());
    }

    @Test
    void delaysBothDirections() {
        proxy.setDelay(Duration.ofMillis(100));
        long startNanos = System.nanoTime();

        proxy.executeCommand("PING");

        assertThat(Duration.ofNanos(System.nanoTime() - startNanos)).isGreaterThanOrEqualTo(Duration.ofMillis(200));
    }

    private List<Integer> collectFailedRequestIndexes() {
        proxy.setFailureRate(0.3, 7);
        List<Integer> failedIndexes = new ArrayList<>();
        for (int requestIndex = 0; requestIndex < 40; requestIndex++) {
            try {
                proxy.executeCommand("INCR", "n");
            } catch (UncheckedIOException e) {
                failedIndexes.add(requestIndex);
            }
        }
        return failedIndexes;
    }

    private Socket openConnection() throws IOException {
        Socket socket = new Socket(ReservedPort.HOST, proxy.getPort());
        socket.setSoTimeout(10_000);
        sendCommand(socket, "PING");
        RespFrame.read(socket.getInputStream());
        return socket;
    }

    private static void sendCommand(Socket socket, String... arguments) throws IOException {
        socket.getOutputStream().write(RespFrame.ofCommand(arguments).getBytes());
    }

    private static void assertUnresponsive(Socket socket) throws IOException {
        socket.setSoTimeout(200);
        sendCommand(socket, "SET", "lost", "1");
        assertThatThrownBy(() -> socket.getInputStream().read()).isInstanceOf(SocketTimeoutException.class);
    }
}
