package io.delayqueue.internal.spring.client;

import io.delayqueue.internal.spring.client.RedisConnectionSettings.Credentials;
import io.delayqueue.internal.spring.client.RedisConnectionSettings.Topology;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Reads Spring Boot's Redis connection details (as supplied by Docker Compose or {@code @ServiceConnection}), or an
 * object nested in them. Spring Boot 3.5 and 4 declare the same getters on different types, so reflection is used.
 */
record ConnectionDetailsAdapter(Class<?> detailsType, Object details) {

    static final List<String> CONNECTION_DETAILS_CLASS_NAMES = List.of(
            "org.springframework.boot.data.redis.autoconfigure.DataRedisConnectionDetails",
            "org.springframework.boot.autoconfigure.data.redis.RedisConnectionDetails");

    static Optional<RedisConnectionSettings> findConnectionSettings(BeanFactory beanFactory) {
        return CONNECTION_DETAILS_CLASS_NAMES.stream()
                .filter(className -> ClassUtils.isPresent(className, null))
                .map(className -> ClassUtils.resolveClassName(className, null))
                .flatMap(type -> Stream.ofNullable(
                                beanFactory.getBeanProvider(type).getIfAvailable())
                        .map(bean -> new ConnectionDetailsAdapter(type, bean).toConnectionSettings()))
                .findFirst();
    }

    private RedisConnectionSettings toConnectionSettings() {
        for (Topology topology : Topology.values()) {
            Optional<ConnectionDetailsAdapter> topologyDetails = findNestedDetails(
                    switch (topology) {
                        case SENTINEL -> "getSentinel";
                        case CLUSTER -> "getCluster";
                        case MASTER_REPLICA -> "getMasterReplica";
                        case STANDALONE -> "getStandalone";
                    });
            if (topologyDetails.isPresent()) {
                return toConnectionSettings(topology, topologyDetails.get());
            }
        }
        throw new IllegalStateException(details.getClass().getName() + " specifies no Redis server");
    }

    private RedisConnectionSettings toConnectionSettings(Topology topology, ConnectionDetailsAdapter topologyDetails) {
        SslBundle boot4SslBundle = invokeGetter("getSslBundle", SslBundle.class);
        return RedisConnectionSettings.builder()
                .topology(topology)
                .nodes(
                        topology == Topology.STANDALONE
                                ? List.of(topologyDetails.getNodeAddress("getHost", "getPort"))
                                : topologyDetails.getNodeAddresses())
                .database(Objects.requireNonNullElse(topologyDetails.invokeGetter("getDatabase", Integer.class), 0))
                .login(getCredentials())
                .master(topologyDetails.invokeGetter("getMaster", String.class))
                .sentinelLogin(topologyDetails.getCredentials())
                .bundle(
                        boot4SslBundle != null
                                ? boot4SslBundle
                                : topologyDetails.invokeGetter("getSslBundle", SslBundle.class))
                .build();
    }

    private Credentials getCredentials() {
        return new Credentials(invokeGetter("getUsername", String.class), invokeGetter("getPassword", String.class));
    }

    private List<String> getNodeAddresses() {
        List<?> nodes = Objects.requireNonNull(invokeGetter("getNodes", List.class));
        return nodes.stream()
                .map(node -> new ConnectionDetailsAdapter(node.getClass(), node).getNodeAddress("host", "port"))
                .toList();
    }

    private String getNodeAddress(String hostGetterName, String portGetterName) {
        return RedisConnectionSettings.formatAddress(
                Objects.requireNonNull(
                        invokeGetter(hostGetterName, String.class), "The Redis address has no valid host"),
                Objects.requireNonNull(invokeGetter(portGetterName, Integer.class)));
    }

    private Optional<ConnectionDetailsAdapter> findNestedDetails(String getterName) {
        return Optional.ofNullable(invokeGetter(getterName, Object.class))
                .map(nestedDetails -> new ConnectionDetailsAdapter(
                        ClassUtils.getMethod(detailsType, getterName).getReturnType(), nestedDetails));
    }

    /** Returns the getter's result, or null if {@code detailsType} does not declare the getter. */
    private <T> @Nullable T invokeGetter(String getterName, Class<T> resultType) {
        Method method = ClassUtils.getMethodIfAvailable(detailsType, getterName);
        return method == null ? null : resultType.cast(ReflectionUtils.invokeMethod(method, details));
    }
}
