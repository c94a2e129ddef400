package io.delayqueue.test.memory;

/**
 * The sort key of a message within its group. {@code serial} orders equal times by call order.
 *
 * @param unblockedTimeMillis the value of {@code timeMillis} before the message began to block its group
 */
record SequenceKey(long timeMillis, long serial, long unblockedTimeMillis) implements Comparable<SequenceKey> {

    /** The time of a message that blocks its group. It sorts before all others. */
    static final long BLOCKING_TIME_MILLIS = 0;

    SequenceKey toBlocking() {
        return new SequenceKey(BLOCKING_TIME_MILLIS, serial, unblockedTimeMillis);
    }

    SequenceKey toUnblocked() {
        return new SequenceKey(unblockedTimeMillis, serial, unblockedTimeMillis);
    }

    @Override
    public int compareTo(SequenceKey other) {
        return timeMillis != other.timeMillis
                ? Long.compare(timeMillis, other.timeMillis)
                : Long.compare(serial, other.serial);
    }
}
