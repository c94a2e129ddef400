package io.delayqueue.internal.transaction;

import io.delayqueue.DelayQueueException;
import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.Outcome;
import io.delayqueue.ScheduleResult;
import io.delayqueue.internal.producer.AbstractDelayQueueService;
import io.delayqueue.internal.producer.Producer;
import io.delayqueue.internal.producer.QueueWriter;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.store.WriteCommand.Kind;
import io.delayqueue.internal.support.AsyncTransaction;
import io.delayqueue.internal.support.EventLoopGuard;
import io.delayqueue.internal.support.PendingCommits;
import io.delayqueue.internal.transaction.TransactionBuffer.NetChange;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Function;
import lombok.extern.slf4j.Slf4j;

/**
 * One transaction, applied to the store by two-phase commit: {@link #hold} is the prepare, {@link #release} the commit
 * and {@link #discard} the rollback. Changes that stay held for their timeout without a heartbeat are in doubt,
 * and a consumer then resolves them.
 *
 * <p>Not thread-safe. A step continues on a network thread while its caller waits.
 */
@Slf4j
final class DefaultDelayQueueTransaction extends AbstractDelayQueueService
        implements DelayQueueTransaction, AsyncTransaction {

    private static final CompletableFuture<?> COMPLETED_FUTURE = CompletableFuture.completedFuture(null);

    private enum Phase {
        /** Writes are only buffered in memory. */
        BUFFERING,
        /** {@link #hold} has been called, so each further write is held in the store at once. */
        HELD,
        /** Like {@code HELD}, but the store did not confirm the last hold. A successful hold returns to {@code HELD}. */
        HOLD_FAILED,
        /** Released or discarded. The coordinator may still be sending that decision to the store. */
        COMPLETED
    }

    private final TransactionBuffer buffer = new TransactionBuffer();
    private final TransactionHolds holds;

    private volatile Phase phase = Phase.BUFFERING;
    private Runnable unknownOutcomeHandler = () -> {};

    DefaultDelayQueueTransaction(Producer producer, TransactionHolds holds) {
        super(producer);
        this.holds = holds;
    }

    String getId() {
        return holds.getTransactionId();
    }

    /** Attaches a transaction log. {@link #leaveInDoubt} then runs {@code handler}, which must not block. */
    void setLog(String logName, Runnable handler) {
        holds.setLogName(logName);
        unknownOutcomeHandler = handler;
    }

    @Override
    protected Outcome apply(QueueWriter writer, WriteCommand command) {
        addCommands(writer, List.of(command));
        return Outcome.DEFERRED;
    }

    @Override
    protected <R> CompletableFuture<R> applyAsync(
            QueueWriter writer, WriteCommand command, Function<Outcome, R> resultMapper) {
        return CompletableFuture.completedFuture(resultMapper.apply(apply(writer, command)));
    }

    @Override
    protected List<ScheduleResult> applyAll(QueueWriter writer, List<WriteCommand> commands) {
        List<WriteCommand> serializedCommands = new ArrayList<>(commands);
        addCommands(writer, serializedCommands);
        return serializedCommands.stream()
                .map(command -> new ScheduleResult(command.id(), Outcome.DEFERRED))
                .toList();
    }

    @Override
    protected void requireCapacity(int commandCount, long sizeBytes) {
        buffer.requireCapacity(commandCount, sizeBytes);
    }

    private void addCommands(QueueWriter writer, List<WriteCommand> commands) {
        requireNotCompleted();
        int savepoint = buffer.createSavepoint();
        buffer.add(writer, commands);
        if (phase != Phase.BUFFERING) {
            try {
                hold();
            } catch (DelayQueueException e) {
                // The caller may catch the exception and commit, which must not apply the failed commands.
                buffer.rollbackTo(savepoint);
                throw e;
            }
        }
    }

    @Override
    public int savepoint() {
        return buffer.createSavepoint();
    }

    @Override
    public void rollbackTo(int savepoint) {
        buffer.rollbackTo(savepoint);
        if (phase == Phase.HELD || phase == Phase.HOLD_FAILED) {
            try {
                hold();
            } catch (DelayQueueException e) {
                // Throwing would prevent the database from rolling back to its savepoint.
                log.warn(
                        "Redis did not confirm the rollback to savepoint {}; the next hold or release retries it: {}",
                        savepoint,
                        e.getMessage());
            }
        }
    }

    @Override
    public void hold() {
        requireNotCompleted();
        try {
            startHold(getDirtyChangesForBlockingCall()).join();
        } catch (CompletionException e) {
            throw StoreException.of(e).toDelayQueueException();
        }
    }

    @Override
    public CompletableFuture<?> holdAsync() {
        requireNotCompleted();
        return startHold(buffer.getDirtyChanges()).exceptionally(error -> {
            throw StoreException.of(error).toDelayQueueException();
        });
    }

    private List<NetChange> getDirtyChangesForBlockingCall() {
        List<NetChange> dirtyChanges = buffer.getDirtyChanges();
        if (!dirtyChanges.isEmpty()) {
            EventLoopGuard.requireBlockingAllowed();
        }
        return dirtyChanges;
    }

    private CompletableFuture<?> startHold(List<NetChange> dirtyChanges) {
        // A commit repeats the hold at several points, which nearly always have no new changes.
        if (dirtyChanges.isEmpty()) {
            endHold(Phase.HELD);
            return COMPLETED_FUTURE;
        }
        if (phase == Phase.BUFFERING) {
            phase = Phase.HELD;
        }
        return holds.holdChanges(dirtyChanges).whenComplete((result, error) -> {
            endHold(error == null ? Phase.HELD : Phase.HOLD_FAILED);
            if (error == null) {
                buffer.clearDirty();
            }
        });
    }

    /** COMPLETED is terminal, and a JTA timeout can discard the transaction from another thread during a hold. */
    private void endHold(Phase nextPhase) {
        if (phase != Phase.COMPLETED) {
            phase = nextPhase;
        }
    }

    @Override
    public void keepHeld() {
        if (phase != Phase.COMPLETED) {
            holds.keepHeld();
        }
    }

    @Override
    public void leaveInDoubt() {
        if (phase != Phase.COMPLETED) {
            holds.leaveInDoubt();
            unknownOutcomeHandler.run();
        }
    }

    @Override
    public void release() {
        if (phase == Phase.COMPLETED) {
            return;
        }
        List<NetChange> dirtyChanges = getDirtyChangesForBlockingCall();
        phase = Phase.COMPLETED;
        // The release is submitted on this thread, which orders it before the thread's later writes.
        holds.holdRemainingChanges(dirtyChanges).join();
        PendingCommits.add(holds.sendCompletion(Kind.RELEASE, false));
    }

    @Override
    public CompletableFuture<?> releaseAsync() {
        if (phase == Phase.COMPLETED) {
            return COMPLETED_FUTURE;
        }
        phase = Phase.COMPLETED;
        return holds.holdRemainingChanges(buffer.getDirtyChanges())
                .thenRun(() -> PendingCommits.addShared(holds.sendCompletion(Kind.RELEASE, false)));
    }

    @Override
    public void discard() {
        awaitUnlessOnEventLoop(discardAsync());
    }

    @Override
    public CompletableFuture<?> discardAsync() {
        if (phase == Phase.COMPLETED) {
            return COMPLETED_FUTURE;
        }
        // After a failed hold the caller may already have waited for a whole timeout.
        boolean awaited = phase != Phase.HOLD_FAILED;
        phase = Phase.COMPLETED;
        CompletableFuture<?> firstAttempt = holds.sendCompletion(Kind.DISCARD, awaited);
        return awaited ? firstAttempt : COMPLETED_FUTURE;
    }

    /** The database transaction has ended, so an event loop's call continues in the background instead of throwing. */
    private static void awaitUnlessOnEventLoop(CompletableFuture<?> completion) {
        if (EventLoopGuard.isBlockingAllowed()) {
            completion.join();
        }
    }

    private void requireNotCompleted() {
        if (phase == Phase.COMPLETED) {
            throw new IllegalStateException("The transaction has already been released or discarded");
        }
    }
}
