package io.delayqueue.internal.feed.expiry;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.delayqueue.internal.support.retry.Futures;
import java.util.concurrent.CompletableFuture;
import lombok.RequiredArgsConstructor;
import lombok.extern.slf4j.Slf4j;
import org.jspecify.annotations.Nullable;
import org.redisson.redisnode.RedisNode;

/**
 * Checks that a Redis master publishes key expiry events, by reading {@code notify-keyspace-events}. If CONFIG is
 * denied, it sets short-lived probe keys and waits for an expiry event instead. No method blocks on Redis.
 */
@Slf4j
@RequiredArgsConstructor
final class KeyspaceNotificationChecker {

    private static final String CONFIG_PARAMETER = "notify-keyspace-events";
    private static final long CHECK_INTERVAL_NANOS = SECONDS.toNanos(15);
    private static final int MAX_PROBE_COUNT = 4;

    private final RedisNode node;
    private final boolean configureRedis;
    private final Runnable probeSender;
    private volatile CompletableFuture<?> pendingCheck = CompletableFuture.completedFuture(null);
    private volatile long nextCheckNanos = System.nanoTime();
    private volatile @Nullable String errorMessage;
    private volatile boolean firstCheckCompleted;
    private volatile boolean configCommandDenied;
    private volatile boolean expiryReceived;
    private int probeCount;

    /** Returns {@code flags} plus those that expiry events require: E, and x unless A already includes it. */
    static String addRequiredFlags(String flags) {
        return flags + (flags.contains("E") ? "" : "E") + (flags.contains("x") || flags.contains("A") ? "" : "x");
    }

    String getAddress() {
        return node.getAddr().getHostString() + ":" + node.getAddr().getPort();
    }

    @Nullable
    String getError() {
        return configCommandDenied && expiryReceived ? null : errorMessage;
    }

    boolean isChecked() {
        return firstCheckCompleted;
    }

    /** Records that an expiry event arrived, which proves that notifications are enabled. */
    void onExpiryReceived() {
        expiryReceived = true;
    }

    /** Makes the next check due now. Called after each subscription, because the server may have restarted. */
    void scheduleRecheck() {
        expiryReceived = false;
        nextCheckNanos = System.nanoTime();
    }

    /** Sends a probe or starts a check if one is due. The feed's thread calls this about once per second. */
    void checkIfDue() {
        if (configCommandDenied && !expiryReceived && probeCount <= MAX_PROBE_COUNT) {
            if (probeCount++ < MAX_PROBE_COUNT) {
                probeSender.run();
            } else {
                reportError("Redis at %s publishes no expiries. Add the flags E and x to %s in the server's settings."
                        .formatted(getAddress(), CONFIG_PARAMETER));
            }
        }
        if (pendingCheck.isDone() && System.nanoTime() - nextCheckNanos >= 0) {
            nextCheckNanos = System.nanoTime() + CHECK_INTERVAL_NANOS;
            probeCount = 0;
            pendingCheck = Futures.callCatchingExceptions(
                            () -> node.getConfigAsync(CONFIG_PARAMETER).toCompletableFuture())
                    .handle((config, error) -> config == null ? null : config.get(CONFIG_PARAMETER))
                    .thenCompose(this::checkFlags)
                    .whenComplete((ignoredResult, error) -> firstCheckCompleted = true);
        }
    }

    private CompletableFuture<Void> checkFlags(@Nullable String flags) {
        configCommandDenied = flags == null;
        if (flags == null) {
            return CompletableFuture.completedFuture(null);
        }
        String requiredFlags = addRequiredFlags(flags);
        String missingFlagsMessage =
                "Redis at %s publishes no expiries, since %s is '%s'. Set it to '%s' in the server's settings"
                        .formatted(getAddress(), CONFIG_PARAMETER, flags, requiredFlags);
        if (requiredFlags.equals(flags) || !configureRedis) {
            reportError(
                    requiredFlags.equals(flags)
                            ? null
                            : missingFlagsMessage + ", or set feeds.key-expiry.configure-redis=true.");
            return CompletableFuture.completedFuture(null);
        }
        return Futures.callCatchingExceptions(() ->
                        node.setConfigAsync(CONFIG_PARAMETER, requiredFlags).toCompletableFuture())
                .handle((ignoredResult, error) -> {
                    if (error == null) {
                        log.info(
                                "Changed {} on {} from '{}' to '{}'",
                                CONFIG_PARAMETER,
                                getAddress(),
                                flags,
                                requiredFlags);
                    }
                    reportError(error == null ? null : missingFlagsMessage + "; CONFIG SET failed.");
                    return null;
                });
    }

    private void reportError(@Nullable String newErrorMessage) {
        if (newErrorMessage != null && !newErrorMessage.equals(errorMessage)) {
            log.warn("{}", newErrorMessage);
        }
        errorMessage = newErrorMessage;
    }
}
