package io.delayqueue.internal.spring.settings;

import io.delayqueue.GroupOrder;
import io.delayqueue.QueueSettings;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import lombok.Getter;
import lombok.Setter;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.boot.context.properties.NestedConfigurationProperty;

/**
 * The properties of one queue, or the defaults for all queues; null means unset. Durations are bound as strings, so
 * that a value without a unit can be rejected.
 */
@Getter
@Setter
public class QueueProperties {

    /** Maximum number of concurrent handler invocations per instance. */
    private @Nullable Integer concurrency;

    /** Delays before each retry, or none. A message whose last retry fails becomes a dead letter. */
    private @Nullable List<String> retryDelays;

    /** Maximum random time added to a retry delay, as a percentage of that delay, or none. */
    private @Nullable String retryJitter;

    /** Fully qualified exception classes that dead-letter a message without retries, also as causes, or none. */
    private @Nullable List<String> giveUpOn;

    /** Maximum number of messages per batch handler invocation. */
    private @Nullable Integer batchSize;

    /** Maximum time that an incomplete batch waits for more messages. */
    private @Nullable String batchWait;

    /** Time after which a message that has not started is dropped, or none. A message can override it. */
    private @Nullable String expireAfter;

    /** Maximum number of concurrently running messages per group, across all instances. */
    private @Nullable Integer groupConcurrency;

    /** Whether a failed message blocks its group (strict) or not (none), if group-concurrency is 1. */
    private @Nullable GroupOrder groupOrder;

    /** Maximum rate at which the messages of one group start, across all instances, such as 5/s, or none. */
    private @Nullable String groupRateLimit;

    /** Time after which a crashed instance's messages are redelivered. The lease is renewed while a handler runs. */
    private @Nullable String lease;

    /** Time after which a handler is interrupted and its attempt fails. */
    private @Nullable String timeout;

    /** Maximum size of a serialized payload. */
    @ProducerProperty
    private @Nullable String maxPayloadSize;

    /** Retention time of dead letters, or none to keep them until they are removed explicitly. */
    private @Nullable String deadRetention;

    /** Maximum memory per partition for the history of finished messages, or none. */
    private @Nullable String historySize;

    /** Retention time of the history of finished messages, or none. */
    private @Nullable String historyRetention;

    /** Maximum rate at which messages start, across all instances, such as 100/s or 5/10m, or none. */
    private @Nullable String rateLimit;

    /** Number of partitions, which spread the queue over Redis Cluster shards. Defaults to the stored number. */
    @ProducerProperty
    private @Nullable Integer partitions;

    @NestedConfigurationProperty
    private FeedProperties feeds = new FeedProperties();

    /**
     * Returns {@code baseSettings} overridden with the properties that are set.
     *
     * @throws IllegalArgumentException if a value is invalid; the message begins with the property name
     */
    QueueSettings applyTo(QueueSettings baseSettings) {
        var builder = baseSettings.toBuilder();
        applyIfSet(concurrency, builder::concurrency);
        applyIfSet(
                retryDelays, texts -> builder.retryDelays(PropertyValueParser.parseDurations("retry-delays", texts)));
        applyIfSet(retryJitter, text -> builder.retryJitter(PropertyValueParser.parseFraction("retry-jitter", text)));
        applyIfSet(
                giveUpOn,
                classNames -> builder.giveUpOn(PropertyValueParser.parseExceptionClasses("give-up-on", classNames)));
        applyIfSet(batchSize, builder::batchSize);
        applyIfSet(batchWait, text -> builder.batchWait(PropertyValueParser.parseDuration("batch-wait", text)));
        applyIfSet(
                expireAfter,
                text -> builder.expireAfter(PropertyValueParser.parseOptionalDuration("expire-after", text)));
        applyIfSet(groupConcurrency, builder::groupConcurrency);
        applyIfSet(groupOrder, builder::groupOrder);
        applyIfSet(
                groupRateLimit,
                text -> builder.groupRateLimit(PropertyValueParser.parseRateLimit("group-rate-limit", text)));
        applyIfSet(lease, text -> builder.lease(PropertyValueParser.parseDuration("lease", text)));
        applyIfSet(timeout, text -> builder.timeout(PropertyValueParser.parseDuration("timeout", text)));
        applyIfSet(
                maxPayloadSize,
                text -> builder.maxPayloadSize(PropertyValueParser.parseSizeBytes("max-payload-size", text)));
        applyIfSet(
                deadRetention,
                text -> builder.deadRetention(PropertyValueParser.parseOptionalDuration("dead-retention", text)));
        applyIfSet(rateLimit, text -> builder.rateLimit(PropertyValueParser.parseRateLimit("rate-limit", text)));
        applyIfSet(
                historySize,
                text -> builder.historySize(PropertyValueParser.parseSizeBytesOrZero("history-size", text)));
        applyIfSet(
                historyRetention,
                text -> builder.historyRetention(Objects.requireNonNullElse(
                        PropertyValueParser.parseOptionalDuration("history-retention", text), Duration.ZERO)));
        applyIfSet(partitions, builder::partitions);
        return builder.build();
    }

    /** Returns whether any property is set that affects only consumers. */
    boolean hasConsumerSettings() {
        return hasConsumerSettings(this);
    }

    private static boolean hasConsumerSettings(Object propertyGroup) {
        DirectFieldAccessor accessor = new DirectFieldAccessor(propertyGroup);
        return Stream.of(propertyGroup.getClass().getDeclaredFields())
                .filter(field -> !field.isSynthetic() && !field.isAnnotationPresent(ProducerProperty.class))
                .flatMap(field -> Stream.ofNullable(accessor.getPropertyValue(field.getName())))
                .anyMatch(value -> !isPropertyGroup(value.getClass()) || hasConsumerSettings(value));
    }

    /** Returns whether {@code type} holds nested properties, rather than being the type of one property's value. */
    static boolean isPropertyGroup(Class<?> type) {
        return type.getPackageName().equals(QueueProperties.class.getPackageName());
    }

    private static <T> void applyIfSet(@Nullable T value, Consumer<T> setter) {
        Optional.ofNullable(value).ifPresent(setter);
    }
}
