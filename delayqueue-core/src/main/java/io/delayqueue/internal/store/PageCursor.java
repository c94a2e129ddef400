package io.delayqueue.internal.store;

import io.delayqueue.internal.support.LogSanitizer;
import java.util.Comparator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A keyset cursor: a position in a list that is sorted by {@code score} and then {@code key}. Cursors of different
 * partitions are comparable, and a cursor stays valid after its message is removed.
 *
 * @param key the key's bytes in lower-case hexadecimal, which preserves their order
 */
public record PageCursor(long score, String key) implements Comparable<PageCursor> {

    private static final Pattern CURSOR_PATTERN = Pattern.compile("(\\d{1,16})-((?:[0-9a-f]{2}){1,2100}+)");
    private static final Comparator<PageCursor> COMPARATOR =
            Comparator.comparingLong(PageCursor::score).thenComparing(PageCursor::key);

    /** Parses the result of {@link #encode()}, or throws {@link IllegalArgumentException}. */
    public static PageCursor parse(String encodedCursor) {
        Matcher matcher = CURSOR_PATTERN.matcher(encodedCursor);
        if (!matcher.matches()) {
            throw new IllegalArgumentException(
                    "The cursor must be the 'next' of an earlier page, but is " + LogSanitizer.quote(encodedCursor));
        }
        return new PageCursor(Long.parseLong(matcher.group(1)), matcher.group(2));
    }

    /** Returns the cursor as URL-safe text. */
    public String encode() {
        return score + "-" + key;
    }

    @Override
    public int compareTo(PageCursor other) {
        return COMPARATOR.compare(this, other);
    }
}
