package io.delayqueue.internal.redis.codec;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Decodes strings that a script has packed with {@code cmsgpack.pack}. One packed string costs Redis and Redisson much
 * less than an array reply with the same elements.
 */
final class MessagePackDecoder {

    private static final int FIXSTR = 0xA0;
    private static final int MAX_FIXSTR_LENGTH = 31;
    private static final int STR_8 = 0xD9;
    private static final int STR_16 = 0xDA;
    private static final int ARRAY_16 = 0xDC;

    private MessagePackDecoder() {}

    /** Returns the first {@code count} elements of an array. Its length and each string's must be less than 65,536. */
    static List<byte[]> decodeStrings(byte[] packedArray, int count) {
        if (count == 0) {
            return List.of();
        }
        ByteBuffer in = ByteBuffer.wrap(packedArray);
        in.position(Byte.toUnsignedInt(packedArray[0]) == ARRAY_16 ? 1 + Character.BYTES : 1);
        List<byte[]> strings = new ArrayList<>(count);
        for (int i = 0; i < count; i++) {
            byte[] string = new byte[readStringLength(in)];
            in.get(string);
            strings.add(string);
        }
        return strings;
    }

    private static int readStringLength(ByteBuffer in) {
        int type = Byte.toUnsignedInt(in.get());
        if (type >= FIXSTR && type <= FIXSTR + MAX_FIXSTR_LENGTH) {
            return type - FIXSTR;
        }
        return switch (type) {
            case STR_8 -> Byte.toUnsignedInt(in.get());
            case STR_16 -> in.getChar();
            default ->
                throw new IllegalArgumentException("Expected a MessagePack string, but the type byte is " + type);
        };
    }
}
