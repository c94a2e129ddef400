package io.delayqueue;

import org.jspecify.annotations.Nullable;

/** Thrown if Redis did not confirm a call. See {@link #mayHaveTakenEffect()} for whether it may have been applied. */
public class DelayQueueException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    private final boolean mayHaveTakenEffect;

    /**
     * Creates an exception whose message states whether the call may have taken effect, followed by {@code problem}.
     */
    public DelayQueueException(String problem, boolean mayHaveTakenEffect, @Nullable Throwable cause) {
        super(
                (mayHaveTakenEffect ? "The call may have taken effect. " : "The call did not take effect. ") + problem,
                cause);
        this.mayHaveTakenEffect = mayHaveTakenEffect;
    }

    /**
     * Returns false if the call certainly changed nothing. If true, repeat the call only with an explicit message id: a
     * generated id could create a duplicate.
     */
    public boolean mayHaveTakenEffect() {
        return mayHaveTakenEffect;
    }
}
