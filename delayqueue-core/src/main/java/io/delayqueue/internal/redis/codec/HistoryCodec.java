package io.delayqueue.internal.redis.codec;

import io.delayqueue.FinishedMessage;
import io.delayqueue.RunResult;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.Settlement;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Encodes and decodes the history of finished messages. The Lua counterpart is {@code include/record-history.lua}.
 *
 * <p>An entry consists of the metadata's length (2 bytes), the key list's length (4), the metadata, the delimited
 * message keys, and the finish time (a double, in epoch ms). The metadata is either one result code that applies to all
 * keys, or for each key a result code (1 byte; 0 if not finished), the attempt count (2) and the requested
 * due time (6).
 *
 * <p>Each key's duration in ms plus 1 follows as a varint, which is 0 if unknown. Trailing values that equal their
 * predecessor are omitted. In the failure log, an entry has one key, and its metadata ends with the error in UTF-8.
 * Version 0.2.0 stores neither, and ignores both.
 */
public final class HistoryCodec {

    static final int METADATA_BYTES = 9;

    private static final int MAX_VARINT_BYTES = 5;
    private static final byte[] EMPTY_BYTES = {};
    private static final byte KEY_DELIMITER = (byte) 0xFE;

    /** A result's stored code is its index in this list plus 1, so the order must not change. */
    private static final List<RunResult> RESULTS = List.of(
            RunResult.DONE,
            RunResult.FAILED,
            RunResult.EXPIRED,
            RunResult.SKIPPED,
            RunResult.CANCELLED,
            RunResult.PURGED);

    private HistoryCodec() {}

    static int toCode(RunResult result) {
        return RESULTS.indexOf(result) + 1;
    }

    /** Returns the metadata of one entry for {@code settlements}, or no bytes if none has a result for the history. */
    static byte[] encodeMetadata(List<Settlement> settlements) {
        ByteBuffer out = ByteBuffer.allocate((METADATA_BYTES + MAX_VARINT_BYTES) * settlements.size());
        int length = METADATA_BYTES * settlements.size();
        out.position(length);
        boolean anyFinished = false;
        long durationMillis = -1;
        for (int i = 0; i < settlements.size(); i++) {
            Settlement settlement = settlements.get(i);
            RunResult result = settlement.getRunResult();
            putResult(out, METADATA_BYTES * i, result, settlement);
            anyFinished |= result != null;
            boolean isChanged = result != null && settlement.durationMillis() != durationMillis;
            durationMillis = isChanged ? settlement.durationMillis() : durationMillis;
            putDuration(out, durationMillis);
            length = isChanged ? out.position() : length;
        }
        return anyFinished ? Arrays.copyOf(out.array(), length) : EMPTY_BYTES;
    }

    /** Returns the metadata for the failure log after its length (2 bytes), or no bytes unless an occurrence failed. */
    static byte[] encodeFailureMetadata(Settlement settlement) {
        String error = settlement.getOccurrenceError();
        if (error == null) {
            return EMPTY_BYTES;
        }
        byte[] errorBytes = error.getBytes(StandardCharsets.UTF_8);
        ByteBuffer out = ByteBuffer.allocate(Character.BYTES + METADATA_BYTES + MAX_VARINT_BYTES + errorBytes.length);
        putResult(out, Character.BYTES, RunResult.FAILED, settlement);
        putDuration(out.position(Character.BYTES + METADATA_BYTES), settlement.durationMillis());
        out.put(errorBytes).putChar(0, (char) (out.position() - Character.BYTES));
        return Arrays.copyOf(out.array(), out.position());
    }

    private static void putResult(ByteBuffer out, int offset, @Nullable RunResult result, Settlement settlement) {
        long attemptCount = Math.min(settlement.getStartedAttemptCount(), Character.MAX_VALUE);
        out.put(offset, (byte) (result == null ? 0 : toCode(result)))
                .putLong(offset + 1, attemptCount << 48 | settlement.claim().scheduledForMillis());
    }

    private static void putDuration(ByteBuffer out, long durationMillis) {
        long value = Math.min(durationMillis + 1, (1L << (7 * MAX_VARINT_BYTES)) - 1);
        for (; value > 0x7F; value >>>= 7) {
            out.put((byte) (value | 0x80));
        }
        out.put((byte) value);
    }

    private static @Nullable Duration getDuration(ByteBuffer in) {
        long value = 0;
        for (int shift = 0, next = -1; next < 0; shift += 7) {
            next = in.get();
            value |= (next & 0x7FL) << shift;
        }
        return value == 0 ? null : Duration.ofMillis(value - 1);
    }

    /** Returns the finished messages with this {@code id} in the concatenated {@code entries}, oldest first. */
    public static List<DecodedMessage> decodeEntries(byte[] entries, String queueCode, String id) {
        List<DecodedMessage> decodedMessages = new ArrayList<>();
        ByteBuffer in = ByteBuffer.wrap(entries);
        while (in.hasRemaining()) {
            int metadataBytes = in.getChar();
            int keysBytes = in.getInt();
            ByteBuffer metadata = in.slice(in.position(), metadataBytes);
            int keysStart = in.position() + metadataBytes;
            List<String> ids = decodeIds(entries, keysStart, keysStart + keysBytes);
            double timeMillis = in.position(keysStart + keysBytes).getDouble();
            for (int i = 0; i < ids.size(); i++) {
                if (ids.get(i).equals(id) && metadata.get(metadataBytes == 1 ? 0 : METADATA_BYTES * i) != 0) {
                    Instant finishedAt = Instant.ofEpochMilli((long) timeMillis);
                    decodedMessages.add(new DecodedMessage(
                            timeMillis, decodeFinishedMessage(queueCode, id, finishedAt, metadata, i, ids.size())));
                }
            }
        }
        return decodedMessages;
    }

    /** Decodes the keys in {@code entries} from {@code start} to {@code end}, each of which is between delimiters. */
    private static List<String> decodeIds(byte[] entries, int start, int end) {
        List<String> ids = new ArrayList<>();
        for (int offset = start + 1, keyStart = offset; offset < end; offset++) {
            if (entries[offset] == KEY_DELIMITER) {
                ids.add(MessageKey.fromBytes(Arrays.copyOfRange(entries, keyStart, offset))
                        .id());
                keyStart = offset + 1;
            }
        }
        return ids;
    }

    private static FinishedMessage decodeFinishedMessage(
            String queueCode, String id, Instant finishedAt, ByteBuffer metadata, int keyIndex, int keyCount) {
        if (metadata.limit() == 1) {
            return new FinishedMessage(
                    queueCode, id, RESULTS.get(metadata.get(0) - 1), finishedAt, null, null, null, null);
        }
        long attemptsAndScheduledFor = metadata.getLong(METADATA_BYTES * keyIndex + 1);
        Duration duration = null;
        metadata.position(METADATA_BYTES * keyCount);
        for (int i = 0; i <= keyIndex && metadata.hasRemaining(); i++) {
            duration = getDuration(metadata);
        }
        return new FinishedMessage(
                queueCode,
                id,
                RESULTS.get(metadata.get(METADATA_BYTES * keyIndex) - 1),
                finishedAt,
                Instant.ofEpochMilli(attemptsAndScheduledFor << 16 >>> 16),
                (int) (attemptsAndScheduledFor >>> 48),
                duration,
                keyCount == 1 && metadata.hasRemaining()
                        ? StandardCharsets.UTF_8.decode(metadata).toString()
                        : null);
    }

    /** A finished message, with its finish time in epoch ms including the fraction. */
    public record DecodedMessage(double timeMillis, FinishedMessage message) {}
}
