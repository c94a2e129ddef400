package io.delayqueue;

/** Whether a message that has failed or been postponed blocks the later messages of its group. */
public enum GroupOrder {
    /** The message blocks its group, provided that {@code group-concurrency} is 1. */
    STRICT,
    /** Later messages of the group may overtake the message. */
    NONE
}
