package io.delayqueue.test.memory;

import io.delayqueue.Outcome;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.StoreException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/** One partition's idempotency records, by the rules of {@link IdempotencyToken}. Not thread-safe. */
@RequiredArgsConstructor
final class IdempotencyTable {

    private static final IdempotencyRecord NO_RECORD = new IdempotencyRecord(0, List.of());

    private final String queueCode;
    private final Map<String, IdempotencyRecord> recordsByClientId = new HashMap<>();

    /** For pipelined writes, {@code result} is the list of the outcomes that end with that of {@code sequence}. */
    private record IdempotencyRecord(long sequence, Object result) {}

    /** Runs {@code operation}, or returns the saved result if {@code token} repeats the client's last request. */
    @SuppressWarnings("unchecked") // A token is reused only to retry the same operation.
    <T> T executeOnce(IdempotencyToken token, Supplier<T> operation) {
        IdempotencyRecord lastRecord = recordsByClientId.getOrDefault(token.clientId(), NO_RECORD);
        if (lastRecord.sequence() < token.sequence()) {
            lastRecord = new IdempotencyRecord(token.sequence(), operation.get());
            recordsByClientId.put(token.clientId(), lastRecord);
        } else if (lastRecord.sequence() > token.sequence()) {
            throw createStaleRequestException(token);
        }
        return (T) lastRecord.result();
    }

    /** As {@link #executeOnce}, for a write of {@code commandCount} commands, whose token may be pipelined. */
    @SuppressWarnings("unchecked") // A client with pipelined tokens only writes.
    List<@Nullable Outcome> writeOnce(
            IdempotencyToken token, int commandCount, Supplier<List<@Nullable Outcome>> operation) {
        if (!token.isPipelined()) {
            return executeOnce(token, operation);
        }
        IdempotencyRecord lastRecord = recordsByClientId.getOrDefault(token.clientId(), NO_RECORD);
        List<@Nullable Outcome> savedOutcomes = (List<@Nullable Outcome>) lastRecord.result();
        long firstSavedSequence = lastRecord.sequence() - savedOutcomes.size() + 1;
        if (token.sequence() < firstSavedSequence) {
            throw createStaleRequestException(token);
        }
        if (token.sequence() <= lastRecord.sequence()) {
            return savedOutcomes.stream()
                    .skip(token.sequence() - firstSavedSequence)
                    .limit(commandCount)
                    .toList();
        }
        if (token.sequence() > Math.max(lastRecord.sequence() + 1, token.oldestUnacknowledged())) {
            return List.of();
        }
        List<@Nullable Outcome> outcomes = operation.get();
        List<@Nullable Outcome> retainedOutcomes = new ArrayList<>();
        savedOutcomes.stream()
                .skip(Math.max(0, token.oldestUnacknowledged() - firstSavedSequence))
                .forEach(retainedOutcomes::add);
        retainedOutcomes.addAll(outcomes);
        recordsByClientId.put(
                token.clientId(), new IdempotencyRecord(token.sequence() + outcomes.size() - 1, retainedOutcomes));
        return outcomes;
    }

    private StoreException createStaleRequestException(IdempotencyToken token) {
        // Equal to the Redis store's message.
        String message = "Request rejected as stale: sequence %s of client %s is below the last applied on queue '%s'."
                .formatted(token.sequence(), token.clientId(), queueCode);
        return new StoreException(StoreException.Kind.PERMANENT, true, message, null);
    }
}
