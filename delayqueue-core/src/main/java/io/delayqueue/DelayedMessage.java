package io.delayqueue;

import io.delayqueue.internal.support.LogSanitizer;
import io.delayqueue.internal.support.Validation;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import lombok.AccessLevel;
import lombok.Builder;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/**
 * A payload with its id, due time, headers and options. Instances are immutable: each method that sets a property
 * returns a new message, and throws {@link IllegalArgumentException} if an argument is null or exceeds a limit.
 *
 * <pre>{@code DelayedMessage.of(order).id("order-42").after(Duration.ofMinutes(30))}</pre>
 */
@RequiredArgsConstructor(access = AccessLevel.PRIVATE)
@Builder(toBuilder = true, access = AccessLevel.PRIVATE)
public final class DelayedMessage {

    private static final int MAX_RETRY_COUNT = 100;

    private final Object payload;
    private final @Nullable String id;
    private final Duration delay;
    private final @Nullable Instant dueAt;
    private final boolean ifAbsent;
    private final Map<String, String> headers;
    private final @Nullable Repeat repeat;
    private final @Nullable Duration expireAfter;
    private final @Nullable Duration maxWait;
    private final @Nullable String group;
    private final @Nullable List<Duration> retryDelays;
    private final @Nullable Duration timeout;

    /**
     * Returns a message that is due now and gets a generated id. The payload is serialized to JSON when the message is
     * scheduled.
     */
    public static DelayedMessage of(Object payload) {
        if (payload instanceof DelayedMessage) {
            throw new IllegalArgumentException(
                    "A DelayedMessage is not a payload. Call schedule(queueCode, message.after(delay)).");
        }
        return builder()
                .payload(Validation.requireNonNull(payload, "payload"))
                .delay(Duration.ZERO)
                .headers(Map.of())
                .build();
    }

    /** Sets the id, which identifies the message within its queue: any text of 1 to 256 characters. */
    public DelayedMessage id(String id) {
        return toBuilder().id(Validation.checkId(id)).build();
    }

    /** Returns the id, or empty if one is to be generated. */
    public Optional<String> id() {
        return Optional.ofNullable(id);
    }

    /** Makes the message due {@code delay} after Redis stores it, at most 100 years. A negative delay means now. */
    public DelayedMessage after(Duration delay) {
        return toBuilder().delay(Validation.checkDelay(delay)).dueAt(null).build();
    }

    /** Makes the message due at {@code dueAt} on Redis's clock, at most 100 years ahead. A past instant means now. */
    public DelayedMessage at(Instant dueAt) {
        return toBuilder()
                .delay(Duration.ZERO)
                .dueAt(Validation.checkDueAt(dueAt))
                .build();
    }

    /**
     * Keeps a waiting or running message with the same id, rather than replacing it. A handler can still use this, on its
     * own thread, to schedule the next message for the id that it is handling. That does not apply to {@code onDead}, a
     * replayed occurrence, an in-doubt copy, an attempt that has timed out or lost its lease, or a recurring message
     * with further occurrences.
     */
    public DelayedMessage ifAbsent() {
        return toBuilder().ifAbsent(true).build();
    }

    /** Sets a header. A message has at most 64 headers, whose names and values total at most 8,192 characters. */
    public DelayedMessage header(String name, String value) {
        Map<String, String> updatedHeaders = new LinkedHashMap<>(headers);
        updatedHeaders.put(
                Validation.requireNonNull(name, "header name"), Validation.requireNonNull(value, "header value"));
        return toBuilder()
                .headers(Collections.unmodifiableMap(Validation.checkHeaders(updatedHeaders)))
                .build();
    }

    /**
     * Makes the message recur by {@code rule}, starting from its due time. Cancelling its id ends the series.
     * Scheduling the id again with an equal rule and the same group replaces the payload and headers, but keeps the
     * next fire time and the occurrence count, unless {@link #at} sets a different start. Another rule continues after
     * the last completed occurrence. For a series that has finished with an equal rule and start in the last 400 days, and
     * for a rule that has no occurrence left, the outcome is {@link Outcome#KEPT}. A future end before {@link #at} is rejected.
     */
    public DelayedMessage repeat(Repeat rule) {
        return toBuilder().repeat(Validation.requireNonNull(rule, "rule")).build();
    }

    /** Returns the recurrence rule, or empty if the message does not recur. */
    public Optional<Repeat> repeat() {
        return Optional.ofNullable(repeat);
    }

