package io.delayqueue.internal.redis;

import static io.delayqueue.internal.redis.codec.ScriptArgs.encodeArg;

import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.redis.transport.KeyNamespace;
import io.delayqueue.internal.redis.transport.ScriptRunner;
import io.delayqueue.internal.store.LoggedHold;
import java.util.concurrent.TimeUnit;
import lombok.RequiredArgsConstructor;
import lombok.extern.slf4j.Slf4j;

/**
 * Reports that a queue has timed-out held changes that await an instance with their transaction log. Resolvers poll the
 * one key of these reports, instead of every queue.
 */
@Slf4j
@RequiredArgsConstructor
final class UnresolvedHoldReporter {

    private static final LuaScript REPORT_UNRESOLVED_HOLDS = LuaScript.load("registry/report-unresolved-holds");
    private static final long LOG_INTERVAL_NANOS = TimeUnit.MINUTES.toNanos(1);

    private final String prefix;
    private final String queueCode;
    private final ScriptRunner runner;
    private volatile long lastLoggedAtNanos = System.nanoTime() - LOG_INTERVAL_NANOS;

    /** Does not wait for Redis. A failed report is repeated after {@link LoggedHold#WAIT_STEP}. */
    void reportHolds(long waitedMillis) {
        runner.run(REPORT_UNRESOLVED_HOLDS, KeyNamespace.ofShared(prefix), encodeArg(queueCode))
                .exceptionally(error -> {
                    log.debug("Reporting the unresolved holds of queue '{}' failed: {}", queueCode, error.toString());
                    return 0L;
                });
        if (waitedMillis > 0 && System.nanoTime() - lastLoggedAtNanos >= LOG_INTERVAL_NANOS) {
            lastLoggedAtNanos = System.nanoTime();
            log.warn(
                    "Queue '{}' has held changes that no instance has resolved from their transaction log for {} s."
                            + " They delay their messages and groups, and end in doubt after {} minutes. Check that an"
                            + " instance of the producing application is running and can reach its database.",
                    queueCode,
                    waitedMillis / 1000,
                    LoggedHold.MAX_WAIT.toMinutes());
        }
    }
}
