package io.delayqueue.test.memory;

import io.delayqueue.DeadFilter;
import io.delayqueue.Outcome;
import io.delayqueue.QueueCounts;
import io.delayqueue.internal.store.AdminPartition;
import io.delayqueue.internal.store.AttemptHistory;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.RecoveryResult;
import io.delayqueue.internal.store.WriteCommand;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The tables of one partition, and the operations that span several of them. {@link MemoryPartition}'s lock guards all
 * access.
 */
final class PartitionState {
    final GroupScheduler groupScheduler;
    final MessageTable messageTable;
    final DeadLetterTable deadLetterTable;
    final HistoryTable historyTable;
    final HeldChangeTable heldChangeTable;
    final BatchClaimer batchClaimer;
    final LeaseTable leaseTable;
    final BlockingExpiryCap expiryCap;
    final SettlementProcessor settlementProcessor;
    final AdminCommands adminCommands;
    final SeriesCommands seriesCommands;
    boolean paused;

    /** Null if the partition has not been written to. */
    @Nullable
    Instant lastWriteAt;

    private final VirtualClock clock;
    private final CommandProcessor commandProcessor;

    PartitionState(String queueCode, VirtualClock clock) {
        this.clock = clock;
        this.groupScheduler = new GroupScheduler(clock);
        this.historyTable = new HistoryTable(queueCode, clock);
        this.deadLetterTable = new DeadLetterTable(clock, historyTable);
        this.messageTable = new MessageTable(clock, groupScheduler, historyTable);
        this.batchClaimer = new BatchClaimer(messageTable, groupScheduler, clock);
        this.heldChangeTable = new HeldChangeTable(messageTable, groupScheduler, clock);
        this.leaseTable = new LeaseTable(messageTable, groupScheduler, clock, batchClaimer, heldChangeTable);
        this.expiryCap = new BlockingExpiryCap(messageTable, groupScheduler, clock);
        this.settlementProcessor = new SettlementProcessor(
                messageTable,
                groupScheduler,
                leaseTable,
                heldChangeTable,
                deadLetterTable,
                historyTable,
                expiryCap,
                clock);
        this.commandProcessor = new CommandProcessor(messageTable, heldChangeTable, groupScheduler, clock);
        this.seriesCommands = new SeriesCommands(messageTable, groupScheduler, clock);
        this.adminCommands = new AdminCommands(
                messageTable, heldChangeTable, commandProcessor, seriesCommands, deadLetterTable, clock);
    }

    long computeWaitMicros(ClaimRequest request) {
        double nextPermitMillis = leaseTable.computeNextPermitMillis(request);
        double firstDueMillis =
                groupScheduler.getNextPollTimeMillis(request.groupOptions().rateLimit());
        if (!messageTable.getUngroupedMessages().isEmpty()) {
            firstDueMillis = Math.min(firstDueMillis, (double)
                    messageTable.getUngroupedMessages().first().dueMillis());
        }
        if (!request.groupOptions().strictOrder()
                && !groupScheduler.orderTable.findBlockingMessages(1).isEmpty()) {
            firstDueMillis = clock.millis();
        }
        if (paused || Double.isInfinite(firstDueMillis)) {
            return -1;
        }
        double nextClaimMillis =
                Math.max(Math.max(firstDueMillis, nextPermitMillis), batchClaimer.getBatchRecheckMillis());
        return (long) Math.ceil(Math.max(0, nextClaimMillis - clock.millis()) * 1000);
    }

    RecoveryResult recover(@Nullable Duration deadRetention) {
        long nowMillis = clock.millis();
        List<RecoveryResult.RecoveredMessage> recoveredMessages = leaseTable.recoverExpiredLeases();
        long waitMillis = getDeadlinesMillis()
                .map(timeMillis -> Math.max(0, timeMillis - nowMillis))
                .min()
                .orElse(-1);
        int inDoubtCount = heldChangeTable.releaseInDoubt();
        groupScheduler.flush();
        int purgedCount = deadRetention == null ? 0 : deadLetterTable.purgeUntil(nowMillis - deadRetention.toMillis());
        return new RecoveryResult(recoveredMessages, inDoubtCount, purgedCount, waitMillis);
    }

