package io.delayqueue.internal.redis.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.NameMappers;
import io.delayqueue.testbed.RedisServer;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;

class KeyMapperTest {

    private static final AtomicReference<UnaryOperator<String>> MAPPER = new AtomicReference<>(name -> name);

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    @AutoClose("shutdown")
    static final RedissonClient CLIENT = Redisson.create(
            NameMappers.applyMapper(REDIS.createConfig(), name -> MAPPER.get().apply(name), name -> name));

    private final KeyNamespace namespace = KeyNamespace.ofPartition("delayqueue", "Orders:{eu}", 1, 4);

    static List<UnaryOperator<String>> listConstantMappers() {
        return List.of(
                name -> name,
                name -> "app:" + name,
                name -> name + ":app",
                name -> "{app}:" + name,
                name -> "{" + name + "}",
                name -> "app-" + name.replace("{", "{app-"),
                name -> name.startsWith("app:") ? name : "app:" + name,
                name -> name.startsWith("delayqueue:") ? name : "app:" + name);
    }

    @ParameterizedTest
    @MethodSource("listConstantMappers")
    void keysEqualResultsOfConstantMapper(UnaryOperator<String> mapper) {
        MAPPER.set(mapper);
        KeyMapper keyMapper = new KeyMapper(CLIENT, "delayqueue");

        assertThat(keyMapper.mapKey(namespace, "meta")).isEqualTo(mapper.apply(namespace.getKey("meta")));
        for (String name : List.of("orders", "app:orders", "{eu}:orders")) {
            assertThat(keyMapper.mapExternalName(name)).isEqualTo(mapper.apply(name));
            assertThat(keyMapper.mapColocatedKey(namespace, name)).isEqualTo(mapper.apply(namespace.getKey(name)));
        }
    }

    static List<UnaryOperator<String>> listInvalidMappers() {
        return List.of(name -> null, name -> name.replace(':', '/'), name -> {
            throw new IllegalStateException("No tenant");
        });
    }

    @ParameterizedTest
    @MethodSource("listInvalidMappers")
    void laterMapperResultsAreIgnored(UnaryOperator<String> laterMapper) {
        MAPPER.set(name -> "app:" + name);
        KeyMapper keyMapper = new KeyMapper(CLIENT, "delayqueue");
        MAPPER.set(laterMapper);

        assertThat(keyMapper.mapKey(namespace, "meta")).isEqualTo("app:" + namespace.getKey("meta"));
        assertThat(keyMapper.mapColocatedKey(namespace, "leases")).isEqualTo("app:" + namespace.getKey("leases"));
        assertThat(keyMapper.mapExternalName("orders")).isEqualTo("app:orders");
    }

    @ParameterizedTest
    @MethodSource("listInvalidMappers")
    void invalidMapperFailsStartupWithItsClassName(UnaryOperator<String> mapper) {
        MAPPER.set(mapper);

        assertThatThrownBy(() -> new RedisStore(CLIENT))
                .isInstanceOf(DelayQueueSetupException.class)
                .hasMessageFindingMatch("NameMapper \\S+\\$Proxy\\d+ ");
    }

    @Test
    void startupErrorQuotesMapperException() {
        MAPPER.set(listInvalidMappers().get(2));

        assertThatThrownBy(() -> new RedisStore(CLIENT)).hasMessageContaining("No tenant");
    }
}
