package io.delayqueue.testbed;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.Socket;
import org.junit.jupiter.api.Test;

class TcpForwarderTest {

    @Test
    void failoverRedirectsOnlyNewConnections() throws IOException {
        try (RedisServer master = RedisServer.start();
                RedisServer replica = master.startReplica();
                TcpForwarder forwarder = TcpForwarder.start(master);
                Socket existingSocket = new Socket(forwarder.getHost(), forwarder.getPort())) {
            assertThat(incrementCounter(existingSocket).getValue()).isEqualTo(1L);

            forwarder.failOverTo(replica);

            assertThat(incrementCounter(existingSocket).contains("READONLY")).isTrue();
            assertThat(forwarder.executeCommand("INCR", "counter")).isEqualTo(2L);
        }
    }

    private static RespFrame incrementCounter(Socket socket) throws IOException {
        socket.getOutputStream().write(RespFrame.ofCommand("INCR", "counter").getBytes());
        return RespFrame.read(socket.getInputStream());
    }
}
