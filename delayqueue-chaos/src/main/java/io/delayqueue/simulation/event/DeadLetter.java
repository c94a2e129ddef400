package io.delayqueue.simulation.event;

/**
 * A dead letter, as the admin API lists it.
 *
 * @param scheduledForMillis the time that its error names, or 0 if the error is not the message's own
 */
public record DeadLetter(
        String id, String ref, int serial, int attempts, long failedAtMillis, long scheduledForMillis) {}
