package io.delayqueue.internal.transaction;

import static io.delayqueue.internal.support.retry.Futures.joinUninterruptibly;

import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.LoggedHold;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.store.WriteCommand.Kind;
import io.delayqueue.internal.store.WriteCommand.TransactionRef;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import lombok.RequiredArgsConstructor;

/**
 * Releases or discards the held changes of other processes' transactions. It writes to the partitions directly, since
 * this application's settings may not fit another's queue. Repeating a call has no further effect. Not thread-safe.
 */
@RequiredArgsConstructor
final class LoggedHoldCompleter {

    private final Store store;
    private final String logName;
    private IdempotencyToken token = IdempotencyToken.forNewClient();

    /** Applies RELEASE or DISCARD, by the id of the log's row, to all holds in a queue. It blocks. */
    void completeHolds(String queueCode, Map<String, Kind> kindsByRowId) {
        List<WriteCommand> commands = createCommands(
                joinUninterruptibly(store.getLoggedHolds().findHolds(queueCode, logName, false)), kindsByRowId);
        List<Partition> partitions =
                commands.isEmpty() ? List.of() : joinUninterruptibly(store.openQueueIfExists(queueCode));
        if (!partitions.isEmpty()) {
            commands.stream()
                    .collect(Collectors.groupingBy(command -> Partition.indexOf(command.id(), partitions.size())))
                    .forEach((index, partitionCommands) -> writeAll(partitions.get(index), partitionCommands));
        }
    }

    private static List<WriteCommand> createCommands(List<LoggedHold> holds, Map<String, Kind> kindsByRowId) {
        // If a transaction has held an id twice, the later hold replaces the earlier: see HeldMessageChanges.
        Map<List<String>, LoggedHold> latestHolds = new HashMap<>();
        holds.forEach(hold -> latestHolds.put(List.of(hold.id(), hold.getRowId()), hold));
        List<WriteCommand> commands = new ArrayList<>();
        for (LoggedHold hold : holds) {
            Kind kind = kindsByRowId.get(hold.getRowId());
            if (kind != null) {
                commands.add(new WriteCommand(
                        hold.equals(latestHolds.get(List.of(hold.id(), hold.getRowId()))) ? kind : Kind.DISCARD,
                        hold.id(),
                        DueTime.NOW,
                        null,
                        new TransactionRef(hold.transactionId(), Duration.ZERO)));
            }
        }
        return commands;
    }

    private void writeAll(Partition partition, List<WriteCommand> commands) {
        int writtenCount = 0;
        while (writtenCount < commands.size()) {
            int endIndex = Math.min(commands.size(), writtenCount + Partition.MAX_BATCH_SIZE);
            token = token.next();
            writtenCount += joinUninterruptibly(partition.write(token, commands.subList(writtenCount, endIndex)))
                    .size();
        }
    }
}
