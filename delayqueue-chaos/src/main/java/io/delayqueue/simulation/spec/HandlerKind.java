package io.delayqueue.simulation.spec;

/** The signature of an instance's listener method. */
public enum HandlerKind {
    SINGLE,
    BATCH,
    ASYNC
}
