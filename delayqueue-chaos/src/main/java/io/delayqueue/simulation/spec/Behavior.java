package io.delayqueue.simulation.spec;

import java.time.Duration;

/**
 * What the handler does in one execution of a message.
 *
 * @param delayMillis the delay of {@code POSTPONE} and {@code RETRY_AFTER}
 * @param throwsFromBatch whether a batch handler throws the error, instead of passing it to {@code Batch.fail}
 */
public record Behavior(
        HandlerResult result, long delayMillis, int workMillis, boolean ignoresInterrupts, boolean throwsFromBatch) {

    /** A delay that outlasts the scenario, so that only an operation can make the message due. */
    public static final long LONG_DELAY_MILLIS = Duration.ofHours(1).toMillis();

    /** Exceeds the short timeout by more than the second after which a handler counts as stuck. */
    public static final int STUCK_WORK_MILLIS = 1500;

    public static final Behavior RETURN = of(HandlerResult.RETURN);

    public static Behavior of(HandlerResult result) {
        return new Behavior(result, 0, 0, false, false);
    }

    @Override
    public String toString() {
        return result
                + (delayMillis > 0 ? " delay=" + delayMillis : "")
                + (workMillis > 0 ? " work=" + workMillis : "")
                + (ignoresInterrupts ? " ignoresInterrupts" : "")
                + (throwsFromBatch ? " throwsFromBatch" : "");
    }
}
