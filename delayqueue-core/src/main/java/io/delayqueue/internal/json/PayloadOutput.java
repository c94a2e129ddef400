package io.delayqueue.internal.json;

import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Buffers the JSON of one payload up to {@code maxBytes}, and records the runtime class of each serialized object for
 * {@link RoundTripValidator}. Not thread-safe.
 */
public final class PayloadOutput extends OutputStream {

    private static final byte[] EMPTY_BYTES = {};

    private final long maxBytes;
    private final @Nullable Set<FieldType> verifiedFieldTypes;
    private @Nullable Set<FieldType> unverifiedFieldTypes;
    private byte[] buffer = EMPTY_BYTES;
    private int size;
    private boolean overflowed;
    private boolean typeIdsEnabled = true;

    /** A field name and the runtime class of an object in that field. The name is empty for the root object. */
    record FieldType(String field, Class<?> type) {}

    /** Creates a buffer that records the field types not in {@code verifiedFieldTypes}, or none if that is null. */
    PayloadOutput(long maxBytes, @Nullable Set<FieldType> verifiedFieldTypes) {
        this.maxBytes = maxBytes;
        this.verifiedFieldTypes = verifiedFieldTypes;
    }

    /** Creates an unbounded buffer whose JSON has only the type ids that Jackson itself writes. */
    static PayloadOutput createWithoutTypeIds() {
        PayloadOutput out = new PayloadOutput(Integer.MAX_VALUE, null);
        out.typeIdsEnabled = false;
        return out;
    }

    /** Returns whether the generator must add the type ids that Jackson omits. */
    public boolean isTypeIdsEnabled() {
        return typeIdsEnabled;
    }

    /** Records that {@code field} (null for the root) holds a {@code type}, directly or in a collection or map. */
    public void recordFieldType(@Nullable String field, Class<?> type) {
        if (verifiedFieldTypes == null) {
            return;
        }
        FieldType fieldType = new FieldType(field == null ? "" : field, type);
        if (!verifiedFieldTypes.contains(fieldType)) {
            if (unverifiedFieldTypes == null) {
                unverifiedFieldTypes = new HashSet<>();
            }
            unverifiedFieldTypes.add(fieldType);
        }
    }

    @Override
    public void write(int value) throws IOException {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] source, int offset, int length) throws IOException {
        long requiredBytes = (long) size + length;
        if (requiredBytes > maxBytes) {
            overflowed = true;
            throw new IOException("The payload's JSON exceeds maxBytes=" + maxBytes);
        }
        if (requiredBytes > buffer.length) {
            // Jackson writes a small payload in one call, so the size is exact and toByteArray need not copy.
            buffer = Arrays.copyOf(buffer, (int) Math.min(maxBytes, Math.max(requiredBytes, 2L * size)));
        }
        System.arraycopy(source, offset, buffer, size, length);
        size += length;
    }

    boolean hasOverflowed() {
        return overflowed;
    }

    Set<FieldType> getUnverifiedFieldTypes() {
        return unverifiedFieldTypes == null ? Set.of() : unverifiedFieldTypes;
    }

    byte[] toByteArray() {
        return size == buffer.length ? buffer : Arrays.copyOf(buffer, size);
    }
}
