package io.delayqueue.internal.spring.transaction;

import java.lang.reflect.Method;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * The methods of other libraries that this package accesses by name, because they are not public or their library is
 * not a dependency. Callers must tolerate a missing method, and then leave the changes of a failed commit in doubt.
 */
enum ReflectiveMethod {
    ROLLBACK_ON_COMMIT_EXCEPTION(
            "org.springframework.transaction.support.AbstractPlatformTransactionManager",
            "doRollbackOnCommitException"),
    JDBC_IS_TRANSACTION_ACTIVE(ClassNames.JDBC_HOLDER, "isTransactionActive"),
    JDBC_SET_CONNECTION(ClassNames.JDBC_HOLDER, "setConnection"),
    JPA_GET_HOLDER(ClassNames.JPA_TRANSACTION, "getEntityManagerHolder"),
    JPA_IS_NEW_HOLDER(ClassNames.JPA_TRANSACTION, "isNewEntityManagerHolder"),
    JPA_SET_HOLDER(ClassNames.JPA_TRANSACTION, "setEntityManagerHolder"),
    R2DBC_IS_TRANSACTION_ACTIVE(ClassNames.R2DBC_HOLDER, "isTransactionActive"),
    R2DBC_SET_CONNECTION(ClassNames.R2DBC_HOLDER, "setConnection"),
    MONGO_GET_SESSION(ClassNames.MONGO_HOLDER, "getSession"),
    MONGO_SET_SESSION(ClassNames.MONGO_HOLDER, "setSession"),
    MONGO_GET_ERROR_LABELS("com.mongodb.MongoException", "getErrorLabels");

    @SuppressWarnings("ImmutableEnumChecker")
    private final @Nullable Method method;

    private static final class ClassNames {
        static final String JDBC_HOLDER = "org.springframework.jdbc.datasource.ConnectionHolder";
        static final String JPA_TRANSACTION = "org.springframework.orm.jpa.JpaTransactionManager$JpaTransactionObject";
        static final String R2DBC_HOLDER = "org.springframework.r2dbc.connection.ConnectionHolder";
        static final String MONGO_HOLDER = "org.springframework.data.mongodb.ReactiveMongoResourceHolder";
    }

    ReflectiveMethod(String className, String methodName) {
        method = findMethod(className, methodName);
    }

    private static @Nullable Method findMethod(String className, String methodName) {
        try {
            Class<?> type = ClassUtils.forName(className, ReflectiveMethod.class.getClassLoader());
            for (Method candidate : type.getDeclaredMethods()) {
                if (candidate.getName().equals(methodName) && candidate.trySetAccessible()) {
                    return candidate;
                }
            }
            return null;
        } catch (ClassNotFoundException | LinkageError e) {
            return null;
        }
    }

    /** Returns whether each of {@code methods} exists and can be invoked on {@code target}. */
    static boolean areInvocableOn(Object target, ReflectiveMethod... methods) {
        for (ReflectiveMethod candidate : methods) {
            if (candidate.method == null
                    || !candidate.method.getDeclaringClass().isInstance(target)) {
                return false;
            }
        }
        return true;
    }

    /** Returns null if the library is absent, or if its version has no such method. */
    @Nullable
    Method getMethod() {
        return method;
    }

    @Nullable
    Object invoke(Object target, @Nullable Object... arguments) {
        return ReflectionUtils.invokeMethod(Objects.requireNonNull(method, name()), target, arguments);
    }
}
