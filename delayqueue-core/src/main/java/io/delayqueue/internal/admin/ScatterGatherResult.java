package io.delayqueue.internal.admin;

import io.delayqueue.internal.admin.TimedReads.PartialResults;
import io.delayqueue.internal.store.StoreException;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The replies and failures of a {@link ScatterGatherQuery}, in order of queue code.
 *
 * @param listQueuesError the reason why {@code queues} may be incomplete, or null
 */
public record ScatterGatherResult<T>(
        List<QueueResult<T>> queues, @Nullable String listQueuesError) {

    /** The results of one queue's partitions. {@code partitionCount} is 0 if the queue could not be opened. */
    public record QueueResult<T>(String queueCode, int partitionCount, PartialResults<T> results) {

        boolean exists() {
            return partitionCount > 0 || !results.failures().isEmpty();
        }
    }

    /** Returns the replies of all partitions of all queues. */
    public List<T> getReplies() {
        return queues.stream()
                .flatMap(queue -> queue.results().replies().stream())
                .toList();
    }

    /** Returns {@code listQueuesError}, if any, followed by the errors of each queue. */
    public List<String> getErrorMessages() {
        Stream<String> queueErrors = queues.stream()
                .flatMap(queue -> queue.results().getErrorMessages().stream()
                        .map(error -> "Queue '" + queue.queueCode() + "': " + error));
        return Stream.concat(Stream.ofNullable(listQueuesError), queueErrors).toList();
    }

    /** Returns this result, or throws the first of {@code failures} if there is no reply at all. */
    ScatterGatherResult<T> orElseThrow(List<StoreException> failures) {
        if (getReplies().isEmpty() && !failures.isEmpty()) {
            throw failures.get(0).toDelayQueueException();
        }
        return this;
    }
}
