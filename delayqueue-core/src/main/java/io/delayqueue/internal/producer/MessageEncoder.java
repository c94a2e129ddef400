package io.delayqueue.internal.producer;

import io.delayqueue.DelayQueueInterceptor;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Repeat;
import io.delayqueue.internal.json.PayloadSerializer;
import io.delayqueue.internal.recurrence.ProgressLayout;
import io.delayqueue.internal.recurrence.RecurrenceRule;
import io.delayqueue.internal.recurrence.RecurrenceState;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.MessageBody;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.SerializedRecurrence;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.Validation;
import java.time.Instant;
import java.util.List;
import lombok.RequiredArgsConstructor;

/**
 * Converts a {@link DelayedMessage} to a {@link WriteCommand}. It runs on the caller's thread, so an invalid message
 * fails only that call and not a shared batch.
 */
@RequiredArgsConstructor
final class MessageEncoder {

    private final PayloadSerializer serializer;
    private final List<DelayQueueInterceptor> interceptors;
    private final CurrentDeliveryInterceptor currentDelivery;
    private final Store store;

    WriteCommand encode(QueueWriter writer, DelayedMessage originalMessage) {
        DelayedMessage message = Validation.requireNonNull(originalMessage, "message");
        for (DelayQueueInterceptor interceptor : interceptors) {
            message = Validation.requireNonNull(
                    interceptor.beforeSchedule(writer.getQueueCode(), message), "interceptor's message");
        }
        byte[] payload = serializer.serialize(
                writer.getQueueCode(), message.payload(), writer.getSettings().maxPayloadSize());
        String id = message.id().orElseGet(IdGenerator::nextId);
        DueTime dueTime =
                message.dueAt().isPresent() ? DueTime.atOrNow(message.dueAt().get()) : DueTime.after(message.delay());
        MessageBody body = new MessageBody(message.headers(), payload, createOptions(writer, message));
        WriteCommand command = message.repeat().isPresent()
                ? createFirstOccurrence(id, dueTime, body, message.repeat().get())
                : WriteCommand.schedule(id, dueTime, body);
        if (!message.isIfAbsent()) {
            return command;
        }
        return command.withKind(
                currentDelivery.isHandling(writer.getQueueCode(), id)
                        ? WriteCommand.Kind.IF_ABSENT_OR_RUNNING
                        : WriteCommand.Kind.IF_ABSENT);
    }

    private static MessageOptions createOptions(QueueWriter writer, DelayedMessage message) {
        if (message.group().isPresent()) {
            writer.requireSinglePartition();
        }
        if (message.maxWait().isPresent() && message.repeat().isPresent()) {
            throw new IllegalArgumentException(
                    "A message that repeats cannot have a maxWait, since its rule sets its due times: maxWait="
                            + message.maxWait().get());
        }
        return MessageOptions.NONE
                .withExpireAfter(message.expireAfter().orElse(null))
                .withMaxWait(message.maxWait().orElse(null))
                .withGroup(message.group().orElse(null))
                .withRetryDelays(message.retryDelays().orElse(null))
                .withTimeout(message.timeout().orElse(null));
    }

    /**
     * Schedules a series (recurring message) at its first fire time, even a past one, so that the consumer applies the
     * misfire policy.
     */
    private WriteCommand createFirstOccurrence(String id, DueTime dueTime, MessageBody body, Repeat repeat) {
        boolean explicitStart = dueTime.kind() == DueTime.Kind.AT_OR_NOW;
        long nowMillis = store.currentTimeMillis();
        RecurrenceRule rule = RecurrenceRule.of(repeat);
        long startMillis = explicitStart ? dueTime.millis() : nowMillis + dueTime.millis();
        if (explicitStart && nowMillis <= rule.untilMillis() && rule.untilMillis() < startMillis) {
            throw new IllegalArgumentException("The rule '%s' has no run: it ends before the message's time %s"
                    .formatted(rule.describe(), Instant.ofEpochMilli(startMillis)));
        }
        SerializedRecurrence series = SerializedRecurrence.of(RecurrenceState.create(rule, startMillis, explicitStart));
        MessageOptions options = body.options().withSeries(series);
        return WriteCommand.schedule(
                id,
                DueTime.atEvenIfPast(ProgressLayout.getDefaultDueMillis(series.recurrenceState())),
                body.withOptions(options));
    }
}
