package io.delayqueue.testbed;

import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.redisson.config.Config;

/** Sets a client's NameMapper by reflection, since its package differs between Redisson 3 and 4. */
public final class NameMappers {

    private NameMappers() {}

    /** Sets a mapper with the given functions on a single-server or Cluster {@code config}, and returns that. */
    public static Config applyMapper(Config config, UnaryOperator<String> map, UnaryOperator<String> unmap) {
        Object serverConfig = config.isClusterConfig() ? config.useClusterServers() : config.useSingleServer();
        Method setter = Stream.of(serverConfig.getClass().getMethods())
                .filter(method -> method.getName().equals("setNameMapper"))
                .findFirst()
                .orElseThrow();
        Object mapper = Proxy.newProxyInstance(
                Config.class.getClassLoader(),
                setter.getParameterTypes(),
                (proxy, method, args) -> (method.getName().equals("map") ? map : unmap).apply((String) args[0]));
        try {
            setter.invoke(serverConfig, mapper);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
        return config;
    }
}
