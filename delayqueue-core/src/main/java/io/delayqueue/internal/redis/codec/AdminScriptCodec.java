package io.delayqueue.internal.redis.codec;

import static io.delayqueue.internal.redis.codec.ScriptArgs.encodeArg;

import io.delayqueue.ActivitySample;
import io.delayqueue.DeadCause;
import io.delayqueue.DeadFilter;
import io.delayqueue.GroupSummary;
import io.delayqueue.MessageDetails;
import io.delayqueue.MessageSummary;
import io.delayqueue.MessageSummary.Note;
import io.delayqueue.MessageSummary.State;
import io.delayqueue.internal.redis.codec.RecordCodec.DecodedRecord;
import io.delayqueue.internal.store.AdminPartition;
import io.delayqueue.internal.store.AdminPartition.BulkStepResult;
import io.delayqueue.internal.store.AdminPartition.Page;
import io.delayqueue.internal.store.AdminPartition.PageEntry;
import io.delayqueue.internal.store.AdminPartition.SampleSeries;
import io.delayqueue.internal.store.AttemptHistory;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.PageCursor;
import io.delayqueue.internal.store.SerializedRecurrence;
import io.delayqueue.internal.support.SerializedError;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Encodes the arguments and decodes the replies of the admin scripts. {@code include/build-summary-row.lua} defines the
 * columns of a summary row, and {@code include/scan-dead-letters.lua} the filter arguments.
 */
public final class AdminScriptCodec {

    private static final HexFormat HEX = HexFormat.of();

    /** A dead letter's key stores its time in epoch ms as 13 decimal digits. */
    private static final Instant MAX_DEAD_LETTER_TIME = Instant.ofEpochMilli(9_999_999_999_999L);

    private AdminScriptCodec() {}

    public static List<byte[]> encodeCursorArgs(@Nullable PageCursor cursor, Object... extraArgs) {
        List<byte[]> args = new ArrayList<>();
        args.add(encodeArg(cursor == null ? "" : cursor.score()));
        args.add(HEX.parseHex(cursor == null ? "" : cursor.key()));
        Stream.of(extraArgs).map(ScriptArgs::encodeArg).forEach(args::add);
        return args;
    }

    public static List<byte[]> encodeDeadFilterArgs(
            DeadFilter filter, @Nullable PageCursor cursor, Object... extraArgs) {
        List<byte[]> args = encodeCursorArgs(
                cursor,
                Objects.toString(filter.id(), ""),
                Objects.toString(filter.ref(), ""),
                toClampedMillis(Objects.requireNonNullElse(filter.from(), Instant.EPOCH)),
                toClampedMillis(Objects.requireNonNullElse(filter.until(), MAX_DEAD_LETTER_TIME)),
                Objects.toString(filter.errorText(), ""));
        String cause = Objects.toString(filter.cause(), "");
        args.add(cause.equals(DeadCause.NONE) ? encodeArg(cause) : HEX.parseHex(cause));
        Stream.of(extraArgs).map(ScriptArgs::encodeArg).forEach(args::add);
        return args;
    }

    private static long toClampedMillis(Instant time) {
        return DueTime.atOrNow(time.isAfter(MAX_DEAD_LETTER_TIME) ? MAX_DEAD_LETTER_TIME : time)
                .millis();
    }

    public static Page<PageEntry> decodeEntries(String queueCode, ArrayReply reply) {
        return decodePage(
                reply,
                entry -> new PageEntry(decodeCursor(entry.getArray(0)), decodeSummary(queueCode, entry.getArray(1))));
    }

    public static Page<DeadCause> decodeCauses(ArrayReply reply) {
        return decodePage(
                reply,
                row -> new DeadCause(
                        row.getBytes(0).length == 0 ? DeadCause.NONE : HEX.formatHex(row.getBytes(0)),
                        row.getLong(1),
                        Instant.ofEpochMilli(row.getLong(2)),
                        SerializedError.getFirstLine(row.getString(3))));
    }

    public static List<GroupSummary> decodeGroups(String queueCode, ArrayReply rows) {
        return rows.streamArrays()
                .map(row -> new GroupSummary(
                        row.getString(0),
                        row.getLong(1),
                        row.size() > 2 ? MessageKey.withQualifiedId(decodeSummary(queueCode, row.getArray(2))) : null))
                .toList();
    }

    public static <T> Page<T> decodePage(ArrayReply reply, Function<ArrayReply, T> rowDecoder) {
        return new Page<>(reply.getArray(1).streamArrays().map(rowDecoder).toList(), decodeNextCursor(reply));
    }

