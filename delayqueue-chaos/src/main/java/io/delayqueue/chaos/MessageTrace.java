package io.delayqueue.chaos;

import io.delayqueue.Outcome;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The writes and handler attempts of one message, collected from the event logs of all nodes. */
final class MessageTrace {

    final long messageId;
    final List<Write> writes = new ArrayList<>(2);
    final List<Attempt> attempts = new ArrayList<>(1);
    boolean inDoubt;
    private boolean isNextAttemptInDoubt;

    @Nullable
    EventLogEntry expiryEntry;

    /** A schedule or cancel. If it has no outcome and is not rejected, it may or may not have taken effect. */
    static final class Write {
        final boolean isCancel;
        final long requestedAtMicros;
        final long earliestStartMicros;

        @Nullable
        Outcome outcome;

        boolean rejected;
        long heldAtMicros;
        long acknowledgedAtMicros;

        Write(EventLogEntry requestEntry) {
            isCancel = requestEntry.kind() == EventLogEntry.Kind.CANCEL_REQUESTED;
            requestedAtMicros = requestEntry.timeMicros();
            earliestStartMicros = requestEntry.dueMicros();
        }

        @Override
        public String toString() {
            return (isCancel ? "cancel" : "schedule for " + earliestStartMicros) + " at " + requestedAtMicros + " "
                    + (rejected
                            ? "rejected"
                            : outcome == null ? "unacknowledged" : outcome + " at " + acknowledgedAtMicros);
        }
    }

    static final class Attempt {
        final int nodeId;
        final EventLogEntry startEntry;
        final boolean inDoubt;

        @Nullable
        EventLogEntry endEntry;

        Attempt(int nodeId, EventLogEntry startEntry, boolean inDoubt) {
            this.nodeId = nodeId;
            this.startEntry = startEntry;
            this.inDoubt = inDoubt;
        }

        long getEndMicros() {
            return endEntry == null ? Long.MAX_VALUE : endEntry.timeMicros();
        }

        boolean hasEndedWith(EventLogEntry.Kind endKind) {
            return endEntry != null && endEntry.kind() == endKind;
        }

        @Override
        public String toString() {
            return "node %d, revision %d, attempt %d, due %d, started %d%s, %s"
                    .formatted(
                            nodeId,
                            startEntry.revision(),
                            startEntry.attemptOrOutcome(),
                            startEntry.dueMicros(),
                            startEntry.timeMicros(),
                            inDoubt ? " in doubt" : "",
                            endEntry == null ? "unfinished" : endEntry.kind() + " " + endEntry.timeMicros());
        }
    }

    MessageTrace(long messageId) {
        this.messageId = messageId;
    }

    void addEntry(int nodeId, EventLogEntry entry) {
        switch (entry.kind()) {
            case SCHEDULE_REQUESTED, CANCEL_REQUESTED -> writes.add(new Write(entry));
            case ACKNOWLEDGED -> {
                writes.get(entry.revision()).outcome = entry.getOutcome();
                writes.get(entry.revision()).acknowledgedAtMicros = entry.timeMicros();
            }
            case REJECTED -> writes.get(entry.revision()).rejected = true;
            case HELD -> writes.get(entry.revision()).heldAtMicros = entry.timeMicros();
            case IN_DOUBT -> {
                inDoubt = true;
                isNextAttemptInDoubt = true;
            }
            case EXPIRED -> expiryEntry = entry;
            case ATTEMPT_STARTED -> {
                attempts.add(new Attempt(nodeId, entry, isNextAttemptInDoubt));
                isNextAttemptInDoubt = false;
            }
            case ATTEMPT_SUCCEEDED, ATTEMPT_FAILED ->
                attempts.stream()
                        .filter(attempt -> attempt.nodeId == nodeId && attempt.endEntry == null)
                        .filter(attempt -> attempt.startEntry.revision() == entry.revision()
                                && attempt.startEntry.attemptOrOutcome() == entry.attemptOrOutcome())
                        .findFirst()
                        .orElseThrow()
                        .endEntry = entry;
        }
    }

    boolean isAccepted() {
        return !writes.isEmpty() && writes.get(0).outcome != null;
    }

    boolean hasSucceeded(int revision) {
        return attempts.stream()
                .anyMatch(attempt -> attempt.startEntry.revision() == revision
                        && attempt.hasEndedWith(EventLogEntry.Kind.ATTEMPT_SUCCEEDED));
    }

    @Override
    public String toString() {
        return "message " + messageId + (inDoubt ? ", in doubt: " : ": ") + writes + " " + attempts
                + (expiryEntry == null ? "" : " expired at " + expiryEntry.timeMicros());
    }
}
