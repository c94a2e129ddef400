package io.delayqueue.chaos;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * Runs a producer's Spring transactions. Each schedules one message, and inserts a row of {@link TestDatabase} for each
 * of its queue calls. 5% roll back before the hold, and 5% after it. Starts paused.
 */
@RequiredArgsConstructor
final class DatabaseWorkload {

    static final int GROUP_COUNT = 4;

    private static final int THREAD_COUNT = 4;
    /** Less than the in-doubt timeout, so that a message becomes due while a killed producer holds its cancel. */
    private static final int FOLLOW_UP_TARGET_DELAY_MILLIS = 1000;

    private final DelayQueueService delayQueue;
    private final PlatformTransactionManager transactionManager;
    private final JdbcTemplate jdbc;
    private final EventLogWriter eventLog;
    private final int nodeId;
    private final boolean isOrdered;
    private final AtomicLong sequence = new AtomicLong();
    /** Fair, so that {@link #pause} is not starved by the threads. */
    private final Semaphore runPermits = new Semaphore(0, true);

    /** A committed message that the thread's next transaction cancels or reschedules. */
    private record FollowUpTarget(long messageId, long dueMillis) {}

    void start() {
        for (int i = 0; i < THREAD_COUNT; i++) {
            new Thread(new Worker()::runTransactions, Workload.THREAD_NAME).start();
        }
    }

    void resume() {
        runPermits.release(THREAD_COUNT);
    }

    /** Returns when all open transactions have ended. */
    void pause() {
        runPermits.acquireUninterruptibly(THREAD_COUNT);
    }

    private final class Worker implements TransactionSynchronization {

        private final Random random = new Random();
        private final TransactionTemplate transactionTemplate = new TransactionTemplate(transactionManager);
        /** The calls of the open transaction. */
        private final List<TestDatabase.CallKey> calls = new ArrayList<>();

        private @Nullable FollowUpTarget followUpTarget;

        void runTransactions() {
            while (true) {
                runPermits.acquireUninterruptibly();
                runTransaction();
                runPermits.release();
            }
        }

        private void runTransaction() {
            long messageId = ScenarioType.TRANSACTION.toMessageId(nodeId, sequence.incrementAndGet());
            calls.clear();
            transactionTemplate.setName(Long.toString(messageId));
            try {
                transactionTemplate.executeWithoutResult(status -> {
                    if (isOrdered) {
                        scheduleIntoGroup(messageId);
                    } else {
                        scheduleAndFollowUp(messageId);
                    }
                    injectRollback();
                    // Registered after the library's synchronization, so its beforeCommit runs after the hold.
                    TransactionSynchronizationManager.registerSynchronization(this);
                });
                recordCalls(EventLogEntry.Kind.ACKNOWLEDGED);
            } catch (InjectedRollbackException e) {
                followUpTarget = null;
                recordCalls(EventLogEntry.Kind.REJECTED);
            }
        }

        @Override
        public void beforeCommit(boolean readOnly) {
            recordCalls(EventLogEntry.Kind.HELD);
            injectRollback();
        }

        private void injectRollback() {
            if (random.nextInt(20) == 0) {
                throw new InjectedRollbackException();
            }
        }

        /** The lock on the group's counter row serializes the transactions of all producers. */
        private void scheduleIntoGroup(long messageId) {
            int groupId = random.nextInt(GROUP_COUNT);
            jdbc.update("update counters set commit_count = commit_count + 1 where group_id = ?", groupId);
            long groupSequence = Objects.requireNonNull(
                    jdbc.queryForObject("select commit_count from counters where group_id = ?", Long.class, groupId));
            recordRequest(EventLogEntry.Kind.SCHEDULE_REQUESTED, messageId, 0, 0);
            jdbc.update("insert into calls values (?, 0, ?, ?)", messageId, groupId, groupSequence);
            delayQueue.schedule(NodeMain.QUEUE, createMessage(messageId).group("group-" + groupId));
        }

        private void scheduleAndFollowUp(long messageId) {
            if (followUpTarget != null) {
                cancelOrReschedule(followUpTarget);
            }
            boolean isTarget = random.nextInt(3) == 0;
            long dueMillis = System.currentTimeMillis() + (isTarget ? FOLLOW_UP_TARGET_DELAY_MILLIS : 0);
            followUpTarget = isTarget ? new FollowUpTarget(messageId, dueMillis) : null;
            insertCall(EventLogEntry.Kind.SCHEDULE_REQUESTED, messageId, 0, dueMillis);
            delayQueue.schedule(NodeMain.QUEUE, createMessage(messageId).at(Instant.ofEpochMilli(dueMillis)));
        }

        private void cancelOrReschedule(FollowUpTarget target) {
            String id = Long.toString(target.messageId());
            if (random.nextBoolean()) {
                insertCall(EventLogEntry.Kind.CANCEL_REQUESTED, target.messageId(), 1, 0);
                delayQueue.cancel(NodeMain.QUEUE, id);
            } else {
                long dueMillis = target.dueMillis() + (random.nextBoolean() ? 500 : -500);
                insertCall(EventLogEntry.Kind.SCHEDULE_REQUESTED, target.messageId(), 1, dueMillis);
                delayQueue.reschedule(NodeMain.QUEUE, id, Instant.ofEpochMilli(dueMillis));
            }
        }

        private DelayedMessage createMessage(long messageId) {
            return DelayedMessage.of(0).id(Long.toString(messageId));
        }

        private void insertCall(EventLogEntry.Kind kind, long messageId, int revision, long dueMillis) {
            recordRequest(kind, messageId, revision, dueMillis);
            jdbc.update("insert into calls (message_id, revision) values (?, ?)", messageId, revision);
        }

        private void recordRequest(EventLogEntry.Kind kind, long messageId, int revision, long dueMillis) {
            calls.add(new TestDatabase.CallKey(messageId, revision));
            eventLog.writeEntry(kind, messageId, revision, dueMillis * 1000, 0);
        }

        private void recordCalls(EventLogEntry.Kind kind) {
            int outcomeOrdinal = EventLogEntry.toOrdinal(Outcome.DEFERRED);
            calls.forEach(call -> eventLog.writeEntry(kind, call.messageId(), call.revision(), 0, outcomeOrdinal));
        }
    }

    private static final class InjectedRollbackException extends RuntimeException {
        private static final long serialVersionUID = 1;
    }
}
