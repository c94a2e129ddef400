package io.delayqueue.internal.spring.client;

import java.util.List;
import lombok.Builder;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.ssl.SslBundle;

/**
 * Redis addresses and credentials, independent of Spring Boot's connection types, which differ between 3.5 and 4.
 *
 * @param nodes the addresses, each as {@code host:port}
 * @param master the Sentinel master name
 * @param bundle the SSL bundle; if null, TLS is used only for a {@code rediss://} URL
 */
@Builder
record RedisConnectionSettings(
        Topology topology,
        List<String> nodes,
        int database,
        Credentials login,
        @Nullable String master,
        @Nullable Credentials sentinelLogin,
        @Nullable SslBundle bundle) {

    /** Declared in Spring Boot's order of precedence, which applies if several are configured. */
    enum Topology {
        SENTINEL,
        CLUSTER,
        MASTER_REPLICA,
        STANDALONE
    }

    /** Normalizes an empty value, as from {@code password: ${PASSWORD:}}, to null. */
    record Credentials(@Nullable String username, @Nullable String password) {

        Credentials {
            password = password == null || password.isEmpty() ? null : password;
            username = username == null || username.isBlank() || password == null ? null : username;
        }

        @Override
        public String toString() {
            return "Credentials[username=" + username + "]";
        }
    }

    /** Returns {@code host:port}. A {@code port} of -1, as from a URL without one, means 6379. */
    static String formatAddress(String host, int port) {
        return host.strip() + ":" + (port == -1 ? 6379 : port);
    }
}
