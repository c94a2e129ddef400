package io.delayqueue.internal.store;

import lombok.With;

/**
 * The parameters of a claim that apply to message groups.
 *
 * @param concurrency the maximum number of running messages per group
 * @param strictOrder whether a message that waits for a retry or was postponed blocks its group
 * @param rateLimit the rate limit of each group
 * @param maxClaimsPerGroup if {@code concurrency} is 1, the maximum number of consecutive messages to claim from a
 *     group that has none running. The consumer handles them sequentially.
 * @param claimGroupsFirst whether this claim takes grouped messages before ungrouped ones
 */
@With
public record GroupClaimOptions(
        int concurrency,
        boolean strictOrder,
        RateLimitParams rateLimit,
        int maxClaimsPerGroup,
        boolean claimGroupsFirst) {

    /**
     * The most messages that a claim takes from a group with concurrency 1, unless the group's previous claim has just
     * succeeded. Returning them all costs Redis less than one postponement.
     */
    public static final int INITIAL_WINDOW = 10;

    /** After a group's claim has succeeded, its next claim may take this many times as many messages. */
    public static final int WINDOW_GROWTH_FACTOR = 8;

    /** Without strict order, how many groups one request unblocks that were blocked under strict order. */
    public static final int MAX_UNBLOCKED_PER_REQUEST = 100;

    /** Strict order, one message per group in each claim, and no rate limit. */
    public static final GroupClaimOptions ORDERED = new GroupClaimOptions(1, true, RateLimitParams.NONE, 1, false);
}
