package io.delayqueue.internal.producer;

import java.security.SecureRandom;
import java.util.concurrent.atomic.AtomicLong;

/** Generates 22-character base-32 ids that sort by creation time: a timestamp, a counter and a random JVM id. */
public final class IdGenerator {

    private static final String BASE32_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz";
    private static final long NODE_ID = new SecureRandom().nextLong();
    private static final AtomicLong LAST_TIMESTAMP = new AtomicLong();

    private IdGenerator() {}

    public static String nextId() {
        long timestamp = LAST_TIMESTAMP.accumulateAndGet(
                System.currentTimeMillis() << 16, (last, now) -> Math.max(last + 1, now));
        return formatId(timestamp, NODE_ID);
    }

    /** Returns a lower bound of the ids that are generated from {@code epochMillis} on. */
    public static String getMinIdAt(long epochMillis) {
        return formatId(Math.max(0, epochMillis) << 16, 0);
    }

    /** Returns the creation time of an id from {@link #nextId}, in epoch ms. */
    public static long getCreationMillis(String id) {
        long timestamp = 0;
        for (int i = 0; i < 12; i++) {
            timestamp = timestamp << 5 | BASE32_ALPHABET.indexOf(id.charAt(i));
        }
        return timestamp >>> 16;
    }

    private static String formatId(long timestamp, long nodeId) {
        char[] id = new char[22];
        encodeBase32(timestamp, id, 0, 12);
        encodeBase32(nodeId, id, 12, 22);
        return new String(id);
    }

    private static void encodeBase32(long value, char[] id, int fromIndex, int toIndex) {
        for (int i = fromIndex; i < toIndex; i++) {
            id[i] = BASE32_ALPHABET.charAt((int) (value >>> (5 * (toIndex - 1 - i))) & 31);
        }
    }
}
