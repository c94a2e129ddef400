package io.delayqueue;

import java.time.Duration;

/**
 * A handler that is still running more than a second after it was interrupted for its {@code timeout}, a lost lease or
 * shutdown. It occupies a worker, and its message is not retried, until it returns or its process exits.
 *
 * @param id the id of its message, or of the first message of its batch
 * @param consumer the id of the consumer that runs it, which contains the process id
 * @param runningTime the time since the handler was called
 */
public record StuckHandler(String id, String consumer, Duration runningTime) {}
