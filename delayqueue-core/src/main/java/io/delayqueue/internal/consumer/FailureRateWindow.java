package io.delayqueue.internal.consumer;

import io.delayqueue.internal.support.SerializedError;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Detects a failing handler from the results of the last 100 attempts within 5 minutes. Not thread-safe. */
final class FailureRateWindow {

    private static final int WINDOW_SIZE = 100;
    private static final long MAX_AGE_NANOS = TimeUnit.MINUTES.toNanos(5);
    private static final int MIN_FAILURE_COUNT = 3;
    private static final int RECOVERY_SUCCESS_COUNT = 10;

    // A ring buffer; a null error is a success.
    private final long[] timestampsNanos = new long[WINDOW_SIZE];
    private final @Nullable SerializedError[] errors = new SerializedError[WINDOW_SIZE];
    private long totalCount;
    private long consecutiveSuccessCount;

    /** Records an attempt's result; {@code error} is null on success. */
    void recordResult(@Nullable SerializedError error, long nowNanos) {
        int index = (int) (totalCount++ % WINDOW_SIZE);
        timestampsNanos[index] = nowNanos;
        errors[index] = error;
        consecutiveSuccessCount = error == null ? consecutiveSuccessCount + 1 : 0;
    }

    /** Returns the number of results recorded since creation. */
    long getTotalCount() {
        return totalCount;
    }

    /**
     * Returns the summary of the newest error with the most frequent stack fingerprint. Returns null unless at least 3
     * attempts and more than 25% of the window failed, including one of the last 10.
     */
    @Nullable
    String findMostCommonError(long nowNanos) {
        List<SerializedError> failures = new ArrayList<>();
        int attemptCount = 0;
        for (;
                attemptCount < Math.min(totalCount, WINDOW_SIZE)
                        && nowNanos - timestampsNanos[toBufferIndex(attemptCount)] < MAX_AGE_NANOS;
                attemptCount++) {
            SerializedError error = errors[toBufferIndex(attemptCount)];
            if (error != null) {
                failures.add(error);
            }
        }
        if (failures.size() < MIN_FAILURE_COUNT
                || failures.size() * 4 <= attemptCount
                || consecutiveSuccessCount >= RECOVERY_SUCCESS_COUNT) {
            return null;
        }
        return failures.stream()
                .collect(Collectors.groupingBy(SerializedError::fingerprint, LinkedHashMap::new, Collectors.toList()))
                .values()
                .stream()
                .max(Comparator.comparingInt(List::size))
                .orElseThrow()
                .get(0)
                .summary();
    }

    private int toBufferIndex(int offsetFromNewest) {
        return (int) ((totalCount - 1 - offsetFromNewest) % WINDOW_SIZE);
    }
}
