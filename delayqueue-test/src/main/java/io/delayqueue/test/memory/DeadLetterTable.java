package io.delayqueue.test.memory;

import io.delayqueue.DeadCause;
import io.delayqueue.DeadFilter;
import io.delayqueue.RunResult;
import io.delayqueue.internal.recurrence.RecurrenceRule;
import io.delayqueue.internal.recurrence.RecurrenceState;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.SerializedRecurrence;
import io.delayqueue.internal.support.SerializedError;
import java.time.Instant;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import lombok.RequiredArgsConstructor;

/** Stores dead letters, each under its id and its {@code ref}, and the stack traces of all failed messages. */
@RequiredArgsConstructor
final class DeadLetterTable {

    private final VirtualClock clock;
    private final HistoryTable historyTable;
    private final Map<MessageKey, MessageRecord> deadLettersByKey = new LinkedHashMap<>();
    private final Map<Long, String> stackTraceByFingerprint = new HashMap<>();
    private long createdCount;

    /** Returns the {@link DeadCause#cause()} of a dead letter. */
    static String getCause(MessageRecord deadLetter) {
        long fingerprint = deadLetter.attemptHistory().stackFingerprint();
        return fingerprint == 0 ? DeadCause.NONE : HexFormat.of().toHexDigits(fingerprint);
    }

    /** Stores {@code message} as a dead letter, and returns its key. */
    MessageKey add(MessageRecord message) {
        MessageKey key = new MessageKey(
                message.key().id(), String.format(Locale.ROOT, "%013d-%012d", clock.millis(), ++createdCount));
        deadLettersByKey.put(
                key,
                message.withKey(key).withAttemptHistory(message.attemptHistory().withFailedAtMillis(clock.millis())));
        return key;
    }

    /** Removes the oldest dead letters beyond the limit of a series, after {@code deadMessage} has been added. */
    void trimSeries(MessageRecord deadMessage) {
        SerializedRecurrence series = deadMessage.body().options().series();
        if (series == null
                || deadMessage.key().isReplay()
                || RecurrenceState.decode(series.rule(), series.recurrenceState())
                                .rule()
                                .misfirePolicy()
                        == RecurrenceRule.MisfirePolicy.ALL) {
            return;
        }
        List<MessageRecord> deadLetters = find(DeadFilter.ofId(deadMessage.key().id()));
        int excessCount = Math.max(0, deadLetters.size() - Partition.MAX_SERIES_DEAD_LETTERS);
        deadLetters
                .subList(0, Math.min(excessCount, Partition.MAX_TRIMMED_DEAD_LETTERS))
                .forEach(this::remove);
    }

    /** Stores the final error of a dead letter's callback, unless the dead letter has been purged. */
    void recordCallbackFailure(MessageKey key, String error) {
        deadLettersByKey.computeIfPresent(key, (sameKey, deadLetter) -> deadLetter.withOnDeadError(error));
    }

    void remove(MessageRecord deadLetter) {
        deadLettersByKey.remove(deadLetter.key());
    }

    /** Removes dead letters, records that in the history, and returns their number. */
    int purge(List<MessageRecord> deadLetters) {
        for (MessageRecord deadLetter : deadLetters) {
            remove(deadLetter);
            historyTable.recordRemoval(deadLetter.key(), RunResult.PURGED);
        }
        return deadLetters.size();
    }

    /** Purges the dead letters that were created at or before {@code cutoffMillis}, and returns their number. */
    int purgeUntil(long cutoffMillis) {
        return purge(getAll().stream()
                .takeWhile(deadLetter -> deadLetter.attemptHistory().failedAtMillis() <= cutoffMillis)
                .toList());
    }

    /** Returns the dead letters in order of creation. */
    Collection<MessageRecord> getAll() {
        return Collections.unmodifiableCollection(deadLettersByKey.values());
    }

    /** Returns the matching dead letters in order of time, and then of key as in Redis. */
    List<MessageRecord> find(DeadFilter filter) {
        return getAll().stream()
                .filter(deadLetter -> matches(filter, deadLetter))
                .sorted(Comparator.<MessageRecord>comparingLong(
                                deadLetter -> deadLetter.attemptHistory().failedAtMillis())
                        .thenComparing(MessageRecord::key))
                .toList();
    }

    long getCreatedCount() {
        return createdCount;
    }

    void putStackTrace(SerializedError failure) {
        stackTraceByFingerprint.put(failure.fingerprint(), failure.stack());
    }

    /** Returns the stack trace of a message's last error, or an empty string. */
    String getStackTrace(MessageRecord message) {
        return stackTraceByFingerprint.getOrDefault(message.attemptHistory().stackFingerprint(), "");
    }

    /** Returns the last error of a message in any state with its stack trace, or an empty string. */
    String formatError(MessageRecord message) {
        return SerializedError.formatStackTrace(message.attemptHistory().error(), getStackTrace(message));
    }

    private boolean matches(DeadFilter filter, MessageRecord deadLetter) {
        Instant diedAt = Instant.ofEpochMilli(deadLetter.attemptHistory().failedAtMillis());
        return (filter.id() == null || filter.id().equals(deadLetter.key().id()))
                && (filter.ref() == null || filter.ref().equals(deadLetter.key().suffix()))
                && (filter.from() == null || !diedAt.isBefore(filter.from()))
                && (filter.until() == null || diedAt.isBefore(filter.until()))
                && (filter.cause() == null || filter.cause().equals(getCause(deadLetter)))
                && (filter.errorText() == null
                        || Pattern.compile(filter.errorText(), Pattern.LITERAL | Pattern.CASE_INSENSITIVE)
                                .matcher(formatError(deadLetter))
                                .find());
    }
}
