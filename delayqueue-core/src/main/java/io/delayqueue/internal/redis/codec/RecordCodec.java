package io.delayqueue.internal.redis.codec;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.delayqueue.internal.redis.codec.AttributeCodec.Attribute;
import io.delayqueue.internal.store.AttemptHistory;
import io.delayqueue.internal.store.MessageBody;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.PoisonCheck;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Encodes and decodes a record: the bytes that Redis stores for one message. The Lua counterparts are
 * {@code include/encode-record.lua} and {@code include/decode-record.lua}.
 *
 * <p>A record is a head followed by a body. Scripts rewrite the head and never parse the body. Numbers are big-endian,
 * and times are doubles in milliseconds, since that is Lua's number type. Sizes below are in bytes.
 *
 * <pre>
 * head PLAIN          type (1)
 * head WITH_OPTIONS   type (1), length of the attributes (2), attributes
 * head WITH_ATTEMPTS  type (1), flags (1), lost leases after the first (1), attempts (4), failures (4),
 *                     time of the last failure (8), length of the rest of the head (4), error text,
 *                     and optionally END_OF_ERROR and attributes
 * attribute           tag (1), length (2), value; in ascending order of tags
 * body                header count (1), each header's name and value as length (2) and UTF-8, payload
 * </pre>
 */
final class RecordCodec {

    private static final byte[] PLAIN_HEAD = {StoredFormat.PLAIN};
    private static final Map<Integer, byte[]> NO_ATTRIBUTES = Map.of();

    private RecordCodec() {}

    /**
     * The content of a record.
     *
     * @param scheduledForMillis the due time that the producer requested, or -1 if the record does not store it
     * @param scheduledDueMillis the due time that the message had when {@code scheduledForMillis} was stored, or -1
     */
    record DecodedRecord(
            AttemptHistory attemptHistory, MessageBody body, long scheduledForMillis, long scheduledDueMillis) {

        /**
         * Returns the requested due time of a message whose current due time is {@code dueMillis}. A reschedule changes
         * the due time without rewriting the record, which invalidates the stored value.
         */
        long getScheduledForMillis(long dueMillis) {
            return dueMillis == scheduledDueMillis ? scheduledForMillis : dueMillis;
        }
    }

    /** Returns the record of a new message. */
    static byte[] encode(MessageBody body) {
        byte[] head = body.options().isEmpty() ? PLAIN_HEAD : encodeOptionsHead(body.options());
        List<byte[]> headerParts = new ArrayList<>();
        int recordBytes = head.length + 1 + body.payload().length;
        for (Map.Entry<String, String> header : body.headers().entrySet()) {
            headerParts.add(header.getKey().getBytes(UTF_8));
            headerParts.add(header.getValue().getBytes(UTF_8));
        }
        for (byte[] headerPart : headerParts) {
            recordBytes += 2 + headerPart.length;
        }
        ByteBuffer record = ByteBuffer.allocate(recordBytes).put(head);
        record.put((byte) body.headers().size());
        for (byte[] headerPart : headerParts) {
            record.putShort((short) headerPart.length).put(headerPart);
        }
        return record.put(body.payload()).array();
    }

    private static byte[] encodeOptionsHead(MessageOptions options) {
        byte[] attributeBytes = AttributeCodec.encodeAttributes(AttributeCodec.toAttributes(options));
        return ByteBuffer.allocate(3 + attributeBytes.length)
                .put(StoredFormat.WITH_OPTIONS)
                .putChar((char) attributeBytes.length)
                .put(attributeBytes)
                .array();
    }

    /** Returns a head without options. The script that receives it adds the stored record's options and body. */
    static byte[] encodeAttemptsHead(AttemptHistory attemptHistory) {
        List<Attribute> attributes = new ArrayList<>(3);
        if (attemptHistory.stackFingerprint() != 0) {
            attributes.add(new Attribute(
                    RecordAttribute.STACK_FINGERPRINT,
                    ByteBuffer.allocate(Long.BYTES)
                            .putLong(attemptHistory.stackFingerprint())
                            .array()));
        }
        PoisonCheck poisonCheck = attemptHistory.poisonCheck();
        if (poisonCheck != null) {
            attributes.add(new Attribute(
                    RecordAttribute.POISON_CHECK,
                    ByteBuffer.allocate(11)
                            .put((byte) poisonCheck.crashCount())
                            .put((byte) poisonCheck.isolatedCrashCount())
                            .put((byte) (poisonCheck.isolated() ? 1 : 0))
                            .putLong(poisonCheck.consumerStartedAtMillis())
                            .array()));
            if (poisonCheck.leaseExpiredAtMillis() != 0) {
                attributes.add(new Attribute(
                        RecordAttribute.POISON_CHECK_EXPIRED_AT,
                        AttributeCodec.encodeMillis(poisonCheck.leaseExpiredAtMillis())));
            }
        }
        byte[] errorBytes = attemptHistory.error().getBytes(UTF_8);
        byte[] attributeBytes = AttributeCodec.encodeAttributes(attributes);
        int variablePartBytes = errorBytes.length + StoredFormat.END_OF_ERROR.length + attributeBytes.length;
        int flags = (attemptHistory.lostLeaseCount() > 0 ? StoredFormat.LOST_LEASE : 0)
                | (attemptHistory.inDoubt() ? StoredFormat.IN_DOUBT : 0)
                | (attemptHistory.batchOfOne() ? StoredFormat.BATCH_OF_ONE : 0);
        return ByteBuffer.allocate(StoredFormat.ATTEMPTS_HEAD_BYTES + variablePartBytes)
                .put(StoredFormat.WITH_ATTEMPTS)
                .put((byte) flags)
                .put((byte) Math.max(0, attemptHistory.lostLeaseCount() - 1))
                .putInt(attemptHistory.attemptCount())
                .putInt(attemptHistory.failureCount())
                .putDouble((double) attemptHistory.failedAtMillis())
                .putInt(variablePartBytes)
                .put(errorBytes)
                .put(StoredFormat.END_OF_ERROR)
                .put(attributeBytes)
                .array();
    }

