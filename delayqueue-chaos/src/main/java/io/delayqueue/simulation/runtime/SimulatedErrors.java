package io.delayqueue.simulation.runtime;

import io.delayqueue.GiveUpException;
import io.delayqueue.PostponeException;
import io.delayqueue.RetryAfterException;
import io.delayqueue.simulation.spec.Behavior;
import java.time.Duration;
import java.time.Instant;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The handlers' exceptions. Their text names the occurrence, which the admin API does not report for a dead letter. */
final class SimulatedErrors {

    private SimulatedErrors() {}

    static RuntimeException createError(Behavior behavior, int serial, Instant scheduledFor) {
        String text = formatPrefix(serial) + scheduledFor.toEpochMilli();
        Duration delay = Duration.ofMillis(behavior.delayMillis());
        return switch (behavior.result()) {
            case GIVE_UP -> new GiveUpException(text);
            case POSTPONE -> new PostponeException(delay);
            case RETRY_AFTER -> new RetryAfterException(delay, new IllegalStateException(text));
            default -> new IllegalStateException(text);
        };
    }

    /** Returns the time that {@code error} names, or 0 if it is a timeout or the error of another message. */
    static long parseScheduledForMillis(String error, int serial) {
        Matcher matcher = Pattern.compile(formatPrefix(serial) + "(\\d+)").matcher(error);
        return matcher.find() ? Long.parseLong(matcher.group(1)) : 0;
    }

    private static String formatPrefix(int serial) {
        return "Simulated failure of #" + serial + " scheduled for ";
    }
}
