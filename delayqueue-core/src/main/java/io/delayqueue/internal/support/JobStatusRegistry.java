package io.delayqueue.internal.support;

import java.util.Collections;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import org.jspecify.annotations.Nullable;

/** Passes the status of each {@code @Recurring} job to health, metrics and the consumers' reports. Thread-safe. */
public final class JobStatusRegistry {

    private final Map<String, JobStatus> statusesByQueueCode = new ConcurrentSkipListMap<>();

    /** Stores a job's status, and returns its previous one, or null. */
    public @Nullable JobStatus putStatus(String queueCode, JobStatus status) {
        return statusesByQueueCode.put(queueCode, status);
    }

    /** Returns a live view of the statuses, sorted by queue code. */
    public Map<String, JobStatus> getStatuses() {
        return Collections.unmodifiableMap(statusesByQueueCode);
    }

    /** Returns the problem of the queue's job, or null if the queue has no job or the job has no problem. */
    public @Nullable String findProblem(String queueCode) {
        JobStatus status = statusesByQueueCode.get(queueCode);
        return status == null ? null : status.problem();
    }
}
