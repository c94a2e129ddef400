package io.delayqueue.internal.store;

import io.delayqueue.ActivitySample;
import io.delayqueue.DeadCause;
import io.delayqueue.DeadFilter;
import io.delayqueue.Forecast;
import io.delayqueue.GroupSummary;
import io.delayqueue.MessageDetails;
import io.delayqueue.MessageHistory;
import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.QueueCounts;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The admin operations of a {@link Partition}. Each call is one short atomic step, unless stated otherwise. Methods
 * with a {@link PageCursor} process a bounded number of entries from that exclusive position, or from the start if it
 * is null, and return the cursor for the next call.
 */
public interface AdminPartition {

    /** The period that one sample covers. */
    Duration SAMPLE_INTERVAL = Duration.ofSeconds(30);

    /** How long samples are retained. */
    Duration SAMPLE_RETENTION = Duration.ofHours(1);

    /** The maximum number of dead letters, and of history entries, that a search for one id returns. */
    int MAX_ENTRIES_PER_ID = 20;

    /** Returns the producer and consumer operations of this partition. */
    Partition getPartition();

    /** Returns the operations that move messages into or out of this partition. */
    MovePartition getMovePartition();

    /** Returns the current counts, totals and consumers. */
    CompletableFuture<Activity> getActivity();

    /** Returns one sample for each {@link #SAMPLE_INTERVAL} in which consumers reported activity. */
    CompletableFuture<SampleSeries> getSamples();

    /** Counts the waiting messages that become due in each interval. */
    CompletableFuture<Forecast> countByDueTime(List<DueTime> intervalEnds);

    /** Returns this id's waiting and running messages, held (uncommitted) changes and dead letters. */
    CompletableFuture<List<MessageSummary>> findMessages(String id);

    /** Returns the history entries of this id. This may take several steps. */
    CompletableFuture<MessageHistory> getHistory(String id);

    /**
     * Returns one message, including its headers and payload. {@code ref} is its {@link MessageSummary#ref()}, which
     * distinguishes the messages that share an id, such as a waiting message and its earlier dead letters.
     */
    CompletableFuture<Optional<MessageDetails>> readMessage(String id, String ref);

    /** Returns a page of waiting messages whose id starts with {@code idPrefix}, in ascending order of due time. */
    CompletableFuture<Page<PageEntry>> listWaiting(String idPrefix, @Nullable PageCursor after, int limit);

    /**
     * Returns a page of waiting recurring messages, in ascending order of due time. A page that is not the last may be
     * empty.
     */
    CompletableFuture<Page<PageEntry>> listRecurring(@Nullable PageCursor after, int limit);

    /**
     * Returns a page of the primary messages of all series, in byte order of id. Each entry's cursor has the score 1. A
     * page that is not the last may be empty.
     */
    CompletableFuture<Page<PageEntry>> listSeries(@Nullable PageCursor after, int limit);

    /** Returns a page of running messages, in ascending cursor order. */
    CompletableFuture<Page<PageEntry>> listRunning(@Nullable PageCursor after, int limit);

    /** Returns a page of matching dead letters, newest first. */
    CompletableFuture<Page<PageEntry>> listDeadLetters(DeadFilter filter, @Nullable PageCursor before, int limit);

    /** Counts the matching dead letters of one page. */
    CompletableFuture<BulkStepResult> countDeadLetters(DeadFilter filter, @Nullable PageCursor after);

    /** Counts the matching dead letters of one page by cause, starting with the newest. */
    CompletableFuture<Page<DeadCause>> countDeadLettersByCause(DeadFilter filter, @Nullable PageCursor before);

    /**
     * Replays the matching dead letters of one page. The first is due at {@code dueMicros} or now, whichever is later,
     * and each further one {@code intervalMicros} after the previous one.
     */
    CompletableFuture<BulkStepResult> replayDeadLetters(
            IdempotencyToken token, DeadFilter filter, @Nullable PageCursor after, long dueMicros, long intervalMicros);

    /** Deletes the matching dead letters of one page. */
    CompletableFuture<BulkStepResult> purgeDeadLetters(
            IdempotencyToken token, DeadFilter filter, @Nullable PageCursor after);

    /** Returns the groups with the most waiting messages, or the blocked groups if {@code blockedOnly} is set. */
    CompletableFuture<List<GroupSummary>> listGroups(boolean blockedOnly, int limit);

    /**
     * Cancels a bounded number of a group's waiting and running messages. No claim takes from the group until the
     * last step, or for a few seconds if no step follows.
     *
     * @param afterCursor the previous result's {@code nextCursor}, or null at the start
     */
    CompletableFuture<BulkStepResult> cancelGroup(
            IdempotencyToken token, String group, @Nullable PageCursor afterCursor);

    /** Makes a waiting message due now, or adds an extra run to a series. */
    CompletableFuture<Outcome> runNow(IdempotencyToken token, String id);

    /** Pauses or resumes one series. The result is empty if the message is not a series. */
    CompletableFuture<Optional<Outcome>> setSeriesPaused(IdempotencyToken token, String id, boolean paused);

    /** Pauses or resumes claims. */
    CompletableFuture<Void> setPaused(IdempotencyToken token, boolean paused);

    /**
     * A snapshot of the partition and its consumers.
     *
     * @param timestamp the store's current time
     * @param doneTotal the number of attempts that succeeded
     * @param failedTotal the number of attempts that failed
     * @param deadLetterTotal the number of dead letters ever created
     * @param consumers the ids of the consumers with a recent heartbeat
     * @param workersBusy whether a consumer recently reported that all its workers were busy
     * @param commonError the most frequent error of a consumer with a high failure rate, or null if there is none
     * @param stuckHandlers the stuck handlers that consumers recently reported, which are those of the whole queue
     */
    record Activity(
            Instant timestamp,
            QueueCounts counts,
            long doneTotal,
            long failedTotal,
            long deadLetterTotal,
            @Nullable Instant nextDueAt,
            List<String> consumers,
            boolean workersBusy,
            boolean rateLimited,
            @Nullable String commonError,
            long blockedGroupCount,
            StuckHandlerReport stuckHandlers) {}

    /** The samples in ascending order of time. {@code timestamp} is the store's current time. */
    record SampleSeries(Instant timestamp, List<ActivitySample> samples) {}

    /** A message and its position in a list. */
    record PageEntry(PageCursor cursor, MessageSummary message) {}

    /** Entries in order. {@code nextCursor} is the last position scanned, or null at the end of the list. */
    record Page<T>(List<T> entries, @Nullable PageCursor nextCursor) {}

    /**
     * The result of one step of a bulk operation.
     *
     * @param processedCount the number of messages counted, replayed, purged, moved or cancelled
     * @param skippedCount the number of matching messages that were skipped and left in place
     * @param nextCursor the last position scanned, or null if the partition is complete
     * @param nextDueMicros in a replay, the due time of the next message in epoch microseconds
     */
    record BulkStepResult(
            long processedCount,
            long skippedCount,
            @Nullable PageCursor nextCursor,
            long nextDueMicros) {}
}
