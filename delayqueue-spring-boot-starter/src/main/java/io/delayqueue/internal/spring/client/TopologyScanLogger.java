package io.delayqueue.internal.spring.client;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import lombok.AccessLevel;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.Marker;
import org.slf4j.event.Level;
import org.slf4j.helpers.LegacyAbstractLogger;
import org.slf4j.helpers.MessageFormatter;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Logs each distinct warning or error of one client's topology scan once a minute, with its cause instead of a stack
 * trace. Redisson logs a stack trace at every scan while a node is down, and has no setting for that.
 */
@RequiredArgsConstructor(access = AccessLevel.PRIVATE)
final class TopologyScanLogger extends LegacyAbstractLogger {

    private static final long serialVersionUID = 1L;
    private static final long REPEAT_INTERVAL_NANOS = Duration.ofMinutes(1).toNanos();

    private final transient Logger delegate;
    private final transient Map<String, Long> logNanosByMessage = new ConcurrentHashMap<>();

    /**
     * Replaces the logger of the connection manager of {@code client}, if it scans a topology and has an instance field
     * that this JVM lets be set. A static field is shared with the application's other clients, and is never set.
     */
    static void install(RedissonClient client) {
        if (client.getConfig().isSingleConfig()) {
            return;
        }
        Object connectionManager = ((Redisson) client).getCommandExecutor().getConnectionManager();
        Field loggerField = ReflectionUtils.findField(connectionManager.getClass(), "log", Logger.class);
        if (loggerField != null && !Modifier.isStatic(loggerField.getModifiers()) && loggerField.trySetAccessible()) {
            Logger delegate = LoggerFactory.getLogger(connectionManager.getClass());
            try {
                loggerField.set(connectionManager, new TopologyScanLogger(delegate));
            } catch (IllegalAccessException e) {
                // The field is final, and a JVM can be configured to deny the mutation of final fields.
                delegate.debug("Cannot replace {}, so every failed topology scan is logged", loggerField, e);
            }
        }
    }

    @Override
    protected void handleNormalizedLoggingCall(
            Level level,
            @Nullable Marker marker,
            @Nullable String pattern,
            Object @Nullable [] arguments,
            @Nullable Throwable error) {
        String message = String.valueOf(MessageFormatter.basicArrayFormat(pattern, arguments));
        if (level.toInt() < Level.WARN.toInt() || tryAcquireLogPermit(message)) {
            delegate.atLevel(level)
                    .log(
                            error == null
                                    ? message
                                    : message + " Cause: " + NestedExceptionUtils.getMostSpecificCause(error));
        }
    }

    private boolean tryAcquireLogPermit(String message) {
        long nowNanos = System.nanoTime();
        logNanosByMessage.values().removeIf(logNanos -> nowNanos - logNanos >= REPEAT_INTERVAL_NANOS);
        return logNanosByMessage.putIfAbsent(message, nowNanos) == null;
    }

    @Override
    protected @Nullable String getFullyQualifiedCallerName() {
        return null;
    }

    @Override
    public boolean isTraceEnabled() {
        return delegate.isTraceEnabled();
    }

    @Override
    public boolean isDebugEnabled() {
        return delegate.isDebugEnabled();
    }

    @Override
    public boolean isInfoEnabled() {
        return delegate.isInfoEnabled();
    }

    @Override
    public boolean isWarnEnabled() {
        return delegate.isWarnEnabled();
    }

    @Override
    public boolean isErrorEnabled() {
        return delegate.isErrorEnabled();
    }
}
