package io.delayqueue.internal.redis.codec;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/**
 * The preprocessed scripts that the build adds to the jar, because preprocessing would delay an application's start-up
 * by seconds. An entry's lines are the checksum of the script's text, the SHA-1 and the key names; the source follows.
 * The checksum invalidates the entry when a Lua file changes without a build.
 */
public final class LuaScriptCache {

    private static final String DIRECTORY = "preprocessed/";

    private LuaScriptCache() {}

    /** Writes an entry for each script in the classes directory {@code args[0]}. The build calls it after compilation. */
    public static void main(String[] args) throws IOException {
        Path rootDirectory = Path.of(args[0], LuaResources.ROOT);
        for (String name : listScriptNames(rootDirectory)) {
            String text = LuaResources.readWithIncludes(name);
            Path file = rootDirectory.resolve(DIRECTORY + name + LuaResources.EXTENSION);
            Files.createDirectories(file.getParent());
            Files.writeString(file, encodeEntry(LuaPreprocessor.preprocess(name, text), text));
        }
    }

    /** Returns null unless there is an entry that was created from {@code text}. */
    static @Nullable LuaScript findScript(String name, String text) {
        String entry = LuaResources.findText(DIRECTORY + name);
        return entry == null ? null : decodeEntry(name, entry, text);
    }

    static String encodeEntry(LuaScript script, String text) {
        return String.join(
                "\n", computeChecksum(text), script.sha(), String.join(" ", script.keyNames()), script.source());
    }

    static @Nullable LuaScript decodeEntry(String name, String entry, String text) {
        String[] fields = entry.split("\n", 4);
        if (!fields[0].equals(computeChecksum(text))) {
            return null;
        }
        return new LuaScript(
                name, fields[3], fields[1], fields[2].isEmpty() ? List.of() : List.of(fields[2].split(" ", -1)));
    }

    static List<String> listScriptNames(Path rootDirectory) throws IOException {
        try (Stream<Path> files = Files.walk(rootDirectory)) {
            return files.map(file -> rootDirectory.relativize(file).toString().replace('\\', '/'))
                    .filter(name -> name.endsWith(LuaResources.EXTENSION)
                            && !name.startsWith("include/")
                            && !name.startsWith(DIRECTORY))
                    .map(name -> name.replace(LuaResources.EXTENSION, ""))
                    .toList();
        }
    }

    private static String computeChecksum(String text) {
        CRC32 checksum = new CRC32();
        checksum.update(text.getBytes(UTF_8));
        return Long.toHexString(checksum.getValue());
    }
}
