package io.delayqueue.internal.redis.codec;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Reads Lua files from the classpath. A name is a path relative to {@link #ROOT}, without {@link #EXTENSION}. */
final class LuaResources {

    static final String ROOT = "io/delayqueue/internal/redis/";
    static final String EXTENSION = ".lua";

    private static final String INCLUDE_DIRECTIVE = "--include ";

    /** Many scripts share an include, and each lookup searches the classpath. Has each file's text, split at its includes. */
    private static final Map<String, String[]> SECTIONS_BY_NAME = new ConcurrentHashMap<>();

    private LuaResources() {}

    /** Returns the text of a script. A line {@code --include x} is replaced by {@code include/x.lua}, at most once. */
    static String readWithIncludes(String name) {
        StringBuilder text = new StringBuilder();
        appendWithIncludes(name, new HashSet<>(), text);
        return text.toString();
    }

    /** Returns null if the resource does not exist. */
    static @Nullable String findText(String name) {
        try (InputStream in = LuaResources.class.getResourceAsStream("/" + ROOT + name + EXTENSION)) {
            return in == null ? null : new String(in.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void appendWithIncludes(String name, Set<String> includedNames, StringBuilder text) {
        String[] sections = SECTIONS_BY_NAME.computeIfAbsent(name, LuaResources::readSections);
        text.append(sections[0]);
        for (int i = 1; i < sections.length; i += 2) {
            if (includedNames.add(sections[i])) {
                appendWithIncludes("include/" + sections[i], includedNames, text);
            }
            text.append(sections[i + 1]);
        }
    }

    /** Returns code and include names alternately. It uses no regular expression, which is slow in a JVM that is starting. */
    private static String[] readSections(String name) {
        String text = Objects.requireNonNull(findText(name), name).replace("\r\n", "\n");
        List<String> sections = new ArrayList<>();
        int endIndex = 0;
        for (int index = text.indexOf(INCLUDE_DIRECTIVE);
                index >= 0;
                index = text.indexOf(INCLUDE_DIRECTIVE, index + 1)) {
            if (index == 0 || text.charAt(index - 1) == '\n') {
                sections.add(text.substring(endIndex, index));
                endIndex = text.indexOf('\n', index);
                sections.add(text.substring(index + INCLUDE_DIRECTIVE.length(), endIndex));
            }
        }
        sections.add(text.substring(endIndex));
        return sections.toArray(new String[0]);
    }
}
