package io.delayqueue.internal.admin;

import io.delayqueue.FinishedMessage;
import io.delayqueue.MessageHistory;
import io.delayqueue.MessageSummary;
import io.delayqueue.SearchResult;
import io.delayqueue.internal.store.AdminStore;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Searches the messages and the history of all queues for one id. */
public final class MessageSearch {

    private MessageSearch() {}

    private record PartitionMatches(List<MessageSummary> messages, MessageHistory history) {}

    /** Reads each partition's history after its messages, so that a message that finishes in between is not missed. */
    public static SearchResult searchAllQueues(AdminStore store, String id) {
        ScatterGatherResult<PartitionMatches> queryResult = new ScatterGatherQuery<>(
                        store,
                        partitions -> List.of(PartitionResolver.selectPartition(id, partitions)),
                        partition -> partition
                                .findMessages(id)
                                .thenCompose(messages -> partition
                                        .getHistory(id)
                                        .thenApply(history -> new PartitionMatches(messages, history))))
                .queryAllQueues();
        List<PartitionMatches> replies = queryResult.getReplies();
        List<FinishedMessage> finishedMessages = replies.stream()
                .flatMap(matches -> matches.history().finished().stream())
                .sorted(Comparator.comparing(FinishedMessage::finishedAt).reversed())
                .toList();
        Instant historyStart = replies.stream()
                .flatMap(matches -> Stream.ofNullable(matches.history().since()))
                .max(Comparator.naturalOrder())
                .orElse(null);
        List<String> queuesWithoutHistory = queryResult.queues().stream()
                .filter(queue -> queue.results().replies().stream()
                        .anyMatch(matches -> matches.history().since() == null))
                .map(ScatterGatherResult.QueueResult::queueCode)
                .toList();
        return new SearchResult(
                replies.stream().flatMap(matches -> matches.messages().stream()).toList(),
                queryResult.getErrorMessages(),
                new MessageHistory(finishedMessages, historyStart),
                queuesWithoutHistory);
    }
}
