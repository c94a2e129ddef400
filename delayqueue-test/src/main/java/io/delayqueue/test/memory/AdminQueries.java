package io.delayqueue.test.memory;

import io.delayqueue.DeadCause;
import io.delayqueue.DeadFilter;
import io.delayqueue.Forecast;
import io.delayqueue.GroupSummary;
import io.delayqueue.MessageDetails;
import io.delayqueue.internal.store.AdminPartition.Page;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.MessageBody;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.support.SerializedError;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import lombok.RequiredArgsConstructor;

/** Computes the admin views that aggregate or join a partition's tables. */
@RequiredArgsConstructor
final class AdminQueries {

    private final String queueCode;
    private final PartitionState state;
    private final VirtualClock clock;

    Forecast countByDueTime(List<DueTime> intervalEnds) {
        long overdueCount = state.countMessages().overdue();
        long laterCount = state.messageTable.getWaitingMessages().size() - overdueCount;
        int pausedCount = state.messageTable.getWaitingMessages().size()
                - state.messageTable.getUnpausedMessages().size();
        List<Long> intervalCounts = new ArrayList<>();
        for (DueTime intervalEnd : intervalEnds) {
            long remainingCount = Math.min(
                    laterCount,
                    (long) pausedCount
                            + state.messageTable
                                    .getMessagesDueAfter(clock.resolveDueMillis(intervalEnd) - 1)
                                    .size());
            intervalCounts.add(laterCount - remainingCount);
            laterCount = remainingCount;
        }
        return new Forecast(clock.instant(), overdueCount, intervalCounts, laterCount, List.of());
    }

    Optional<MessageDetails> readMessage(String id, String ref) {
        return Stream.of(
                        state.findLiveEntries(id),
                        state.findDeadEntries(id),
                        state.messageTable.findEntry(MessageKey.fromQualifiedId(id + "#" + ref)).stream())
                .flatMap(entries -> entries)
                .filter(entry -> entry.ref().equals(ref))
                .findFirst()
                .map(entry -> {
                    String error = state.deadLetterTable.formatError(entry.message());
                    MessageBody body = entry.message().body();
                    return new MessageDetails(
                            entry.toSummary(queueCode, state.heldChangeTable),
                            error.isEmpty() ? null : error,
                            body.headers(),
                            body.payload().clone());
                });
    }

    Page<DeadCause> countDeadLettersByCause(DeadFilter filter) {
        Map<String, DeadCause> causes = new HashMap<>();
        for (MessageRecord deadLetter : state.deadLetterTable.find(filter)) {
            causes.compute(
                    DeadLetterTable.getCause(deadLetter),
                    (cause, previous) -> new DeadCause(
                            cause,
                            previous == null ? 1 : previous.count() + 1,
                            Instant.ofEpochMilli(deadLetter.attemptHistory().failedAtMillis()),
                            SerializedError.getFirstLine(
                                    deadLetter.attemptHistory().error())));
        }
        return new Page<>(List.copyOf(causes.values()), null);
    }

    List<GroupSummary> listGroups(boolean blockedOnly, int limit) {
        return state.groupScheduler.orderTable.getMessagesByGroup().entrySet().stream()
                .filter(group ->
                        !blockedOnly || group.getValue().firstEntry().getValue().blocksGroup())
                .sorted(
                        blockedOnly
                                ? Comparator.comparing(group -> group.getValue().firstKey())
                                : Comparator.comparingInt(
                                        group -> -group.getValue().size()))
                .limit(limit)
                .map(group -> {
                    MessageRecord firstMessage = group.getValue().firstEntry().getValue();
                    return new GroupSummary(
                            group.getKey(),
                            group.getValue().size(),
                            firstMessage.blocksGroup()
                                    ? MessageKey.withQualifiedId(MessageEntry.ofWaiting(firstMessage)
                                            .toSummary(queueCode, state.heldChangeTable))
                                    : null);
                })
                .toList();
    }
}
