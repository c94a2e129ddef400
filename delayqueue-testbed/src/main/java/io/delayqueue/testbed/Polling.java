package io.delayqueue.testbed;

import java.io.UncheckedIOException;
import java.time.Duration;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

/** The Awaitility settings that the testbed, the fault harness and the benchmark share. */
public final class Polling {
    static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(60);

    private static final Duration DEFAULT_INTERVAL = Duration.ofMillis(10);

    private Polling() {}

    /**
     * Returns a single-use factory that polls in the calling thread with no initial delay, and leaves the JVM's
     * uncaught-exception handler unchanged. An interrupt does not end the wait.
     *
     * @param description the awaited state, for the message of the {@code ConditionTimeoutException}
     */
    public static ConditionFactory await(String description, Duration interval, Duration timeout) {
        return Awaitility.await(description)
                .pollInSameThread()
                .dontCatchUncaughtExceptions()
                .pollDelay(Duration.ZERO)
                .pollInterval(interval)
                .atMost(timeout);
    }

    /** Uses the default interval and timeout, and keeps polling after an I/O error, as from a restarting server. */
    static ConditionFactory await(String description) {
        return await(description, DEFAULT_INTERVAL, DEFAULT_TIMEOUT)
                .ignoreExceptionsInstanceOf(UncheckedIOException.class);
    }
}
