package io.delayqueue.internal.redis.codec;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.SerializedRecurrence;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Encodes the attributes of a record's head, and converts {@link MessageOptions} to and from them. */
final class AttributeCodec {

    private AttributeCodec() {}

    @SuppressWarnings("ArrayRecordComponent")
    record Attribute(RecordAttribute type, byte[] value) {}

    /** Returns the attributes of {@code options}, in ascending order of tags. */
    static List<Attribute> toAttributes(MessageOptions options) {
        List<Attribute> attributes = new ArrayList<>(4);
        if (options.series() != null) {
            attributes.add(new Attribute(RecordAttribute.RULE, options.series().rule()));
            attributes.add(new Attribute(
                    RecordAttribute.RECURRENCE_STATE, options.series().recurrenceState()));
        }
        if (options.expireAfter() != null) {
            attributes.add(new Attribute(
                    RecordAttribute.EXPIRY, encodeMillis(options.expireAfter().toMillis())));
        }
        if (options.maxWait() != null) {
            attributes.add(new Attribute(
                    RecordAttribute.MAX_WAIT, encodeMillis(options.maxWait().toMillis())));
        }
        if (options.group() != null) {
            attributes.add(new Attribute(RecordAttribute.GROUP, options.group().getBytes(UTF_8)));
        }
        if (options.retryDelays() != null) {
            ByteBuffer delays =
                    ByteBuffer.allocate(Double.BYTES * options.retryDelays().size());
            options.retryDelays().forEach(delay -> delays.putDouble((double) delay.toMillis()));
            attributes.add(new Attribute(RecordAttribute.RETRY_DELAYS, delays.array()));
        }
        if (options.timeout() != null) {
            attributes.add(new Attribute(
                    RecordAttribute.TIMEOUT, encodeMillis(options.timeout().toMillis())));
        }
        return attributes;
    }

    static MessageOptions readOptions(Map<Integer, byte[]> attributes) {
        byte[] rule = attributes.get(RecordAttribute.RULE.tag);
        byte[] recurrenceState = attributes.get(RecordAttribute.RECURRENCE_STATE.tag);
        byte[] group = attributes.get(RecordAttribute.GROUP.tag);
        byte[] retryDelays = attributes.get(RecordAttribute.RETRY_DELAYS.tag);
        return new MessageOptions(
                rule == null || recurrenceState == null ? null : new SerializedRecurrence(rule, recurrenceState),
                getDuration(attributes, RecordAttribute.EXPIRY),
                getDuration(attributes, RecordAttribute.MAX_WAIT),
                group == null ? null : new String(group, UTF_8),
                retryDelays == null ? null : decodeDurations(retryDelays),
                getDuration(attributes, RecordAttribute.TIMEOUT));
    }

    private static List<Duration> decodeDurations(byte[] value) {
        List<Duration> durations = new ArrayList<>(value.length / Double.BYTES);
        ByteBuffer in = ByteBuffer.wrap(value);
        while (in.hasRemaining()) {
            durations.add(Duration.ofMillis((long) in.getDouble()));
        }
        return Collections.unmodifiableList(durations);
    }

    /** {@code attributes} must be in ascending order of tags. */
    static byte[] encodeAttributes(List<Attribute> attributes) {
        int sizeBytes = 0;
        for (Attribute attribute : attributes) {
            sizeBytes += 3 + attribute.value().length;
        }
        ByteBuffer out = ByteBuffer.allocate(sizeBytes);
        for (Attribute attribute : attributes) {
            out.put((byte) attribute.type().tag)
                    .putChar((char) attribute.value().length)
                    .put(attribute.value());
        }
        return out.array();
    }

    static byte[] encodeMillis(long millis) {
        return ByteBuffer.allocate(Double.BYTES).putDouble((double) millis).array();
    }

    /** Returns the double at {@code index} in the attribute's value, or {@code defaultMillis} if it is absent. */
    static long getMillis(Map<Integer, byte[]> attributes, RecordAttribute attribute, int index, long defaultMillis) {
        byte[] value = attributes.get(attribute.tag);
        return value == null ? defaultMillis : (long) ByteBuffer.wrap(value).getDouble(index * Double.BYTES);
    }

    private static @Nullable Duration getDuration(Map<Integer, byte[]> attributes, RecordAttribute attribute) {
        return attributes.containsKey(attribute.tag) ? Duration.ofMillis(getMillis(attributes, attribute, 0, 0)) : null;
    }
}
