package io.delayqueue.internal.store;

import io.delayqueue.DelayQueueException;
import io.delayqueue.DelayQueueSetupException;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;

/** The failure of a call to the store. It has no stack trace, since it is created on a network thread. */
public final class StoreException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    private final Kind kind;
    private final boolean mayHaveExecuted;

    public StoreException(Kind kind, boolean mayHaveExecuted, String message, @Nullable Throwable cause) {
        super(message, cause, false, false);
        this.kind = kind;
        this.mayHaveExecuted = mayHaveExecuted;
    }

    /** Returns a failure of kind {@link Kind#SETUP}, which only the user can correct. */
    public static StoreException ofSetupError(String problem, String fix) {
        DelayQueueSetupException cause = new DelayQueueSetupException(problem, fix);
        return new StoreException(Kind.SETUP, false, problem + " " + fix, cause);
    }

    /**
     * Returns the {@code StoreException} that {@code error} is or wraps. Any other error becomes a PERMANENT failure
     * that may have executed.
     */
    public static StoreException of(Throwable error) {
        Throwable cause = unwrap(error);
        return cause instanceof StoreException failure
                ? failure
                : new StoreException(Kind.PERMANENT, true, cause.toString(), cause);
    }

    /** Strips {@link CompletionException} and {@link ExecutionException} wrappers. */
    public static Throwable unwrap(Throwable error) {
        Throwable cause = error.getCause();
        boolean isWrapper = error instanceof CompletionException || error instanceof ExecutionException;
        return isWrapper && cause != null ? unwrap(cause) : error;
    }

    public Kind getKind() {
        return kind;
    }

    /** Returns whether the store may have executed the call. */
    public boolean mayHaveExecuted() {
        return mayHaveExecuted;
    }

    /**
     * Returns this failure with {@code mayHaveExecuted} set, for a call of which an earlier request may have executed.
     */
    public StoreException withUnknownOutcome() {
        return mayHaveExecuted ? this : new StoreException(kind, true, String.valueOf(getMessage()), getCause());
    }

    /** Converts this failure to the exception that the public API throws. */
    public DelayQueueException toDelayQueueException() {
        return new DelayQueueException(String.valueOf(getMessage()), mayHaveExecuted, getCause());
    }

    /** Determines how the caller should react to a failure. */
    public enum Kind {
        /** A retry may succeed. */
        TRANSIENT,
        /** A retry would fail in the same way. */
        PERMANENT,
        /** The cause is a {@link DelayQueueSetupException}. */
        SETUP,
        /** The queue's partition count has changed, and the queue must be opened again. */
        REPARTITIONED
    }
}
