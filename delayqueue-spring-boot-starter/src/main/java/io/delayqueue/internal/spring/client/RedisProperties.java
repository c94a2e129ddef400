package io.delayqueue.internal.spring.client;

import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.internal.spring.client.RedisConnectionSettings.Credentials;
import io.delayqueue.internal.spring.client.RedisConnectionSettings.Topology;
import io.delayqueue.internal.support.LogSanitizer;
import java.net.URI;
import java.net.URISyntaxException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.ssl.SslBundles;
import org.springframework.util.StringUtils;

/** The {@code spring.data.redis} properties. Spring Boot 4's class for them requires Spring Data Redis. */
record RedisProperties(
        @Nullable String url,
        @Nullable String host,
        @DefaultValue("6379") int port,
        int database,
        @Nullable String username,
        @Nullable String password,
        @Nullable String clientName,
        @Nullable Duration timeout,
        @Nullable Duration connectTimeout,
        @DefaultValue Ssl ssl,
        @Nullable Sentinel sentinel,
        @Nullable Nodes cluster,
        @Nullable Nodes masterreplica) {

    static final String PREFIX = "spring.data.redis";

    record Ssl(
            @Nullable Boolean enabled,
            @Nullable String bundle,
            @DefaultValue("true") boolean verifyHostname) {}

    record Sentinel(
            @Nullable String master,
            @DefaultValue List<String> nodes,
            @Nullable String username,
            @Nullable String password) {}

    record Nodes(@DefaultValue List<String> nodes) {}

    /** Follows Boot's rules: a URL replaces the host, port, database, user name and password. */
    RedisConnectionSettings toConnectionSettings(BeanFactory beanFactory) {
        URI uri = parseUrl();
        RedisConnectionSettings.RedisConnectionSettingsBuilder builder = RedisConnectionSettings.builder()
                .database(uri == null ? database : parseDatabase(uri))
                .login(uri == null ? new Credentials(username, password) : parseCredentials(uri))
                .bundle(resolveSslBundle(beanFactory));
        if (sentinel != null) {
            builder.topology(Topology.SENTINEL)
                    .nodes(validateAddresses("sentinel.nodes", sentinel.nodes()))
                    .master(sentinel.master())
                    .sentinelLogin(new Credentials(sentinel.username(), sentinel.password()));
        } else if (cluster != null) {
            builder.topology(Topology.CLUSTER).nodes(validateAddresses("cluster.nodes", cluster.nodes()));
        } else if (masterreplica != null) {
            builder.topology(Topology.MASTER_REPLICA)
                    .nodes(validateAddresses("masterreplica.nodes", masterreplica.nodes()));
        } else {
            String node = uri == null
                    ? RedisConnectionSettings.formatAddress(Objects.requireNonNullElse(host, "localhost"), port)
                    : RedisConnectionSettings.formatAddress(uri.getHost(), uri.getPort());
            builder.topology(Topology.STANDALONE).nodes(validateAddresses("host and port", List.of(node)));
        }
        return builder.build();
    }

    boolean hasExplicitAddress() {
        return StringUtils.hasText(url) || host != null || sentinel != null || cluster != null || masterreplica != null;
    }

    boolean hasTlsUrl() {
        return url != null && url.strip().startsWith("rediss:");
    }

    @Override
    public String toString() {
        // The generated toString() would include the passwords.
        return PREFIX;
    }

    private @Nullable URI parseUrl() {
        if (url == null || url.isBlank()) {
            return null;
        }
        try {
            URI uri = new URI(url.strip());
            if (url.strip().matches("rediss?://.*")
                    && uri.getHost() != null
                    && uri.getPath().matches("(/\\d{0,9})?")) {
                return uri;
            }
            throw createInvalidUrlException();
        } catch (URISyntaxException ignored) {
            throw createInvalidUrlException();
        }
    }

    private static int parseDatabase(URI uri) {
        return uri.getPath().length() > 1 ? Integer.parseInt(uri.getPath().substring(1)) : 0;
    }

    private static Credentials parseCredentials(URI uri) {
        String[] userInfoParts =
                Objects.requireNonNullElse(uri.getUserInfo(), "").split(":", 2);
        return userInfoParts.length == 1
                ? new Credentials(null, userInfoParts[0])
                : new Credentials(userInfoParts[0], userInfoParts[1]);
    }

    private @Nullable SslBundle resolveSslBundle(BeanFactory beanFactory) {
        String bundleName = Objects.requireNonNullElse(ssl.bundle(), "").strip();
        if (!Objects.requireNonNullElse(ssl.enabled(), !bundleName.isEmpty())) {
            return null;
        }
        return bundleName.isEmpty()
                ? SslBundle.systemDefault()
                : beanFactory.getBean(SslBundles.class).getBundle(bundleName);
    }

    private static List<String> validateAddresses(String propertyName, List<String> nodes) {
        // Redisson's starter accepts a redis:// prefix on nodes, so migrated configurations may contain one.
        List<String> addresses = nodes.stream()
                .map(node -> node.strip().replaceFirst("^redis://", ""))
                .filter(node -> !node.isEmpty())
                .toList();
        if (addresses.isEmpty() || !addresses.stream().allMatch(node -> node.matches("[^\\s/@]+:\\d{1,5}"))) {
            throw new DelayQueueSetupException(
                    "%s.%s must give host:port, but is %s."
                            .formatted(
                                    PREFIX,
                                    propertyName,
                                    LogSanitizer.quote(String.join(",", nodes).replaceAll("(?s).*@", "***@"))),
                    "Write each address like redis.internal:6379. A URL belongs in " + PREFIX + ".url.");
        }
        return addresses;
    }

    private static DelayQueueSetupException createInvalidUrlException() {
        return new DelayQueueSetupException(
                PREFIX + ".url is not a Redis URL.",
                "Write it like redis://user:password@host:6379/0, or with rediss:// for TLS. Percent-encode special"
                        + " characters in the password. For a host name with '_', use " + PREFIX + ".host.");
    }
}
