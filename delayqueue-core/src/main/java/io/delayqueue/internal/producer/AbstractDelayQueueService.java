package io.delayqueue.internal.producer;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.ScheduleResult;
import io.delayqueue.TypedQueue;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.Validation;
import java.lang.reflect.Type;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import lombok.RequiredArgsConstructor;

/**
 * Validates and encodes each service call as a {@link WriteCommand}. Subclasses apply the command immediately or as
 * part of a transaction.
 */
@RequiredArgsConstructor
public abstract class AbstractDelayQueueService implements DelayQueueService {

    protected final Producer producer;

    protected abstract Outcome apply(QueueWriter writer, WriteCommand command);

    protected abstract <R> CompletableFuture<R> applyAsync(
            QueueWriter writer, WriteCommand command, Function<Outcome, R> resultMapper);

    /** Applies {@code commands} in order. Reading an element may read a file, so each is read only once. */
    protected abstract List<ScheduleResult> applyAll(QueueWriter writer, List<WriteCommand> commands);

    /** Throws {@link IllegalArgumentException} if {@link #applyAll} would reject that many commands or bytes. */
    protected void requireCapacity(int commandCount, long sizeBytes) {}

    @Override
    public final ScheduleResult schedule(String queueCode, DelayedMessage message) {
        QueueWriter writer = producer.getWriter(queueCode);
        WriteCommand command = producer.getEncoder().encode(writer, message);
        return new ScheduleResult(command.id(), apply(writer, command));
    }

    @Override
    public final CompletableFuture<ScheduleResult> scheduleAsync(String queueCode, DelayedMessage message) {
        QueueWriter writer = producer.getWriter(queueCode);
        WriteCommand command = producer.getEncoder().encode(writer, message);
        String id = command.id();
        return applyAsync(writer, command, outcome -> new ScheduleResult(id, outcome));
    }

    @Override
    public final List<ScheduleResult> scheduleAll(String queueCode, List<DelayedMessage> messages) {
        QueueWriter writer = producer.getWriter(queueCode);
        try (EncodedMessageList commands = new EncodedMessageList(producer.getEncoder(), writer)) {
            for (DelayedMessage message : Validation.requireNonNull(messages, "list of messages")) {
                commands.addMessage(message);
                requireCapacity(commands.size(), commands.getTotalBytes());
            }
            return applyAll(writer, commands);
        }
    }

    @Override
    public final Outcome reschedule(String queueCode, String id, Duration delay) {
        return apply(
                producer.getWriter(queueCode),
                WriteCommand.reschedule(MessageKey.checkQualifiedId(id), DueTime.after(Validation.checkDelay(delay))));
    }

    @Override
    public final Outcome reschedule(String queueCode, String id, Instant dueAt) {
        return apply(
                producer.getWriter(queueCode),
                WriteCommand.reschedule(
                        MessageKey.checkQualifiedId(id), DueTime.atOrNow(Validation.checkDueAt(dueAt))));
    }

    @Override
    public final Outcome cancel(String queueCode, String id) {
        return apply(producer.getWriter(queueCode), WriteCommand.cancel(MessageKey.checkQualifiedId(id)));
    }

    @Override
    public final CompletableFuture<Outcome> rescheduleAsync(String queueCode, String id, Duration delay) {
        return applyAsync(
                queueCode,
                WriteCommand.reschedule(MessageKey.checkQualifiedId(id), DueTime.after(Validation.checkDelay(delay))));
    }

    @Override
    public final CompletableFuture<Outcome> rescheduleAsync(String queueCode, String id, Instant dueAt) {
        return applyAsync(
                queueCode,
                WriteCommand.reschedule(
                        MessageKey.checkQualifiedId(id), DueTime.atOrNow(Validation.checkDueAt(dueAt))));
    }

    @Override
    public final CompletableFuture<Outcome> cancelAsync(String queueCode, String id) {
        return applyAsync(queueCode, WriteCommand.cancel(MessageKey.checkQualifiedId(id)));
    }

    private CompletableFuture<Outcome> applyAsync(String queueCode, WriteCommand command) {
        return applyAsync(producer.getWriter(queueCode), command, Function.identity());
    }

    @Override
    public final Optional<MessageSummary> find(String queueCode, String id) {
        return producer.getWriter(queueCode).messageLookup.findMessage(MessageKey.checkQualifiedId(id));
    }

    @Override
    public final <T> TypedQueue<T> queue(String queueCode, Type payloadType) {
        producer.getSerializer()
                .registerQueueType(
                        Validation.checkQueueCode(queueCode), Validation.requireNonNull(payloadType, "payload type"));
        return DelayQueueService.super.queue(queueCode, payloadType);
    }
}
