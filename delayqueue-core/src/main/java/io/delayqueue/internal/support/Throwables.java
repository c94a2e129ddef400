package io.delayqueue.internal.support;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Safely inspects application exceptions, which may be huge, have circular causes, or throw from their methods. */
public final class Throwables {

    private static final int MAX_CHAIN_DEPTH = 1000;
    private static final int MAX_DESCRIBED_THROWABLES = 10;
    private static final int MAX_LOGGED_THROWABLES = 30;
    private static final int MAX_MESSAGE_LENGTH = 4000;

    private Throwables() {}

    /**
     * A snapshot of an exception, a cause or a suppressed exception.
     *
     * @param prefix what {@code printStackTrace} prints before it, such as "Caused by: "
     * @param text its class name and message, truncated
     * @param complete false if {@code text} was truncated or the exception could not be read
     */
    record ThrowableInfo(
            String prefix, String className, String text, List<StackTraceElement> frames, boolean complete) {}

    /** Returns {@code error} and its causes, outermost first, up to 1,000 in total. */
    public static List<Throwable> getCauseChain(Throwable error) {
        List<Throwable> chain = new ArrayList<>(2);
        try {
            for (Throwable cause = error; cause != null && chain.size() < MAX_CHAIN_DEPTH; cause = cause.getCause()) {
                chain.add(cause);
            }
            return chain;
        } catch (Throwable e) {
            return chain;
        }
    }

    /** Returns {@code error} if it is safe to log, or else a copy with the same frames and truncated messages. */
    public static Throwable toLoggable(Throwable error) {
        if (isSafeToLog(error)) {
            return error;
        }
        List<ThrowableInfo> causes = describeChain(error);
        Throwable copy = null;
        for (int i = causes.size() - 1; i >= 0; i--) {
            copy = new TruncatedThrowable(causes.get(i), copy);
        }
        return Objects.requireNonNull(copy);
    }

    /** Checks all causes and suppressed exceptions recursively, since a logger prints them all. */
    private static boolean isSafeToLog(Throwable error) {
        List<Throwable> throwables = new ArrayList<>(List.of(error));
        for (int i = 0; i < throwables.size(); i++) {
            Throwable current = throwables.get(i);
            if (throwables.size() > MAX_LOGGED_THROWABLES
                    || !describeThrowable("", current).complete()) {
                return false;
            }
            Optional.ofNullable(current.getCause()).ifPresent(throwables::add);
            throwables.addAll(Arrays.asList(current.getSuppressed()));
        }
        return true;
    }

    /** Describes up to 10 of {@code error}, its causes and their suppressed exceptions, always with the root cause. */
    static List<ThrowableInfo> describeChain(Throwable error) {
        List<Throwable> chain = getCauseChain(error);
        List<ThrowableInfo> causes = new ArrayList<>(2);
        for (int i = 0; i < chain.size(); i++) {
            if (causes.size() < MAX_DESCRIBED_THROWABLES - 1 || i == chain.size() - 1) {
                causes.add(describeThrowable(i == 0 ? "" : "Caused by: ", chain.get(i)));
                for (Throwable suppressed : chain.get(i).getSuppressed()) {
                    if (causes.size() < MAX_DESCRIBED_THROWABLES - 1) {
                        causes.add(describeThrowable("\tSuppressed: ", suppressed));
                    }
                }
            }
        }
        return causes;
    }

    private static ThrowableInfo describeThrowable(String prefix, Throwable error) {
        String className = error.getClass().getName();
        try {
            String message = String.valueOf(error.getMessage());
            // toString() would copy a huge message. It may also be overridden, so its result is truncated too.
            String text = message.length() <= MAX_MESSAGE_LENGTH
                    ? error.toString()
                    : className + ": " + LogSanitizer.truncate(message, MAX_MESSAGE_LENGTH);
            int maxTextLength = className.length() + 2 + MAX_MESSAGE_LENGTH;
            boolean complete = message.length() <= MAX_MESSAGE_LENGTH && text.length() <= maxTextLength;
            Throwable unused = error.getCause();
            return new ThrowableInfo(
                    prefix,
                    className,
                    LogSanitizer.truncate(text, maxTextLength),
                    Arrays.asList(error.getStackTrace()),
                    complete);
        } catch (Throwable e) {
            return new ThrowableInfo(prefix, className, className + ", which cannot be printed", List.of(), false);
        }
    }

    private static final class TruncatedThrowable extends RuntimeException {

        private static final long serialVersionUID = 1L;

        TruncatedThrowable(ThrowableInfo original, @Nullable Throwable cause) {
            super(original.text(), cause);
            setStackTrace(original.frames().toArray(StackTraceElement[]::new));
        }
    }
}
