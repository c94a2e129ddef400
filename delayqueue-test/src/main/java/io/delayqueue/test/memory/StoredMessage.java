package io.delayqueue.test.memory;

import io.delayqueue.internal.store.AttemptHistory;
import io.delayqueue.internal.store.MessageBody;

/**
 * A snapshot of a waiting message, or of a dead letter with the due time of its last attempt.
 *
 * @param error the last error with its stack trace, or empty
 */
public record StoredMessage(String id, long dueMillis, AttemptHistory attemptHistory, String error, MessageBody body) {}
