package io.delayqueue;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Inspects and repairs every queue in Redis, whether or not this application has a handler for it. Implementations are
 * thread-safe, and split their work into short Redis scripts regardless of the backlog's size.
 *
 * <p>Invalid input throws {@link IllegalArgumentException}. An unknown queue code throws {@link UnknownQueueException}
 * and does not create the queue. A read times out after 2 seconds. A write is retried for up to 10 seconds, and takes
 * effect at most once. Both then throw {@link DelayQueueException}. No method participates in a Spring transaction.
 */
public interface DelayQueueAdmin {

    /**
     * Returns the state of all queues: first those with an {@link Overview.Trouble}, then the rest in order of code. If
     * some Redis shards are unavailable, the result is partial and reports the errors. Throws only if no shard replies.
     */
    Overview overview();

    /** Returns the {@link #overview()} of one queue. Its list of queues is empty if the queue does not exist. */
    Overview overview(String queueCode);

    /** Returns the samples of {@link #lastHour(String)}, summed over all queues that can be read. */
    List<ActivitySample> lastHour();

    /** Returns one sample for each 30 seconds of the last hour, starting with the first period that had activity. */
    List<ActivitySample> lastHour(String queueCode);

    /** Returns the results of {@link #find(String, String)} and {@link #history} for {@code id} in all queues. */
    SearchResult find(String id);

    /**
     * Returns the waiting, running and held messages with this id, including up to 20 replayed occurrences, followed by
     * its 20 newest dead letters. A qualified {@link MessageSummary#id()} finds only its own message.
     */
    List<MessageSummary> find(String queueCode, String id);

    /**
     * Returns the finished messages with this id, within the queue's {@code history-size} and
     * {@code history-retention}. For a series, that is its run log: each occurrence, replay and extra run with its result,
     * duration and error.
     */
    MessageHistory history(String queueCode, String id);

    /**
     * Returns the message with this {@link MessageSummary#ref()}, including its headers and payload, or empty if it no
     * longer exists.
     */
    Optional<MessageDetails> read(String queueCode, String id, String ref);

    /**
     * Returns a page of waiting messages in order of due time.
     *
     * @param cursor null for the first page, else the previous page's {@link MessagePage#next()}
     * @param limit the maximum page size, 1 to 100
     */
    default MessagePage waiting(String queueCode, @Nullable String cursor, int limit) {
        return waiting(queueCode, "", cursor, limit);
    }

    /**
     * Returns a page of waiting messages whose id starts with {@code idPrefix}. A page that is not the last may be
     * short or empty.
     */
    MessagePage waiting(String queueCode, String idPrefix, @Nullable String cursor, int limit);

    /** Returns a page of running messages. A message whose lease is renewed between two calls can be on both pages. */
    MessagePage running(String queueCode, @Nullable String cursor, int limit);

    /**
     * Returns a page of waiting recurring messages, in order of their next occurrence. If the queue has many other
     * messages, a page that is not the last may be short or empty. The first page begins with the recurring messages
     * among the first {@code limit} running messages, so its size can exceed {@code limit}.
     */
    MessagePage schedules(String queueCode, @Nullable String cursor, int limit);

    /**
     * Returns a page of the recurring messages of all queues, whether waiting, running or paused, in order of queue code
     * and id. A series that exists from the first page to the last is listed exactly once. Each entry has a
     * {@link MessageSummary#schedule()}, and a running one has no {@link MessageSummary#dueAt()}.
     *
     * <p>The cost does not depend on the number of other messages, except while a queue of version 0.2.0 is indexed. Any
     * page may be short or empty; the list ends when {@link MessagePage#next()} is null. A page that needs an
     * unavailable Redis shard throws instead of omitting its series, and can be requested again with the same cursor.
     *
     * @param cursor null for the first page, else the previous page's {@link MessagePage#next()}
     * @param limit the maximum page size, 1 to 100
     */
    MessagePage listSchedules(@Nullable String cursor, int limit);

    /**
     * Returns a page of dead letters, newest first. If the filter has an {@code errorText} or a {@code cause}, a page
     * that is not the last may be short or empty.
     */
    MessagePage dead(String queueCode, DeadFilter filter, @Nullable String cursor, int limit);

    /** Returns the {@link #forecast(String, Duration, int)} summed over all queues. */
    Forecast forecast(Duration interval, int intervalCount);

    /**
     * Counts the waiting messages that become due in each of {@code intervalCount} equal intervals from now.
     *
     * @param interval 1 second to 366 days
     * @param intervalCount 1 to 200
     */
    Forecast forecast(String queueCode, Duration interval, int intervalCount);

    /** Returns the {@link #forecast(String, List)} summed over all queues. */
    Forecast forecast(List<Instant> intervalEnds);

    /**
     * Counts the waiting messages that become due in each of the given intervals, such as calendar days. The first
     * interval starts now.
     *
     * @param intervalEnds the exclusive end of each interval: 1 to 200 instants in ascending order
     */
    Forecast forecast(String queueCode, List<Instant> intervalEnds);

    /**
     * Makes a waiting message due now. A retry keeps its attempt count and its {@link Delivery#scheduledFor()}. A pause
     * of the queue and a rate limit still apply.
     *
     * <p>A series gets one extra run instead, whether it is waiting, running or paused, and every regular run still takes
     * place. The extra run has the series' payload, headers and group, and is scheduled for now. It never overlaps another
     * run of the series, never expires, and does not count for {@link Repeat#times}. It has its own retries and dead letter.
     * If an unpaused series is waiting for a retry, or has been postponed, that attempt becomes due and no run is added.
     *
     * @return CREATED for an extra run; RESCHEDULED; NOT_FOUND, also for a series whose transaction has not committed; or
     *     RUNNING, in which case no delivery is added, but a message that is waiting to replace the running one becomes due
     */
    Outcome runNow(String queueCode, String id);

