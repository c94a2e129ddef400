package io.delayqueue;

import java.util.List;

/**
 * The messages and history entries of one id, over all queues.
 *
 * @param messages the waiting, running, held and dead messages
 * @param problems the errors of the queues that could not be searched
 * @param history the finished messages; its {@code since} is the latest of all queues
 * @param withoutHistory the codes of the queues whose history is disabled
 */
public record SearchResult(
        List<MessageSummary> messages, List<String> problems, MessageHistory history, List<String> withoutHistory) {}
