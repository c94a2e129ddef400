package io.delayqueue.internal.store;

import java.time.Duration;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import lombok.With;
import org.jspecify.annotations.Nullable;

/**
 * The parameters of a claim for a batch handler. Such a claim takes only messages that form at most
 * {@link ClaimRequest#limit()} batches, so that each batch can start at once.
 *
 * @param size the maximum number of messages in a batch
 * @param maxWait how long a due message may wait in the store for its batch to fill
 * @param requiresEqualHeaders whether a batch has only messages with equal headers, {@link #TRACE_HEADERS} aside
 * @param permitsPerPeriod if positive, the store logs the permits that claims use, and allows at most this many within
 *     any {@code permitsPerPeriod} intervals of the rate limit. That keeps the limit when permits accumulate.
 */
@With
public record BatchClaimOptions(int size, Duration maxWait, boolean requiresEqualHeaders, int permitsPerPeriod) {
    /** The maximum total size of a batch with several messages. */
    public static final int MAX_BYTES = 4 << 20;

    /** How many due messages that fit none of its batches a claim may skip before any has joined an open batch. */
    public static final int INITIAL_SKIPS = 48;

    /** How many more it may skip for each message that joins an open batch. */
    public static final int SKIPS_PER_MESSAGE = 16;

    /** The resolution of the permit log, in entries for each period. */
    public static final int PERMIT_LOG_SLOTS = 50;

    /** The lower-case names of the headers that identify a trace or a span. Baggage is application context. */
    public static final Set<String> TRACE_HEADERS = Set.of(
            "traceparent",
            "tracestate",
            "b3",
            "x-b3-traceid",
            "x-b3-spanid",
            "x-b3-parentspanid",
            "x-b3-sampled",
            "x-b3-flags",
            "x-amzn-trace-id",
            "x-cloud-trace-context",
            "uber-trace-id",
            "ot-tracer-traceid",
            "ot-tracer-spanid",
            "ot-tracer-sampled");

    /**
     * Returns the minimum time between two claims that find a batch incomplete. Each new message prompts such a claim,
     * which reads all messages of that batch, so the interval grows with {@code size}: from 10 to 50 ms.
     */
    public Duration computeCheckInterval() {
        return maxWait.isZero() ? Duration.ZERO : Duration.ofMillis(Math.max(10, size / 20));
    }

    /**
     * Divides one batch among partitions that each have too few messages to fill it. Returns how many to claim from
     * each: all zeros unless the {@link SettleAndClaimResult#deferredCount()} values add up to {@code size}.
     */
    public int[] computePartSizes(int[] deferredCounts) {
        int[] partSizes = new int[deferredCounts.length];
        int missingCount = size;
        for (int i = 0; i < partSizes.length; i++) {
            partSizes[i] = Math.min(missingCount, deferredCounts[i]);
            missingCount -= partSizes[i];
        }
        return missingCount == 0 ? partSizes : new int[deferredCounts.length];
    }

    /** Returns a key that is equal for messages that may share a batch, or null if {@code message} must run alone. */
    public @Nullable Map<String, String> computeBatchKey(ClaimedMessage message) {
        if (message.attemptHistory().batchOfOne() || message.key().getKind() != DeliveryKind.MESSAGE) {
            return null;
        }
        if (!requiresEqualHeaders) {
            return Map.of();
        }
        Map<String, String> headers = new HashMap<>(message.body().headers());
        headers.keySet().removeIf(name -> TRACE_HEADERS.contains(name.toLowerCase(Locale.ROOT)));
        return headers;
    }
}
