package io.delayqueue.internal.redis.codec;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Rewrites a script so that it creates each top-level function on first use. Redis keeps no Lua state between calls, so
 * a call would otherwise allocate a closure for every function of every include, which costs more than an idle poll's
 * commands. The functions become elements of one table, and so do not count towards Lua's limit of 200 local variables.
 *
 * <p>A top-level declaration starts in the first column, and so does the {@code end} of a function. No variable may have
 * the name of a top-level function; the script would not compile.
 */
final class LuaLazyFunctionRewriter {

    private static final Pattern FUNCTION = Pattern.compile("(?ms)^local function (\\w+)(\\(.*?^end)$");

    /** The names, and the start of an initializer or nothing. */
    private static final Pattern VARIABLES = Pattern.compile("(?m)^local (\\w+(?:, \\w+)*)( =|)");

    /** A name that is neither a field nor assigned. Matches strings too, so that the words in them are skipped. */
    private static final Pattern TOKEN =
            Pattern.compile(LuaConstantInliner.STRING + "|(?<![\\w:])(?<![^.]\\.)\\w++(?! = )");

    /** The constructor's nils preallocate the table. {@code __index} runs only for an element that is still nil. */
    private static final String PROLOGUE = """
            local %s
            lazyFunctions = setmetatable({ %s }, { __index = function(_, lazyIndex)
            local lazyFunction
            %s
            lazyFunctions[lazyIndex] = lazyFunction
            return lazyFunction
            end })
            """;

    private LuaLazyFunctionRewriter() {}

    /** {@code source} must have no comments. */
    static String rewriteFunctions(String source) {
        List<String> functionNames = new ArrayList<>();
        List<String> definitions = new ArrayList<>();
        String statements = FUNCTION.matcher(source).replaceAll(function -> {
            functionNames.add(function.group(1));
            definitions.add("lazyFunction = function" + function.group(2));
            return "";
        });
        if (functionNames.isEmpty()) {
            return source;
        }
        // The functions move to the prologue, so the variables that they may capture must be declared there too.
        Set<String> variableNames = new LinkedHashSet<>(List.of("lazyFunctions"));
        String assignments = VARIABLES.matcher(statements).replaceAll(declaration -> {
            Collections.addAll(variableNames, declaration.group(1).split(", ", -1));
            return declaration.group(2).isEmpty() ? "" : "$1$2";
        });
        String prologue = PROLOGUE.formatted(
                String.join(", ", variableNames),
                String.join(",", Collections.nCopies(definitions.size(), "nil")),
                buildBinarySearch(definitions, 0, definitions.size()));
        return TOKEN.matcher(prologue + assignments).replaceAll(token -> {
            int index = functionNames.indexOf(token.group());
            return index < 0 ? Matcher.quoteReplacement(token.group()) : "lazyFunctions[" + (index + 1) + "]";
        });
    }

    /** Returns Lua code that executes the definition whose 1-based index is {@code lazyIndex}. */
    private static String buildBinarySearch(List<String> definitions, int fromIndex, int toIndex) {
        int middleIndex = (fromIndex + toIndex) / 2;
        return middleIndex == fromIndex
                ? definitions.get(fromIndex)
                : "if lazyIndex <= " + middleIndex + " then\n" + buildBinarySearch(definitions, fromIndex, middleIndex)
                        + "\nelse\n" + buildBinarySearch(definitions, middleIndex, toIndex) + "\nend";
    }
}