    Outcome apply(WriteCommand command) {
        if (command.kind() != WriteCommand.Kind.DEAD_LETTER) {
            return commandProcessor.apply(command);
        }
        MessageRecord message = MessageRecord.of(
                MessageKey.of(command.id()), DueTimes.at(clock.millis()), Objects.requireNonNull(command.body()));
        settlementProcessor.addDeadLetter(
                message.withAttemptHistory(AttemptHistory.NONE.withError(Objects.requireNonNull(command.error()))),
                false);
        return Outcome.CREATED;
    }

    /**
     * Returns an id's message, its in-doubt copy, its replays, its pending replacement and its held changes. A qualified
     * id gives only its own message.
     */
    Stream<MessageEntry> findLiveEntries(String id) {
        MessageKey key = messageTable.resolveKey(id);
        if (!key.isPrimary() && messageTable.contains(key)) {
            return messageTable.findEntry(key).stream();
        }
        Stream<MessageEntry> storedEntries = Stream.concat(
                        Stream.of(MessageKey.of(id), MessageKey.ofInDoubtCopy(id)),
                        messageTable.findOneOffKeys(id, AdminPartition.MAX_ENTRIES_PER_ID).stream())
                .flatMap(storedKey -> messageTable.findEntry(storedKey).stream());
        return Stream.of(
                        storedEntries,
                        messageTable.findPendingReplacement(MessageKey.of(id)).stream(),
                        heldChangeTable.findEntries(id).stream())
                .flatMap(entries -> entries);
    }

    /** Returns an id's dead letters, newest first. */
    Stream<MessageEntry> findDeadEntries(String id) {
        return deadLetterTable.find(DeadFilter.ofId(id)).stream()
                .map(MessageEntry::ofDeadLetter)
                .sorted(Comparator.comparing(MessageEntry::ref).reversed());
    }

    StoredMessage toStoredMessage(MessageRecord message) {
        return new StoredMessage(
                message.key().id(),
                message.dueMillis(),
                message.attemptHistory(),
                deadLetterTable.formatError(message),
                message.body());
    }

    QueueCounts countMessages() {
        long nowMillis = clock.millis();
        int waitingCount = messageTable.getWaitingMessages().size();
        int overdueCount = messageTable.getUnpausedMessages().size()
                - messageTable.getMessagesDueAfter(nowMillis).size();
        Duration lag = Duration.ofMillis(
                overdueCount == 0
                        ? 0
                        : Math.max(
                                0,
                                nowMillis
                                        - messageTable
                                                .getUnpausedMessages()
                                                .first()
                                                .dueMillis()
                                        - batchClaimer.getRecentBatchWaitMillis()));
        return new QueueCounts(
                waitingCount,
                overdueCount,
                messageTable.getRunningKeys().size(),
                heldChangeTable.getIdCount(),
                deadLetterTable.getAll().size(),
                lag,
                paused);
    }

    /** Returns the next future time at which a consumer may have new work, or {@code Long.MAX_VALUE}. */
    long getNextEventMillis() {
        long nowMillis = clock.millis();
        LongStream dueTimesMillis = LongStream.concat(
                leaseTable.getNextPermitTimesMillis(),
                messageTable.getMessagesDueAfter(nowMillis).stream().limit(1).mapToLong(MessageRecord::dueMillis));
        return LongStream.concat(dueTimesMillis, getDeadlinesMillis())
                .filter(timeMillis -> timeMillis > nowMillis)
                .min()
                .orElse(Long.MAX_VALUE);
    }

    private LongStream getDeadlinesMillis() {
        return LongStream.concat(leaseTable.getExpiryTimesMillis(), heldChangeTable.getDeadlinesMillis());
    }
}
