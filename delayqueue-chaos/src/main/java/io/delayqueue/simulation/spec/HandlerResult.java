package io.delayqueue.simulation.spec;

/** How a handler ends an attempt of one message. */
public enum HandlerResult {
    RETURN,
    THROW,
    GIVE_UP,
    POSTPONE,
    RETRY_AFTER,
    /** The handler threw for a batch of several messages, so each one must run again as a batch of one. */
    BATCH_FAILURE
}