    /**
     * Pauses one series. An attempt that has been claimed continues; no further occurrence or retry of one is claimed.
     * Extra runs and replays still run. The series counts as waiting, but is never overdue, and its group continues
     * without it. It stays paused through a {@code schedule} with any rule, a {@code reschedule} and a move.
     *
     * @return RESCHEDULED if it was waiting; RUNNING; KEPT if it was already paused; or NOT_FOUND
     * @throws IllegalArgumentException if the message is not a series
     */
    Outcome pauseSchedule(String queueCode, String id);

    /**
     * Resumes a paused series. Its {@linkplain Repeat.Missed misfire policy} applies to the runs that it has missed.
     *
     * @return RESCHEDULED if it is waiting; RUNNING; KEPT if it was not paused; or NOT_FOUND
     * @throws IllegalArgumentException if the message is not a series
     */
    Outcome resumeSchedule(String queueCode, String id);

    /**
     * Cancels a message, with the outcomes of {@link DelayQueueService#cancel}. The id of a series also cancels its
     * replayed occurrences and extra runs. The {@link MessageSummary#id()} of one of those cancels only that.
     */
    Outcome cancel(String queueCode, String id);

    /**
     * Returns the groups with the most waiting messages, largest first. If there are more than 200 groups, the result
     * is based on a sample, which includes every group that has more than 1/300 of the grouped messages.
     *
     * @param limit 1 to 100
     */
    List<GroupSummary> largestGroups(String queueCode, int limit);

    /** Returns up to {@code limit} (1 to 100) groups that are blocked by a failed message, each with that message. */
    List<GroupSummary> blockedGroups(String queueCode, int limit);

    /** Cancels every waiting or running message of a group, as {@link #cancel} does. Dead letters are not affected. */
    default SweepProgress cancelGroup(String queueCode, String group) {
        return runToCompletion(cursor -> cancelGroupStep(queueCode, group, cursor));
    }

    /** Runs one short step of {@link #cancelGroup}. See {@link #replayStep} for {@code cursor}. */
    SweepProgress cancelGroupStep(String queueCode, String group, @Nullable String cursor);

    /**
     * Stops all instances from claiming the queue's messages until {@link #resume}. Messages that are already claimed
     * are still handled, and scheduling still works.
     */
    void pause(String queueCode);

    /** Resumes a queue that was paused by {@link #pause}. */
    void resume(String queueCode);

    /**
     * Groups the matching dead letters by cause, and returns up to 100 causes, most frequent first. The cost is linear
     * in the number of dead letters.
     */
    List<DeadCause> deadCauses(String queueCode, DeadFilter filter);

    /**
     * Counts the matching dead letters, for {@link #replay} or {@link #purge}. The selection excludes messages that are
     * dead-lettered later.
     */
    DeadSelection selectDead(String queueCode, DeadFilter filter);

    /**
     * Schedules the selected dead letters again, oldest first, and resets their attempt counts. A dead letter whose id
     * is in use by a waiting, running or held message is retained and counted in {@link SweepProgress#kept()}. After a
     * failure, call this again with the same selection to continue.
     *
     * <p>A grouped message returns to its position in its group. Under strict order, later messages of the group wait
     * for it, also while {@code spread} delays it.
     *
     * @param spread the period over which the due times are evenly distributed; zero to 366 days
     */
    default SweepProgress replay(DeadSelection selection, Duration spread) {
        return runToCompletion(cursor -> replayStep(selection, spread, cursor));
    }

    /** Deletes the selected dead letters permanently. */
    default SweepProgress purge(DeadSelection selection) {
        return runToCompletion(cursor -> purgeStep(selection, cursor));
    }

    /**
     * Runs one short step of {@link #replay}, so that the caller can show progress or stop between steps.
     *
     * @param cursor null for the first step, else the previous step's {@link SweepProgress#next()}, which is valid on
     *     any instance
     */
    SweepProgress replayStep(DeadSelection selection, Duration spread, @Nullable String cursor);

    /** Runs one short step of {@link #purge}. See {@link #replayStep} for {@code cursor}. */
    SweepProgress purgeStep(DeadSelection selection, @Nullable String cursor);

    /**
     * Moves the waiting messages of a queue without a consumer, such as one created by a mistyped code, to an existing
     * queue. Each message keeps its id, content, options, due time, attempts, last error and position in its group.
     *
     * <p>A message stays, and is counted in {@link SweepProgress#kept()}, if its id is in use by a different message in
     * {@code toQueue}, if it changes during the move, or if an earlier message of its group stays or is running.
     *
     * <p>A failure loses no message; call this again to complete the move. Up to 100 messages that were in transit
     * arrive after a minute, in doubt. If such a message is also still in {@code fromQueue}, it can be delivered twice.
     */
    default SweepProgress move(String fromQueue, String toQueue) {
        return runToCompletion(cursor -> moveStep(fromQueue, toQueue, cursor));
    }

    /** Runs one short step of {@link #move}. See {@link #replayStep} for {@code cursor}. */
    SweepProgress moveStep(String fromQueue, String toQueue, @Nullable String cursor);

    /**
     * Removes an empty queue, with its totals and history. The next message for {@code queueCode} creates it again.
     *
     * @return false if the queue was not removed because it has a message in any state, is paused, has several
     *     partitions, or had a write or a consumer in the last 15 seconds
     */
    boolean remove(String queueCode);

    private static SweepProgress runToCompletion(Function<@Nullable String, SweepProgress> step) {
        SweepProgress progress = step.apply(null);
        while (progress.next() != null) {
            progress = step.apply(progress.next());
        }
        return progress;
    }
}
