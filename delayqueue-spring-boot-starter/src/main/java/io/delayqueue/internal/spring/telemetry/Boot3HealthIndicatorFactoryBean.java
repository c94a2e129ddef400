package io.delayqueue.internal.spring.telemetry;

import io.delayqueue.engine.DelayQueueEngine;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.Map;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;
import org.springframework.aot.hint.MemberCategory;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;
import org.springframework.aot.hint.TypeReference;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.beans.factory.ObjectProvider;

/**
 * Exposes the engine's {@link HealthReport} as a Spring Boot 3.5 health indicator. Uses reflection and a JDK proxy: the
 * 3.5 types are in an older version of Spring Boot 4's Actuator artifact, so both cannot be on the compile classpath.
 */
@RequiredArgsConstructor
public final class Boot3HealthIndicatorFactoryBean<T> implements FactoryBean<T> {
    public static final String INDICATOR_CLASS_NAME = "org.springframework.boot.actuate.health.HealthIndicator";
    private static final String HEALTH_CLASS_NAME = "org.springframework.boot.actuate.health.Health";

    private final Class<T> indicatorType;
    private final ObjectProvider<DelayQueueEngine> engineProvider;

    @Override
    public Class<T> getObjectType() {
        return indicatorType;
    }

    @Override
    public T getObject() {
        DelayQueueEngine engine = engineProvider.getObject();
        InvocationHandler handler = (proxy, method, arguments) -> switch (method.getName()) {
            case "health" -> toBoot3Health(HealthReport.of(engine));
            case "getHealth" -> InvocationHandler.invokeDefault(proxy, method, arguments);
            default -> method.invoke(this, arguments);
        };
        return indicatorType.cast(
                Proxy.newProxyInstance(indicatorType.getClassLoader(), new Class<?>[] {indicatorType}, handler));
    }

    private Object toBoot3Health(HealthReport report) throws ReflectiveOperationException {
        Object builder = indicatorType
                .getClassLoader()
                .loadClass(HEALTH_CLASS_NAME)
                .getMethod("status", String.class)
                .invoke(null, report.status());
        builder.getClass().getMethod("withDetails", Map.class).invoke(builder, report.details());
        return builder.getClass().getMethod("build").invoke(builder);
    }

    public static final class HealthRuntimeHints implements RuntimeHintsRegistrar {
        @Override
        public void registerHints(RuntimeHints hints, @Nullable ClassLoader classLoader) {
            hints.proxies().registerJdkProxy(TypeReference.of(INDICATOR_CLASS_NAME));
            for (String className :
                    new String[] {INDICATOR_CLASS_NAME, HEALTH_CLASS_NAME, HEALTH_CLASS_NAME + "$Builder"}) {
                hints.reflection().registerType(TypeReference.of(className), MemberCategory.INVOKE_PUBLIC_METHODS);
            }
        }
    }
}
