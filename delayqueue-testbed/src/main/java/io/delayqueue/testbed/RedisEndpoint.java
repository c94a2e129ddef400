package io.delayqueue.testbed;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import org.jspecify.annotations.Nullable;
import org.redisson.config.BaseConfig;
import org.redisson.config.BaseMasterSlaveServersConfig;
import org.redisson.config.Config;
import org.redisson.config.ReadMode;

/** The address and password of a Redis server. Executes raw commands and creates Redisson configurations. */
record RedisEndpoint(String host, int port, @Nullable String password) {
    private static final int TIMEOUT_MILLIS = 10_000;
    private static final int POOL_SIZE = 8;

    String getAddress() {
        return "redis://" + host + ":" + port;
    }

    /** Uses a new connection each time, so that no restart or failover leaves a stale one. */
    @Nullable
    Object executeCommand(String... arguments) {
        try (Socket socket = new Socket()) {
            socket.connect(new InetSocketAddress(host, port), TIMEOUT_MILLIS);
            socket.setSoTimeout(TIMEOUT_MILLIS);
            InputStream in = new BufferedInputStream(socket.getInputStream());
            if (password != null) {
                sendAndReceive(socket, in, RespFrame.ofCommand("AUTH", password));
            }
            return sendAndReceive(socket, in, RespFrame.ofCommand(arguments));
        } catch (IOException e) {
            throw new UncheckedIOException("No reply from " + getAddress(), e);
        }
    }

    Config createSingleServerConfig() {
        Config config = createBaseConfig();
        applyPassword(config.useSingleServer()
                .setAddress(getAddress())
                .setConnectionMinimumIdleSize(1)
                .setConnectionPoolSize(POOL_SIZE)
                .setSubscriptionConnectionPoolSize(POOL_SIZE));
        return config;
    }

    static Config createBaseConfig() {
        return new Config().setThreads(2).setNettyThreads(2);
    }

    /** Keeps Redisson's default {@link ReadMode}, which reads from replicas as it does for users. */
    void applyTo(BaseMasterSlaveServersConfig<?> serversConfig) {
        serversConfig.setMasterConnectionMinimumIdleSize(1);
        serversConfig.setMasterConnectionPoolSize(POOL_SIZE);
        serversConfig.setSlaveConnectionMinimumIdleSize(1);
        serversConfig.setSlaveConnectionPoolSize(POOL_SIZE);
        serversConfig.setSubscriptionConnectionPoolSize(POOL_SIZE);
        applyPassword(serversConfig);
    }

    @SuppressWarnings("deprecation") // The replacement for setPassword does not exist in Redisson 3.
    private void applyPassword(BaseConfig<?> serversConfig) {
        if (password != null) {
            serversConfig.setPassword(password);
        }
    }

    private @Nullable Object sendAndReceive(Socket socket, InputStream in, RespFrame command) throws IOException {
        socket.getOutputStream().write(command.getBytes());
        RespFrame reply = RespFrame.read(in);
        if (reply.isError()) {
            throw new ErrorReplyException(
                    reply.getValue() + " (" + command.getCommandName() + " on " + getAddress() + ")");
        }
        return reply.getValue();
    }
}
