package io.delayqueue.internal.consumer.execution;

import io.delayqueue.QueueSettings;
import java.util.ArrayList;
import java.util.List;

/**
 * Splits claimed attempts into sequences, each of which one worker runs in order. With {@code group-concurrency} 1, the
 * messages of one group form one sequence. Every other message is a sequence of length 1.
 */
public final class GroupSequencer {

    private GroupSequencer() {}

    public static List<List<DeliveryAttempt>> splitIntoSequences(
            List<DeliveryAttempt> claimedAttempts, QueueSettings settings) {
        List<List<DeliveryAttempt>> sequences = new ArrayList<>(claimedAttempts.size());
        String previousGroup = null;
        for (DeliveryAttempt attempt : claimedAttempts) {
            String group = settings.groupConcurrency() == 1 ? attempt.getClaim().group() : null;
            if (group == null) {
                sequences.add(List.of(attempt));
            } else {
                // The store returns the messages of a group consecutively.
                if (!group.equals(previousGroup)) {
                    sequences.add(new ArrayList<>());
                }
                sequences.get(sequences.size() - 1).add(attempt);
            }
            previousGroup = group;
        }
        return sequences;
    }

    /**
     * Returns the attempts of a sequence that may run, and ends the others.
     *
     * <p>A poison candidate must run alone, so the sequence is cut before it, or after it if it is the first. A
     * sequence is also cut after a recurring message, whose next occurrence may be due before the remaining messages.
     * Attempts after the cut are requeued.
     */
    public static List<DeliveryAttempt> admitSequence(
            List<DeliveryAttempt> sequence, DispositionPolicy dispositionPolicy, long nowNanos) {
        if (sequence.size() == 1) {
            return dispositionPolicy.admitAttempt(sequence.get(0), nowNanos) ? sequence : List.of();
        }
        List<DeliveryAttempt> admittedAttempts = new ArrayList<>(sequence.size());
        boolean requeueRemaining = false;
        for (DeliveryAttempt attempt : sequence) {
            requeueRemaining |= PoisonMessageDetector.isPoisonCandidate(attempt) && !admittedAttempts.isEmpty();
            if (requeueRemaining) {
                attempt.requeue();
            } else if (dispositionPolicy.admitAttempt(attempt, nowNanos)) {
                admittedAttempts.add(attempt);
                requeueRemaining = PoisonMessageDetector.isPoisonCandidate(attempt) || attempt.getRecurrence() != null;
            } else {
                requeueRemaining = dispositionPolicy.blocksGroup(attempt) || attempt.getRecurrence() != null;
            }
        }
        return admittedAttempts;
    }
}
