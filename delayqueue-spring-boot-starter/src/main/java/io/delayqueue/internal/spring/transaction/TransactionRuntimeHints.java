package io.delayqueue.internal.spring.transaction;

import java.lang.reflect.Method;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.aot.hint.ExecutableMode;
import org.springframework.aot.hint.MemberCategory;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;
import org.springframework.util.ClassUtils;

/** Registers AOT hints for each {@link ReflectiveMethod}, and for the proxies of transactional resources. */
final class TransactionRuntimeHints implements RuntimeHintsRegistrar {

    /** One element for each proxy class. */
    private static final List<List<String>> PROXY_INTERFACE_NAMES = List.of(
            List.of("org.springframework.jdbc.datasource.ConnectionProxy"),
            List.of("jakarta.persistence.EntityManager"),
            List.of("jakarta.persistence.EntityTransaction"),
            List.of("io.r2dbc.spi.Connection", "io.r2dbc.spi.Wrapped"),
            List.of("com.mongodb.reactivestreams.client.ClientSession"));

    @Override
    public void registerHints(RuntimeHints hints, @Nullable ClassLoader classLoader) {
        for (ReflectiveMethod reflectiveMethod : ReflectiveMethod.values()) {
            Method method = reflectiveMethod.getMethod();
            if (method != null) {
                hints.reflection().registerMethod(method, ExecutableMode.INVOKE);
            }
        }
        for (List<String> interfaceNames : PROXY_INTERFACE_NAMES) {
            if (ClassUtils.isPresent(interfaceNames.get(0), classLoader)) {
                Class<?>[] interfaces = interfaceNames.stream()
                        .map(name -> ClassUtils.resolveClassName(name, classLoader))
                        .toArray(Class<?>[]::new);
                hints.proxies().registerJdkProxy(interfaces);
                hints.reflection().registerType(interfaces[0], MemberCategory.INVOKE_PUBLIC_METHODS);
            }
        }
    }
}
