package io.delayqueue.test.memory;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.delayqueue.internal.store.LoggedHold;
import io.delayqueue.internal.store.LoggedHoldStore;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import lombok.RequiredArgsConstructor;

/** The in-memory implementation of {@link LoggedHoldStore}. */
@RequiredArgsConstructor
final class MemoryLoggedHoldStore implements LoggedHoldStore {

    private static final SequenceKey NO_POSITION = new SequenceKey(0, 0, 0);

    private final MemoryStore store;
    private final String storeId = UUID.randomUUID().toString();

    @Override
    public CompletableFuture<String> getStoreId() {
        return completedFuture(storeId);
    }

    @Override
    public CompletableFuture<Set<String>> listQueueCodes() {
        return completedFuture(Set.copyOf(store.getQueueCodes()));
    }

    /** A report is the number of extended waits in the queue, and does not expire. */
    @Override
    public CompletableFuture<Map<String, Long>> listReportedQueues() {
        Map<String, Long> reports = new HashMap<>();
        for (String queueCode : store.getQueueCodes()) {
            long extensionCount = store.getPartitions(queueCode).stream()
                    .mapToLong(
                            partition -> partition.readState(state -> state.heldChangeTable.getLogWaitExtensionCount()))
                    .sum();
            if (extensionCount > 0) {
                reports.put(queueCode, extensionCount);
            }
        }
        return completedFuture(reports);
    }

    @Override
    public CompletableFuture<List<LoggedHold>> findHolds(String queueCode, String logName, boolean onlyIfRecoveryDue) {
        return completedFuture(store.getPartitions(queueCode).stream()
                .map(partition ->
                        partition.readState(state -> findHolds(state.heldChangeTable, logName, onlyIfRecoveryDue)))
                .flatMap(List::stream)
                .toList());
    }

    private List<LoggedHold> findHolds(HeldChangeTable table, String logName, boolean onlyIfRecoveryDue) {
        Map<String, List<HeldChange>> changesById = table.getHeldChangesById();
        if (onlyIfRecoveryDue
                && changesById.values().stream()
                        .flatMap(List::stream)
                        .noneMatch(change -> change.deadlineMillis() <= store.currentTimeMillis())) {
            return List.of();
        }
        List<LoggedHold> holds = new ArrayList<>();
        changesById.entrySet().stream()
                .sorted(Comparator.comparing(entry -> getGroupPosition(entry.getValue())))
                .forEachOrdered(entry -> {
                    Set<String> seenTransactionIds = new HashSet<>();
                    for (HeldChange change : entry.getValue()) {
                        if (change.transactionId().endsWith(LoggedHold.toIdSuffix(logName))
                                && seenTransactionIds.add(change.transactionId())) {
                            holds.add(new LoggedHold(entry.getKey(), change.transactionId(), table.isTimedOut(change)));
                        }
                    }
                });
        return holds;
    }

    private static SequenceKey getGroupPosition(List<HeldChange> changes) {
        return changes.stream()
                .map(HeldChange::sequenceKey)
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(NO_POSITION);
    }
}
