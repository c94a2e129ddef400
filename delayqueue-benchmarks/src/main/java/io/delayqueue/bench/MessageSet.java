package io.delayqueue.bench;

/** A range of numbered messages with 15-character ids, whose payloads are {@code payloadBytes} long as JSON. */
record MessageSet(int firstNumber, int count, int payloadBytes) {

    static final long HOUR_MILLIS = 3_600_000;

    static MessageSet of(int count) {
        return new MessageSet(0, count, 100);
    }

    static String formatId(int messageNumber) {
        return "order-" + Integer.toString(1_000_000_000 + messageNumber).substring(1);
    }

    /** Maps {@code [0, bound)} to itself in shuffled order. {@code bound} must not be a multiple of the prime 7919. */
    static int permuteIndex(long index, long bound) {
        return (int) (index * 7919 % bound);
    }

    MessageSet withFirstNumber(int newFirstNumber) {
        return new MessageSet(newFirstNumber, count, payloadBytes);
    }

    String getId(int index) {
        return formatId(firstNumber + index);
    }

    String createPayload() {
        return "x".repeat(payloadBytes - 2);
    }
}
