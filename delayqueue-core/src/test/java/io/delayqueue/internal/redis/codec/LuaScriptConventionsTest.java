package io.delayqueue.internal.redis.codec;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.testbed.RedisServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Checks the conventions that every Lua script must follow. */
class LuaScriptConventionsTest {

    private static final Path SCRIPT_DIRECTORY = Path.of("src/main/resources/io/delayqueue/internal/redis");
    private static final Pattern REDIS_CALL = Pattern.compile("redis\\.p?call\\(\\s*([^,)]*),?\\s*([^,)]*)");
    private static final Set<String> KEYLESS_COMMANDS = Set.of("'TIME'", "'INFO'", "'PUBLISH'");

    static List<String> listScriptNames() throws IOException {
        return LuaScriptCache.listScriptNames(SCRIPT_DIRECTORY);
    }

    /** Writes the preprocessed scripts to disk, where scripts/test runs luacheck on them. */
    @BeforeAll
    static void writeExpandedScripts() throws IOException {
        Path outputDirectory = Files.createDirectories(Path.of("target", "expanded-lua"));
        try (Stream<Path> staleFiles = Files.list(outputDirectory)) {
            for (Path file : staleFiles.toList()) {
                Files.delete(file);
            }
        }
        for (String name : listScriptNames()) {
            Files.writeString(
                    outputDirectory.resolve(name.replace('/', '-') + ".lua"),
                    LuaPreprocessor.expandSource(name, new ArrayList<>()));
        }
    }

    /** Lua limits a function's local variables and upvalues, and an include adds to those of every script that has it. */
    @Test
    void everyScriptCompiles() throws IOException {
        try (RedisServer redis = RedisServer.start()) {
            assertThat(listScriptNames())
                    .allSatisfy(name -> redis.executeCommand(
                            "SCRIPT", "LOAD", LuaScript.load(name).source()));
        }
    }

    @ParameterizedTest
    @MethodSource("listScriptNames")
    void cacheEntryIsValidOnlyForItsText(String name) {
        String text = LuaResources.readWithIncludes(name);
        LuaScript script = LuaPreprocessor.preprocess(name, text);
        String entry = LuaScriptCache.encodeEntry(script, text);

        assertThat(LuaScriptCache.decodeEntry(name, entry, text))
                .isEqualTo(script)
                .isEqualTo(LuaScript.load(name));
        assertThat(LuaScriptCache.decodeEntry(name, entry, text + "return 1")).isNull();
    }

    @Test
    void onlyTopLevelLiteralConstantsAreInlined() {
        String source = """
                local LIMIT, SUFFIX = 5, ':a, b'
                local DERIVED = 2 * LIMIT
                return { 'LIMIT', row.LIMIT, LIMIT_TOO, DERIVED, id .. SUFFIX, SUFFIX:len() }
                """;

        assertThat(LuaConstantInliner.inlineConstants(source)).isEqualTo("""

                local DERIVED = 2 * 5
                return { 'LIMIT', row.LIMIT, LIMIT_TOO, DERIVED, id .. (':a, b'), (':a, b'):len() }
                """);
    }

    @Test
    void lazyFunctionsKeepTheirMeaningAndAreCreatedOnce() throws IOException {
        String source = LuaLazyFunctionRewriter.rewriteFunctions("""
                local callCount
                local function countDown(depth)
                  callCount = (callCount or 0) + 1
                  return depth == 0 and 'countDown' or countDown(depth - 1)
                end
                local separator = ' '
                local function joinWords(...)
                  return table.concat({ ... }, separator)
                end
                local function getRow()
                  return { countDown = countDown }
                end
                local word = getRow().countDown(2)
                return joinWords(word, callCount, tostring(getRow().countDown == countDown))
                """);

        assertThat(source).doesNotContain("local function");
        try (RedisServer redis = RedisServer.start()) {
            assertThat(redis.executeCommand("EVAL", source, "0")).isEqualTo("countDown 3 true");
        }
    }

    /** Some Cluster proxies parse a script's source to route it. */
    @ParameterizedTest
    @MethodSource("listScriptNames")
    void commandsAreLiteralsAndKeysUseKeysArray(String name) {
        assertThat(REDIS_CALL.matcher(LuaScript.load(name).source()).results())
                .isNotEmpty()
                .allSatisfy(call -> {
                    assertThat(call.group(1)).matches("'[A-Z]+'");
                    if (!KEYLESS_COMMANDS.contains(call.group(1))) {
                        assertThat(call.group(2)).as(call.group()).matches("KEYS\\[\\d+]");
                    }
                });
    }

    @ParameterizedTest
    @MethodSource("listScriptNames")
    void headerDocumentsScriptContract(String name) throws IOException {
        assertThat(Files.readString(SCRIPT_DIRECTORY.resolve(name + ".lua")))
                .containsSubsequence("-- Keys:", "-- Arguments:", "-- Result:", "-- On retry:");
    }
}