    /** Decodes the activity samples that {@code include/add-activity-sample.lua} stores. */
    public static SampleSeries decodeSamples(ArrayReply reply) {
        ByteBuffer in = ByteBuffer.wrap(reply.getBytes(1));
        List<ActivitySample> samples = new ArrayList<>();
        if (in.hasRemaining()) {
            Instant lastUpdatedAt = Instant.ofEpochMilli((long) in.getDouble() + 1);
            in.position(3 * Double.BYTES);
            while (in.hasRemaining()) {
                Instant from = Instant.ofEpochMilli((long) in.getDouble());
                Instant intervalEnd = from.plus(AdminPartition.SAMPLE_INTERVAL);
                Instant until = lastUpdatedAt.isBefore(intervalEnd) ? lastUpdatedAt : intervalEnd;
                samples.add(new ActivitySample(
                        from, until, in.getInt(), in.getInt(), Duration.ofMillis((long) in.getFloat())));
            }
        }
        return new SampleSeries(Instant.ofEpochMilli(reply.getLong(0)), samples);
    }

    public static BulkStepResult decodeBulkStepResult(ArrayReply reply) {
        return new BulkStepResult(reply.getLong(1), reply.getLong(2), decodeNextCursor(reply), reply.getLong(3));
    }

    private static @Nullable PageCursor decodeNextCursor(ArrayReply reply) {
        return reply.getArray(0).size() == 0 ? null : decodeCursor(reply.getArray(0));
    }

    private static PageCursor decodeCursor(ArrayReply cursorReply) {
        return new PageCursor(cursorReply.getLong(0), HEX.formatHex(cursorReply.getBytes(1)));
    }

    public static MessageSummary decodeSummary(String queueCode, ArrayReply row) {
        return decodeSummary(
                queueCode,
                row,
                AttemptHistory.NONE
                        .withAttemptCount((int) row.getLong(6))
                        .withFailedAtMillis(row.getLong(7))
                        .withError(row.getString(8)),
                row.getBytes(9).length == 0 ? null : new SerializedRecurrence(row.getBytes(9), row.getBytes(10)),
                row.getString(11).isEmpty() ? null : row.getString(11));
    }

    public static MessageDetails decodeDetails(String queueCode, ArrayReply reply) {
        DecodedRecord record = RecordCodec.decode(reply.getBytes(1));
        String error = SerializedError.formatStackTrace(
                reply.getString(2).isEmpty() ? record.attemptHistory().error() : reply.getString(2),
                reply.getString(3));
        return new MessageDetails(
                decodeSummary(
                        queueCode,
                        reply.getArray(0),
                        record.attemptHistory(),
                        record.body().options().series(),
                        record.body().options().group()),
                error.isEmpty() ? null : error,
                record.body().headers(),
                record.body().payload());
    }

    private static MessageSummary decodeSummary(
            String queueCode,
            ArrayReply row,
            AttemptHistory attemptHistory,
            @Nullable SerializedRecurrence serializedRecurrence,
            @Nullable String group) {
        MessageKey key = MessageKey.fromBytes(row.getBytes(0));
        State state = State.valueOf(row.getString(1));
        Note defaultNote = attemptHistory.inDoubt() ? Note.IN_DOUBT : null;
        Note note = switch (row.getString(3)) {
            case "" -> defaultNote;
            case "BLOCKED" -> defaultNote != null ? defaultNote : Note.AFTER_RUN;
            case "BLOCKED_BY_HOLD" -> defaultNote != null ? defaultNote : Note.AFTER_TRANSACTION;
            default -> Note.valueOf(row.getString(3));
        };
        SerializedRecurrence series = key.isPrimary() ? serializedRecurrence : null;
        Instant dueAt = toInstantOrNull(row.getLong(4));
        return new MessageSummary(
                queueCode,
                state == State.DEAD ? key.id() : key.toSummaryId(),
                row.getString(2),
                state,
                key.resolveNote(note),
                state == State.DEAD
                        ? null
                        : series != null && state == State.WAITING ? series.resolveDueAt(dueAt) : dueAt,
                row.getLong(5),
                attemptHistory.attemptCount() < 0 ? null : attemptHistory.attemptCount(),
                toInstantOrNull(attemptHistory.failedAtMillis()),
                SerializedError.getFirstLine(state == State.DEAD ? row.getString(8) : attemptHistory.error()),
                series != null ? series.toSummary(dueAt, row.getLong(13) == 1) : null,
                group,
                row.getString(12).isEmpty()
                        ? null
                        : new MessageSummary.OnDeadFailure(SerializedError.formatStackTrace(row.getString(12), "")));
    }

    public static @Nullable Instant toInstantOrNull(long epochMillis) {
        return epochMillis > 0 ? Instant.ofEpochMilli(epochMillis) : null;
    }
}
