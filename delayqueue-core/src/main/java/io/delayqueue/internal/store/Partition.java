package io.delayqueue.internal.store;

import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.QueueCounts;
import io.delayqueue.internal.support.BatchSplitter;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One partition of a queue: the messages whose ids have the same {@link #indexOf index}. Each call is one atomic step
 * on the store's clock. A call that repeats an {@link IdempotencyToken} returns the first result and has no further
 * effect.
 */
public interface Partition {

    /** The maximum number of commands, settlements or lease ids in one call. */
    int MAX_BATCH_SIZE = 256;

    /** A batch accepts no further item once it has reached this size. */
    int MAX_BATCH_BYTES = 1 << 20;

    /** The number of dead letters that a series keeps, unless its misfire policy is {@code ALL}. */
    int MAX_SERIES_DEAD_LETTERS = 100;

    /** The maximum number of old dead letters that one dead occurrence removes. */
    int MAX_TRIMMED_DEAD_LETTERS = 10;

    /** Splits items into batches within {@link #MAX_BATCH_SIZE} and {@link #MAX_BATCH_BYTES}. */
    BatchSplitter BATCH_SPLITTER = new BatchSplitter(MAX_BATCH_SIZE, MAX_BATCH_BYTES);

    /**
     * Returns the index of the partition that {@code id} belongs to. A qualified id (see {@link MessageKey}) belongs to
     * that of the id that it qualifies. This function is part of the stored format.
     */
    static int indexOf(String id, int partitionCount) {
        if (partitionCount > 1 && id.indexOf('#') > 0) {
            MessageKey key = MessageKey.fromQualifiedId(id);
            if (!key.isPrimary()) {
                return indexOf(key.id(), partitionCount);
            }
        }
        // The multiplication spreads ids that differ only in their last characters.
        long hash = (id.hashCode() * 0x9E3779B97F4A7C15L) >>> 32;
        return (int) ((hash * partitionCount) >>> 32);
    }

    /**
     * Applies commands in order, and returns an outcome for each: null if the store is out of memory and rejected a new
     * message. The store may apply only a prefix of {@code commands}, and the caller must then send the rest. That prefix
     * can be empty only if {@code token} {@linkplain IdempotencyToken#isPipelined is pipelined}. A command with a
     * transaction is only held (stored as a prepared, uncommitted write). It returns DEFERRED.
     */
    CompletableFuture<List<@Nullable Outcome>> write(IdempotencyToken token, List<WriteCommand> commands);

    /**
     * Records the results of claimed messages, in the order of {@link Settlement#groupIndexesByLease}. Then claims due
     * messages in order of due time and id, under the lease {@link IdempotencyToken#toLeaseId()}.
     */
    CompletableFuture<SettleAndClaimResult> settleAndClaim(
            IdempotencyToken token, List<Settlement> settlements, ClaimRequest request);

    /**
     * Like {@link #settleAndClaim} without settlements, but cheaper if another consumer has claimed the due messages. If
     * no ungrouped message is due at {@code estimatedNowMicros}, the store may return that time and the wait from then
     * until the first one, without recording {@code token}. A retry must therefore use {@link #settleAndClaim}.
     */
    default CompletableFuture<SettleAndClaimResult> claimIfDue(
            IdempotencyToken token, ClaimRequest request, long estimatedNowMicros) {
        return settleAndClaim(token, List.of(), request);
    }

    /**
     * Extends leases to {@code leaseDuration} from now, which is at most the duration that they were claimed with.
     * Returns the ids of the leases that no longer exist.
     */
    CompletableFuture<List<String>> renewLeases(List<String> leaseIds, Duration leaseDuration);

    /**
     * Records a consumer's heartbeat, and runs one bounded step of recovery: requeues the messages of expired leases,
     * enqueues the uncommitted messages of timed-out transactions as in doubt (outcome unknown), and removes dead
     * letters older than {@code deadRetention}.
     */
    CompletableFuture<RecoveryResult> recoverExpired(String consumerId, @Nullable Duration deadRetention);

    /**
     * Like {@link #recoverExpired(String, Duration)}, for a consumer that stops polling if the result has an
     * {@link IdleState}. It then counts as live while its instance is, until {@link #removeIdleConsumer}.
     *
     * @param maxOutage the time since the consumer last knew that the store was reachable, without a heartbeat
     * @param idleInterval the longest time until the next call if the partition is idle. The first claim with a shorter
     *     lease then causes a wake-up.
     */
    default CompletableFuture<RecoveryResult> recoverExpired(
            String consumerId, @Nullable Duration deadRetention, Duration maxOutage, Duration idleInterval) {
        return recoverExpired(consumerId, deadRetention);
    }

    /** Records that a consumer has stopped, although its instance may continue. */
    default CompletableFuture<Void> removeIdleConsumer(String consumerId) {
        return CompletableFuture.completedFuture(null);
    }

    /** Stores a consumer's report and a sample of the partition's activity, for the admin API. */
    CompletableFuture<Void> saveConsumerReport(ConsumerReport report);

    /**
     * Removes stale metadata that no other operation cleans up, such as entries left by a step of the store's clock.
     */
    CompletableFuture<Void> removeStaleMetadata();

    /**
     * Sets the size and age limits of the history of finished messages, for all clients, and removes the entries beyond
     * them in short steps. A {@code maxBytes} of 0 disables history.
     */
    CompletableFuture<Void> setHistoryLimits(long maxBytes, Duration retention);

    /** Returns the waiting message with this id, or else the running one. */
    CompletableFuture<Optional<MessageSummary>> findMessage(String id);

    /** Counts the messages in each state. */
    CompletableFuture<QueueCounts> countMessages();

    /**
     * Calls {@code listener} when a message may be due sooner than the last {@link SettleAndClaimResult#waitMicros()}
     * indicated. Calls may be spurious, and may be lost unless {@link Subscription#isReliable}.
     */
    Subscription subscribeToWakeups(WakeupListener listener);

    /** The handle that cancels a {@link #subscribeToWakeups} subscription. */
    @FunctionalInterface
    interface Subscription extends AutoCloseable {

        /**
         * Returns whether wake-ups are known to arrive. If one may have been lost, or the store's clock has stepped,
         * {@link WakeupListener#onWakeup} is called within a second.
         */
        default boolean isReliable() {
            return false;
        }

        @Override
        void close();
    }
}