    /**
     * Drops the message if an attempt cannot start within {@code expiry} after {@link Delivery#scheduledFor()}, on
     * Redis's clock. This also applies to retries, and separately to each occurrence of a recurring message. It
     * overrides the queue's {@code expire-after}.
     *
     * @param expiry 1 millisecond to 100 years
     */
    public DelayedMessage expireAfter(Duration expiry) {
        return toBuilder()
                .expireAfter(Validation.checkTimeLimit(expiry, "expiry"))
                .build();
    }

    /** Returns the value passed to {@link #expireAfter(Duration)}, if any. */
    public Optional<Duration> expireAfter() {
        return Optional.ofNullable(expireAfter);
    }

    /**
     * Sets the maximum wait of a debounce. However often the waiting message is replaced, it is due at most
     * {@code limit} after the first of those calls, with the latest payload. That period restarts once the message is
     * claimed or cancelled. A recurring message cannot have a maximum wait.
     *
     * @param limit 1 millisecond to 100 years
     */
    public DelayedMessage maxWait(Duration limit) {
        return toBuilder().maxWait(Validation.checkTimeLimit(limit, "maxWait")).build();
    }

    /** Returns the value passed to {@link #maxWait(Duration)}, if any. */
    public Optional<Duration> maxWait() {
        return Optional.ofNullable(maxWait);
    }

    /**
     * Assigns the message to a group, such as its order or its tenant. By default the messages of a group are handled
     * one at a time in order of their scheduled times, and groups are served round-robin. A queue with several
     * partitions rejects a grouped message when it is scheduled.
     *
     * @param group any text of 1 to 256 characters
     */
    public DelayedMessage group(String group) {
        return toBuilder().group(Validation.checkGroup(group)).build();
    }

    /** Returns the group, if any. */
    public Optional<String> group() {
        return Optional.ofNullable(group);
    }

    /** Like {@link #retryDelays(List)}. */
    public DelayedMessage retryDelays(Duration... delays) {
        return retryDelays(Arrays.asList(Validation.requireNonNull(delays, "retryDelays")));
    }

    /**
     * Overrides the queue's {@code retry-delays}: the message gets one retry for each delay, and then becomes a dead
     * letter. The queue's {@code retry-jitter} still applies. The delays apply to each occurrence of a recurring
     * message, and after a replay or a move, but not to {@code onDead}.
     *
     * @param delays up to 100 delays, each 0 to 100 years; an empty list disables retries
     */
    public DelayedMessage retryDelays(List<Duration> delays) {
        if (Validation.requireNonNull(delays, "retryDelays").size() > MAX_RETRY_COUNT) {
            throw new IllegalArgumentException(
                    "The retryDelays must have at most " + MAX_RETRY_COUNT + " elements, but have " + delays.size());
        }
        return toBuilder()
                .retryDelays(delays.stream().map(Validation::checkRetryDelay).toList())
                .build();
    }

    /** Returns the delays passed to {@link #retryDelays(List)}, if any. */
    public Optional<List<Duration>> retryDelays() {
        return Optional.ofNullable(retryDelays);
    }

    /**
     * Overrides the queue's {@code timeout} for each attempt: of each occurrence, and after a replay or a move, but not
     * of {@code onDead}. A batch has the shortest timeout of its messages. If it exceeds that, each message runs next
     * as a batch of one with its own timeout, and uses no retry.
     *
     * @param timeout 1 millisecond to 100 years
     */
    public DelayedMessage timeout(Duration timeout) {
        return toBuilder()
                .timeout(Validation.checkTimeLimit(timeout, "timeout"))
                .build();
    }

    /** Returns the value passed to {@link #timeout(Duration)}, if any. */
    public Optional<Duration> timeout() {
        return Optional.ofNullable(timeout);
    }

    /** Returns the payload passed to {@link #of}. */
    public Object payload() {
        return payload;
    }

    /** Returns the delay, which applies only if {@link #dueAt()} is empty. */
    public Duration delay() {
        return delay;
    }

    /** Returns the instant passed to {@link #at}, if any. */
    public Optional<Instant> dueAt() {
        return Optional.ofNullable(dueAt);
    }

    /** Returns whether {@link #ifAbsent()} was called. */
    public boolean isIfAbsent() {
        return ifAbsent;
    }

    /** Returns the headers as an unmodifiable map. */
    public Map<String, String> headers() {
        return headers;
    }

    /** Returns a description without the payload and headers, which is safe to log. */
    @Override
    public String toString() {
        return "DelayedMessage[id=" + (id == null ? "generated" : LogSanitizer.quote(id))
                + (dueAt == null ? ", after=" + delay : ", at=" + dueAt) + (repeat == null ? "" : ", " + repeat) + "]";
    }
}
