package io.delayqueue.internal.producer;

import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueMeter;
import io.delayqueue.FeedIntake;
import io.delayqueue.Outcome;
import io.delayqueue.PayloadCodec;
import io.delayqueue.QueueSettings;
import io.delayqueue.internal.event.EventPublisher;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.MessageBody;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.LogSanitizer;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.stream.IntStream;
import lombok.AccessLevel;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/**
 * Writes a feed's items to one queue. It buffers each item until the store has confirmed it. Transactions and
 * interceptors do not apply. Not thread-safe.
 */
@RequiredArgsConstructor(access = AccessLevel.PACKAGE)
public final class FeedWriter implements FeedIntake {

    private final Producer producer;
    private final QueueWriter writer;
    private final DelayQueueMeter meter;
    private final EventPublisher eventPublisher;
    private final List<WriteCommand> pendingMessages = new ArrayList<>();
    private final List<WriteCommand> pendingDeadLetters = new ArrayList<>();
    private final Queue<WriteCommand> unpublishedDeadLetters = new ArrayDeque<>();
    private long deadLetterCount;

    /** Generates a message id. All ids have the same length, and sort by creation time. */
    public static String generateId() {
        return IdGenerator.nextId();
    }

    /** Returns the queue's settings. */
    public QueueSettings getSettings() {
        return writer.getSettings();
    }

    /** Returns {@code json}, or throws an IllegalArgumentException if it exceeds the queue's max-payload-size. */
    public byte[] checkPayloadSize(byte[] json) {
        return writer.checkPayloadSize(json);
    }

    /** Returns the engine's payload codec. */
    public PayloadCodec getCodec() {
        return producer.getSerializer().getCodec();
    }

    /**
     * Buffers a message that is due at {@code dueMillis} (epoch milliseconds), even if that is in the past.
     *
     * @throws IllegalArgumentException if {@code json} exceeds the queue's max-payload-size
     */
    public void addMessage(String id, long dueMillis, byte[] json, @Nullable String group) {
        addMessage(
                id,
                DueTime.atEvenIfPast(dueMillis),
                json,
                group == null ? MessageOptions.NONE : MessageOptions.NONE.withGroup(group));
    }

    /** Buffers a message with a generated id that is due immediately. */
    public void addMessageDueNow(byte[] json) {
        addMessage(generateId(), DueTime.NOW, json, MessageOptions.NONE);
    }

    private void addMessage(String id, DueTime dueTime, byte[] json, MessageOptions options) {
        pendingMessages.add(
                WriteCommand.schedule(id, dueTime, new MessageBody(Map.of(), checkPayloadSize(json), options)));
    }

    /** Buffers a dead letter for an item that cannot become a message. */
    public void addDeadLetter(String id, byte[] bytes, String errorMessage) {
        pendingDeadLetters.add(WriteCommand.deadLetter(id, new MessageBody(Map.of(), bytes), errorMessage));
    }

    /** Returns the number of dead letters that the store has confirmed. */
    public long getDeadLetterCount() {
        return deadLetterCount;
    }

    /** Returns whether any stored dead letter has not yet been published to the event listeners. */
    public boolean hasPendingDeadLetterEvents() {
        return !unpublishedDeadLetters.isEmpty();
    }

    /**
     * Publishes an event for each stored dead letter. Listeners may be slow, so the caller must hold no lease on source
     * items.
     */
    public void publishDeadLetterEvents() {
        while (hasPendingDeadLetterEvents()) {
            WriteCommand deadLetter = unpublishedDeadLetters.remove();
            eventPublisher.publish(new DelayQueueEvent.Dead(
                    writer.getQueueCode(), deadLetter.id(), 0, new IllegalArgumentException(deadLetter.error())));
        }
    }

    /** Discards the buffered messages and dead letters. */
    public void clear() {
        pendingMessages.clear();
        pendingDeadLetters.clear();
    }

    /**
     * Stores the buffered items. Those that the store does not confirm stay buffered for the next flush.
     *
     * @throws StoreException if any write fails
     */
    public void flush() {
        flushBefore(WriteCommand.NO_DEADLINE);
    }

    /**
     * Like {@link #flush}, but stores no message at or after {@code deadlineMillis} on the store's clock.
     *
     * @return false if any message missed the deadline
     */
    public boolean flushBefore(long deadlineMillis) {
        if (pendingMessages.stream().anyMatch(message -> message.group() != null)) {
            rejectGroupsIfPartitioned();
        }
        writeCommands(pendingMessages, deadlineMillis);
        if (!pendingMessages.isEmpty()) {
            return false;
        }
        writeCommands(pendingDeadLetters, WriteCommand.NO_DEADLINE);
        return true;
    }

    /**
     * Turns grouped messages into dead letters if the queue has several partitions. It runs before every flush, since
     * the partition count may be unknown until a write has opened the queue.
     */
    private void rejectGroupsIfPartitioned() {
        try {
            writer.requireSinglePartition();
        } catch (IllegalArgumentException e) {
            for (WriteCommand message : pendingMessages) {
                if (message.group() != null) {
                    String errorMessage = "%s It was due at %s in the group %s"
                            .formatted(
                                    e.getMessage(),
                                    Instant.ofEpochMilli(message.dueTime().millis()),
                                    LogSanitizer.quote(message.group()));
                    addDeadLetter(
                            message.id(), Objects.requireNonNull(message.body()).payload(), errorMessage);
                }
            }
            pendingMessages.removeIf(message -> message.group() != null);
        }
    }

    /** Writes {@code commands}, and removes from that list the ones that were stored or superseded. */
    private void writeCommands(List<WriteCommand> commands, long deadlineMillis) {
        if (commands.isEmpty()) {
            return;
        }
        List<WriteCommand> commandsWithDeadline = commands.stream()
                .map(command -> command.withDeadline(deadlineMillis))
                .toList();
        BulkWriter.Result result =
                new BulkWriter(producer).addAll(writer, commandsWithDeadline).writeAndWait();
        StoreException failure = result.firstFailure();
        // A failed command must not be retried once a later one for its id is stored: it would overwrite that one.
        Map<String, Integer> lastStoredIndexById = new HashMap<>();
        List<PendingWrite> writes = result.writes();
        for (int i = 0; i < writes.size(); i++) {
            if (!writes.get(i).isCompletedExceptionally() && writes.get(i).join() != Outcome.KEPT) {
                lastStoredIndexById.put(commands.get(i).id(), i);
                onStored(commands.get(i));
            }
        }
        List<WriteCommand> remainingCommands = IntStream.range(0, commands.size())
                .filter(i -> lastStoredIndexById.getOrDefault(commands.get(i).id(), -1) < i)
                .mapToObj(commands::get)
                .toList();
        commands.clear();
        commands.addAll(remainingCommands);
        if (failure != null) {
            throw failure;
        }
    }

    private void onStored(WriteCommand command) {
        if (command.kind() == WriteCommand.Kind.DEAD_LETTER) {
            deadLetterCount++;
            unpublishedDeadLetters.add(command);
            meter.found(writer.getQueueCode(), DelayQueueMeter.Finding.DEAD, 1);
        }
    }
}