    /**
     * Decodes a record. A corrupt record yields a message whose payload is the whole record, so that it fails
     * deserialization and becomes a dead letter.
     */
    static DecodedRecord decode(byte[] record) {
        ByteBuffer in = ByteBuffer.wrap(record);
        AttemptHistory attemptHistory = AttemptHistory.NONE;
        try {
            byte headType = in.get();
            Map<Integer, byte[]> attributes = NO_ATTRIBUTES;
            if (headType == StoredFormat.WITH_ATTEMPTS) {
                ByteBuffer counters = readSlice(in, StoredFormat.ATTEMPTS_HEAD_BYTES - 1 - Integer.BYTES);
                ByteBuffer errorAndAttributes = readSlice(in, in.getInt());
                String error = readError(errorAndAttributes);
                attributes = readAttributes(errorAndAttributes);
                attemptHistory = readAttempts(counters, error, attributes);
            } else if (headType == StoredFormat.WITH_OPTIONS) {
                attributes = readAttributes(readSlice(in, in.getChar()));
            }
            MessageBody body = new MessageBody(
                    readHeaders(in),
                    readBytes(in, in.remaining()),
                    attributes.isEmpty() ? MessageOptions.NONE : AttributeCodec.readOptions(attributes));
            return new DecodedRecord(
                    attemptHistory,
                    body,
                    AttributeCodec.getMillis(attributes, RecordAttribute.SCHEDULED_FOR, 0, -1),
                    AttributeCodec.getMillis(attributes, RecordAttribute.SCHEDULED_FOR, 1, -1));
        } catch (BufferUnderflowException | IndexOutOfBoundsException e) {
            return new DecodedRecord(attemptHistory, new MessageBody(Map.of(), record), -1, -1);
        }
    }

    /** Returns the error text, and positions {@code errorAndAttributes} at the first attribute. */
    private static String readError(ByteBuffer errorAndAttributes) {
        for (int index = 1; index < errorAndAttributes.limit(); index++) {
            if (errorAndAttributes.get(index) == StoredFormat.END_OF_ERROR[1]) {
                String error = readString(errorAndAttributes, index - 1);
                errorAndAttributes.position(index + 1);
                return error;
            }
        }
        return readString(errorAndAttributes, errorAndAttributes.limit());
    }

    private static AttemptHistory readAttempts(ByteBuffer counters, String error, Map<Integer, byte[]> attributes) {
        int flags = counters.get();
        int additionalLostLeases = counters.get();
        byte[] stackFingerprint = attributes.get(RecordAttribute.STACK_FINGERPRINT.tag);
        byte[] poisonCheck = attributes.get(RecordAttribute.POISON_CHECK.tag);
        return new AttemptHistory(
                counters.getInt(),
                counters.getInt(),
                (flags & StoredFormat.LOST_LEASE) == 0 ? 0 : 1 + additionalLostLeases,
                (flags & StoredFormat.IN_DOUBT) != 0,
                (long) counters.getDouble(),
                error,
                stackFingerprint == null ? 0 : ByteBuffer.wrap(stackFingerprint).getLong(),
                poisonCheck == null
                        ? null
                        : new PoisonCheck(
                                poisonCheck[0],
                                poisonCheck[1],
                                poisonCheck[2] == 1,
                                ByteBuffer.wrap(poisonCheck).getLong(3),
                                AttributeCodec.getMillis(attributes, RecordAttribute.POISON_CHECK_EXPIRED_AT, 0, 0)),
                (flags & StoredFormat.BATCH_OF_ONE) != 0);
    }

    private static Map<String, String> readHeaders(ByteBuffer in) {
        int headerCount = Byte.toUnsignedInt(in.get());
        if (headerCount == 0) {
            return Map.of();
        }
        Map<String, String> headers = new LinkedHashMap<>();
        for (int i = 0; i < headerCount; i++) {
            headers.put(readString(in, in.getChar()), readString(in, in.getChar()));
        }
        return Collections.unmodifiableMap(headers);
    }

    private static String readString(ByteBuffer in, int length) {
        return new String(readBytes(in, length), UTF_8);
    }

    private static byte[] readBytes(ByteBuffer in, int length) {
        byte[] bytes = new byte[length];
        in.get(bytes);
        return bytes;
    }

    private static ByteBuffer readSlice(ByteBuffer in, int length) {
        ByteBuffer slice = in.slice(in.position(), length);
        in.position(in.position() + length);
        return slice;
    }

    private static Map<Integer, byte[]> readAttributes(ByteBuffer in) {
        Map<Integer, byte[]> attributes = new TreeMap<>();
        while (in.hasRemaining()) {
            int tag = Byte.toUnsignedInt(in.get());
            attributes.put(tag, readBytes(in, in.getChar()));
        }
        return attributes;
    }
}
