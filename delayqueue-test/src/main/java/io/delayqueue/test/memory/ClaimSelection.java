package io.delayqueue.test.memory;

import io.delayqueue.internal.store.ClaimRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The messages selected so far for one claim, with the remaining worker capacity and rate limit permits. */
final class ClaimSelection {

    final List<MessageRecord> messages = new ArrayList<>();
    final PermitReceipt receipt = new PermitReceipt();
    int remainingCapacity;
    long remainingPermits;
    int usedPermits;
    int rejectedCount;

    /** Null unless the claim is for a batch handler. */
    private final @Nullable BatchPlan batchPlan;

    ClaimSelection(int remainingCapacity, long remainingPermits, @Nullable BatchPlan batchPlan) {
        this.batchPlan = batchPlan;
        this.remainingCapacity = remainingCapacity;
        this.remainingPermits = remainingPermits;
    }

    /** Returns {@code claimWindow}, reduced to what a claim for batches may take from one ordered group. */
    int limitClaimWindow(int claimWindow) {
        return batchPlan == null ? claimWindow : Math.min(claimWindow, batchPlan.groupOptions.maxClaimsPerGroup());
    }

    boolean hasCapacity() {
        return remainingCapacity > 0
                && messages.size() < ClaimRequest.MAX_LIMIT
                && (batchPlan == null || !batchPlan.isComplete());
    }

    /**
     * Adds the leading due messages of {@code candidates}, within both this selection's limits and {@code maxCapacity}
     * and {@code maxPermits}. Returns the added messages as a separate selection. An expired message requires neither
     * capacity nor a permit, and a dead-letter callback requires no permit.
     */
    ClaimSelection selectDueMessages(
            Iterable<MessageRecord> candidates,
            int maxCapacity,
            long maxPermits,
            @Nullable Duration defaultExpiry,
            long nowMillis) {
        ClaimSelection partialSelection = new ClaimSelection(
                Math.min(remainingCapacity, maxCapacity), Math.min(remainingPermits, maxPermits), null);
        int initialCapacity = partialSelection.remainingCapacity;
        for (MessageRecord message : candidates) {
            boolean expired = isExpired(message, defaultExpiry, nowMillis);
            int requiredPermits = expired ? 0 : message.key().getKind().getRequiredPermits();
            if (message.dueMillis() > nowMillis
                    || messages.size() == ClaimRequest.MAX_LIMIT
                    || (!expired && partialSelection.remainingCapacity == 0)
                    || (requiredPermits > 0 && partialSelection.remainingPermits < 1)) {
                break;
            }
            if (batchPlan != null
                    && !expired
                    && !batchPlan.addMessage(message, partialSelection.remainingCapacity < initialCapacity)) {
                // A message is skipped only if it has no group, whose later messages would overtake it.
                if (message.getGroup() != null || batchPlan.isComplete()) {
                    break;
                }
                continue;
            }
            if (requiredPermits > 0) {
                receipt.chargedKeys.add(message.key());
            }
            for (ClaimSelection selection : List.of(this, partialSelection)) {
                selection.messages.add(message);
                selection.remainingCapacity -= expired ? 0 : 1;
                selection.remainingPermits -= requiredPermits;
                selection.usedPermits += requiredPermits;
            }
            if (batchPlan != null
                    && !expired
                    && (batchPlan.isComplete()
                            || partialSelection.remainingCapacity == 0
                            || (requiredPermits > 0 && partialSelection.remainingPermits == 0))) {
                break;
            }
            // The Lua script reads beyond the requested count only if some selected messages used no permit.
            if (partialSelection.usedPermits == partialSelection.messages.size()
                    && (partialSelection.remainingCapacity == 0 || partialSelection.remainingPermits == 0)) {
                break;
            }
        }
        return partialSelection;
    }

    /**
     * Removes from both selections the messages of {@code partialSelection} that {@code tryClaim} rejects, and returns
     * their capacity and permits. Within a group, it also removes all that follow the first of them.
     */
    void retainClaimed(
            ClaimSelection partialSelection,
            Predicate<MessageRecord> tryClaim,
            @Nullable Duration defaultExpiry,
            long nowMillis) {
        boolean anyRejected = false;
        for (MessageRecord message : List.copyOf(partialSelection.messages)) {
            if ((anyRejected && message.getGroup() != null) || !tryClaim.test(message)) {
                anyRejected = true;
                receipt.chargedKeys.remove(message.key());
                boolean expired = isExpired(message, defaultExpiry, nowMillis);
                int requiredPermits = expired ? 0 : message.key().getKind().getRequiredPermits();
                for (ClaimSelection selection : List.of(this, partialSelection)) {
                    selection.messages.removeIf(selected -> selected.key().equals(message.key()));
                    selection.remainingCapacity += expired ? 0 : 1;
                    selection.remainingPermits += requiredPermits;
                    selection.usedPermits -= requiredPermits;
                    selection.rejectedCount++;
                }
            }
        }
    }

    private static boolean isExpired(MessageRecord message, @Nullable Duration defaultExpiry, long nowMillis) {
        return message.body().options().series() == null
                && message.toClaimedMessage("", 0).isExpired(defaultExpiry, nowMillis);
    }
}
