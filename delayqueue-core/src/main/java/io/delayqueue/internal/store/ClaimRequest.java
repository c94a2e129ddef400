package io.delayqueue.internal.store;

import java.time.Duration;
import java.util.Objects;
import lombok.With;
import org.jspecify.annotations.Nullable;

/**
 * The parameters of a consumer's claim of due messages. Expired messages are claimed in addition: they count towards
 * neither {@code limit} nor a rate limit.
 *
 * @param limit the maximum number of messages, or of batches if there are {@code batchOptions}; 0 to {@link #MAX_LIMIT}
 * @param rateLimit this partition's share of the queue's rate limit
 * @param expireAfter the default expiry, for messages without their own
 * @param deadLetterCallbacks whether each message that is settled as DEAD also enqueues a
 *     {@link DeliveryKind#DEAD_LETTER_CALLBACK}
 * @param batchOptions null unless the handler takes batches. The messages of batches may exceed one lease, so such a
 *     claim can create several.
 */
@With
public record ClaimRequest(
        int limit,
        Duration leaseDuration,
        RateLimitParams rateLimit,
        @Nullable Duration expireAfter,
        boolean deadLetterCallbacks,
        GroupClaimOptions groupOptions,
        @Nullable BatchClaimOptions batchOptions) {

    /**
     * The maximum number of messages under one lease, since {@link ClaimedMessage#position()} is encoded in one byte.
     */
    public static final int MAX_LIMIT = 255;

    /** Returns a request with no rate limit, default expiry or dead-letter callbacks. */
    public static ClaimRequest of(int limit, Duration leaseDuration) {
        return new ClaimRequest(
                limit, leaseDuration, RateLimitParams.NONE, null, false, GroupClaimOptions.ORDERED, null);
    }

    /** Returns a request for one part of a batch, without waiting; see {@link BatchClaimOptions#computePartSizes}. */
    public ClaimRequest toBatchPart(int partSize) {
        return withLimit(1)
                .withBatchOptions(
                        Objects.requireNonNull(batchOptions).withSize(partSize).withMaxWait(Duration.ZERO));
    }
}
