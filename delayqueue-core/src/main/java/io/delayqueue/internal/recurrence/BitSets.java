package io.delayqueue.internal.recurrence;

import java.util.stream.IntStream;

/** Operations on a {@code long} used as a bit set, in which bit n represents the number n (0 to 63). */
final class BitSets {

    private BitSets() {}

    static long ofRange(int firstIndex, int lastIndex) {
        return (-1L >>> (63 - lastIndex)) & (-1L << firstIndex);
    }

    static boolean contains(long bits, int index) {
        return (bits >>> index & 1) != 0;
    }

    /** Returns the lowest set bit at or above {@code index}, or 64 if there is none. */
    static int nextSetBit(long bits, int index) {
        return Long.numberOfTrailingZeros(bits & (-1L << index));
    }

    /** Returns the number of set bits below {@code index}. */
    static int countBelow(long bits, int index) {
        return Long.bitCount(bits & ~(-1L << index));
    }

    static IntStream stream(long bits) {
        return IntStream.iterate(nextSetBit(bits, 0), index -> index < 63, index -> nextSetBit(bits, index + 1));
    }
}
