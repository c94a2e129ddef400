package io.delayqueue.testbed;

import java.io.UncheckedIOException;
import org.jspecify.annotations.Nullable;
import org.redisson.config.Config;

/** A single Redis address, served by a local process, a container or a proxy. */
public abstract class StandaloneRedis {

    abstract RedisEndpoint getEndpoint();

    public String getHost() {
        return getEndpoint().host();
    }

    public int getPort() {
        return getEndpoint().port();
    }

    /** Returns {@code redis://host:port}. */
    public String getAddress() {
        return getEndpoint().getAddress();
    }

    /** See {@link RedisTopology#createConfig()}. */
    public Config createConfig() {
        return getEndpoint().createSingleServerConfig();
    }

    /**
     * Runs one command on a new connection.
     *
     * @return a {@code String}, a {@code Long}, null, or a {@code List} of these
     * @throws ErrorReplyException if Redis returns an error reply
     * @throws UncheckedIOException if the connection fails or times out
     */
    public @Nullable Object executeCommand(String... arguments) {
        return getEndpoint().executeCommand(arguments);
    }
}
