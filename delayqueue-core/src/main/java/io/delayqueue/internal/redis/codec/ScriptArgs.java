package io.delayqueue.internal.redis.codec;

import static java.nio.charset.StandardCharsets.UTF_8;

/** Encodes the text arguments of Lua scripts. */
public final class ScriptArgs {

    private ScriptArgs() {}

    /** Returns {@code value.toString()} in UTF-8. */
    public static byte[] encodeArg(Object value) {
        return value.toString().getBytes(UTF_8);
    }
}
