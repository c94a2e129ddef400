package io.delayqueue.internal.spring.support;

import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;
import org.springframework.util.ClassUtils;

/** A class of an optional dependency, whose presence enables the integration with it. */
@RequiredArgsConstructor
public enum OptionalClass {
    SPRING_TRANSACTIONS("org.springframework.transaction.support.TransactionSynchronizationManager"),
    SPRING_JDBC("org.springframework.jdbc.datasource.ConnectionHolder"),
    SPRING_JPA("org.springframework.orm.jpa.EntityManagerHolder"),
    SPRING_R2DBC("org.springframework.r2dbc.connection.ConnectionHolder"),
    SPRING_WEB("org.springframework.web.context.request.RequestContextHolder"),
    SPRING_SECURITY("org.springframework.security.core.context.SecurityContextHolder"),
    JPA("jakarta.persistence.EntityManager"),
    JTA("jakarta.transaction.UserTransaction"),
    HIBERNATE("org.hibernate.Transaction"),
    POSTGRES_JDBC("org.postgresql.core.TransactionState");

    private final String className;

    public boolean isPresent() {
        return ClassUtils.isPresent(className, OptionalClass.class.getClassLoader());
    }

    /** Registers AOT reflection hints, without which a native image cannot load these classes by name. */
    static final class ReflectionHints implements RuntimeHintsRegistrar {
        @Override
        public void registerHints(RuntimeHints hints, @Nullable ClassLoader classLoader) {
            for (OptionalClass optionalClass : values()) {
                hints.reflection().registerTypeIfPresent(classLoader, optionalClass.className);
            }
        }
    }
}
