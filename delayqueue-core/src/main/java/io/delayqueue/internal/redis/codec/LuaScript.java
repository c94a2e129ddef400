package io.delayqueue.internal.redis.codec;

import java.util.List;

/**
 * A Lua script from the classpath, after {@link LuaPreprocessor}.
 *
 * @param name the resource path, relative to {@code ROOT} and without {@code .lua}
 * @param sha the SHA-1 of {@code source} in hex, for EVALSHA
 * @param keyNames the key suffixes, in the order of {@code KEYS}
 */
public record LuaScript(String name, String source, String sha, List<String> keyNames) {

    /** Loads the output of {@link LuaScriptCache}, or preprocesses the script if the cache has no entry for its text. */
    public static LuaScript load(String name) {
        String text = LuaResources.readWithIncludes(name);
        LuaScript cachedScript = LuaScriptCache.findScript(name, text);
        return cachedScript != null ? cachedScript : LuaPreprocessor.preprocess(name, text);
    }

    /** Returns the 1-based code of {@code constant} in script arguments and replies. */
    @SuppressWarnings("EnumOrdinal") // The code is never stored, and scripts resolve it from the same enum.
    static byte toCode(Enum<?> constant) {
        return (byte) (constant.ordinal() + 1);
    }

    public static <E extends Enum<E>> E fromCode(E[] values, int code) {
        return values[code - 1];
    }
}
