package io.delayqueue.internal.feed;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;

/** Strictly decodes UTF-8 that other programs wrote. */
public final class Utf8 {

    private Utf8() {}

    /** Decodes {@code bytes} without a leading byte order mark. Throws IllegalArgumentException if malformed. */
    public static String decode(byte[] bytes) {
        try {
            String text = UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
            return text.startsWith("\uFEFF") ? text.substring(1) : text;
        } catch (CharacterCodingException e) {
            throw new IllegalArgumentException("The item is not valid UTF-8", e);
        }
    }
}
