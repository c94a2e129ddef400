package io.delayqueue.internal.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.delayqueue.MessageSummary;
import io.delayqueue.internal.support.Validation;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The key under which a message is stored. An id's <i>primary</i> message is the one that schedule, reschedule and
 * cancel address; its key is the id alone. Further entries with that id have a suffix. Keys are ordered by their
 * unsigned bytes, as in Redis.
 *
 * <p>A <i>qualified id</i> addresses one entry with a suffix: it is the id, {@code #} and a qualifier. Ids are arbitrary
 * text, so a stored message whose own id is equal to it takes precedence.
 *
 * @param suffix null for the primary message; empty for an in-doubt copy (see {@link #ofInDoubtCopy}); a dead letter's
 *     {@code ref} (its time and serial number) for its dead-letter callback; {@code replay-} and that {@code ref} for a
 *     replayed occurrence of a recurring message; {@code run-}, a time and a serial number for an extra run of one
 */
public record MessageKey(String id, @Nullable String suffix) implements Comparable<MessageKey> {

    /** Precedes the suffix. This byte never occurs in UTF-8. */
    private static final byte ID_SEPARATOR = (byte) 0xFF;

    private static final String COPY_QUALIFIER = "in-doubt-copy";
    private static final String CALLBACK_PREFIX = "callback-";
    private static final String EXTRA_RUN_PREFIX = "run-";
    private static final Pattern QUALIFIER =
            Pattern.compile(COPY_QUALIFIER + "|(replay|run|callback)-[0-9]{13}-[0-9]{12}");

    /** Returns the key of the id's primary message. */
    public static MessageKey of(String id) {
        return new MessageKey(id, null);
    }

    /** Returns the key for a message from a transaction with an unknown outcome, if its id is already in use. */
    public static MessageKey ofInDoubtCopy(String id) {
        return new MessageKey(id, "");
    }

    /** Returns the key of an extra run of a series, which was requested at {@code timeMillis}. */
    public static MessageKey ofExtraRun(String id, long timeMillis, long serial) {
        return new MessageKey(id, EXTRA_RUN_PREFIX + String.format(Locale.ROOT, "%013d-%012d", timeMillis, serial));
    }

    /** Decodes the result of {@link #toBytes()}. */
    public static MessageKey fromBytes(byte[] bytes) {
        int separatorIndex = 0;
        while (separatorIndex < bytes.length && bytes[separatorIndex] != ID_SEPARATOR) {
            separatorIndex++;
        }
        String suffix = separatorIndex == bytes.length
                ? null
                : new String(bytes, separatorIndex + 1, bytes.length - separatorIndex - 1, UTF_8);
        return new MessageKey(new String(bytes, 0, separatorIndex, UTF_8), suffix);
    }

    /** Decodes the result of {@link #toQualifiedId()}. Any other text is the id of a primary message. */
    public static MessageKey fromQualifiedId(String text) {
        int separatorIndex = text.lastIndexOf('#');
        if (separatorIndex < 1
                || !QUALIFIER
                        .matcher(text)
                        .region(separatorIndex + 1, text.length())
                        .matches()) {
            return of(text);
        }
        String qualifier = text.substring(separatorIndex + 1);
        return new MessageKey(
                text.substring(0, separatorIndex),
                qualifier.equals(COPY_QUALIFIER) ? "" : qualifier.replace(CALLBACK_PREFIX, ""));
    }

    /** Checks an id or a qualified id, whose qualifier does not count towards the maximum length. */
    public static String checkQualifiedId(@Nullable String text) {
        String value = Validation.requireNonNull(text, "id");
        Validation.checkId(fromQualifiedId(value).id());
        return value;
    }

    /** Returns the id that addresses only this entry. For the primary message that is the id itself. */
    public String toQualifiedId() {
        return suffix == null ? id : id + "#" + (suffix.isEmpty() ? COPY_QUALIFIER : toRef());
    }

    /**
     * Returns the {@code MessageSummary.id()} of a waiting or running entry. An in-doubt copy shows its plain id, by
     * which an application looks up whether the transaction committed.
     */
    public String toSummaryId() {
        return "".equals(suffix) ? id : toQualifiedId();
    }

    /** Returns the summary of a message that blocks its group, with an id that addresses only that message. */
    public static MessageSummary withQualifiedId(MessageSummary summary) {
        MessageKey copyKey = ofInDoubtCopy(summary.id());
        return !summary.ref().equals(copyKey.toRef())
                ? summary
                : new MessageSummary(
                        summary.queueCode(),
                        copyKey.toQualifiedId(),
                        summary.ref(),
                        summary.state(),
                        summary.note(),
                        summary.dueAt(),
                        summary.size(),
                        summary.attempts(),
                        summary.failedAt(),
                        summary.error(),
                        summary.schedule(),
                        summary.group(),
                        summary.onDeadFailure());
    }

    /** Returns the {@code MessageSummary.ref()} of a waiting or running entry. */
    public String toRef() {
        if (suffix == null) {
            return "timer";
        }
        return suffix.isEmpty() ? "in-doubt" : isOneOffRun() ? suffix : CALLBACK_PREFIX + suffix;
    }

    /** Returns whether this key has no suffix, and so belongs to the id's primary message. */
    public boolean isPrimary() {
        return suffix == null;
    }

    /** Returns what the entry under this key is delivered as. */
    public DeliveryKind getKind() {
        return suffix == null || suffix.isEmpty() || isOneOffRun()
                ? DeliveryKind.MESSAGE
                : DeliveryKind.DEAD_LETTER_CALLBACK;
    }

    /** Returns whether the entry is a dead-lettered occurrence of a recurring message that was replayed. */
    public boolean isReplay() {
        return suffix != null && suffix.startsWith("replay-");
    }

    /** Returns whether the entry is an extra run of a recurring message. */
    public boolean isExtraRun() {
        return suffix != null && suffix.startsWith(EXTRA_RUN_PREFIX);
    }

    /** Returns whether the entry is a replay or an extra run. Both never expire, and are cancelled with their series. */
    public boolean isOneOffRun() {
        return isReplay() || isExtraRun();
    }

    /** Returns the note that this kind of entry always has, or {@code defaultNote}. */
    public MessageSummary.@Nullable Note resolveNote(MessageSummary.@Nullable Note defaultNote) {
        return isReplay() ? MessageSummary.Note.REPLAYED : isExtraRun() ? MessageSummary.Note.EXTRA_RUN : defaultNote;
    }

    /** Returns the stored form of the key. */
    public byte[] toBytes() {
        byte[] idBytes = id.getBytes(UTF_8);
        if (suffix == null) {
            return idBytes;
        }
        byte[] suffixBytes = suffix.getBytes(UTF_8);
        return ByteBuffer.allocate(idBytes.length + 1 + suffixBytes.length)
                .put(idBytes)
                .put(ID_SEPARATOR)
                .put(suffixBytes)
                .array();
    }

    @Override
    public int compareTo(MessageKey other) {
        return Arrays.compareUnsigned(toBytes(), other.toBytes());
    }
}
