package io.delayqueue;

/**
 * The result of scheduling one message.
 *
 * @param id the explicit or generated id of the message
 * @param outcome the effect of the call
 */
public record ScheduleResult(String id, Outcome outcome) {}
