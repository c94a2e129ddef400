package io.delayqueue.internal.redis.codec;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Typed access to the elements of a script's array reply. A nil reply is treated as an empty array. */
public record ArrayReply(List<?> items) {

    public static ArrayReply of(@Nullable Object reply) {
        return new ArrayReply(reply == null ? List.of() : (List<?>) reply);
    }

    public int size() {
        return items.size();
    }

    boolean isNil(int index) {
        return items.get(index) == null;
    }

    public long getLong(int index) {
        return (Long) Objects.requireNonNull(items.get(index));
    }

    public byte[] getBytes(int index) {
        return (byte[]) Objects.requireNonNull(items.get(index));
    }

    public String getString(int index) {
        return new String(getBytes(index), UTF_8);
    }

    /** Parses a sorted-set score that is an integer, such as a time in epoch milliseconds. */
    public long getScore(int index) {
        long score = 0;
        for (byte digit : getBytes(index)) {
            if (digit < '0' || digit > '9') {
                // Some servers format round numbers with an exponent.
                return (long) Double.parseDouble(getString(index));
            }
            score = score * 10 + digit - '0';
        }
        return score;
    }

    public ArrayReply getArray(int index) {
        return of(items.get(index));
    }

    public Stream<ArrayReply> streamArrays() {
        return IntStream.range(0, size()).mapToObj(this::getArray);
    }

    public List<String> toStringList() {
        return IntStream.range(0, size()).mapToObj(this::getString).toList();
    }
}
