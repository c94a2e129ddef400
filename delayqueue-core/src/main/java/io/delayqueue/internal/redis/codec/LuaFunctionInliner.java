package io.delayqueue.internal.redis.codec;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Replaces calls of a script's top-level functions with their bodies, and removes the functions that are then unused.
 * Redis keeps no Lua state between calls, so every function that a call uses would otherwise cost a closure.
 *
 * <p>A call is inlined if it is a whole statement ({@code f(x)}, {@code a, b = f(x)} or {@code return f(x)}), or if the
 * function is a single expression. A caller's local variable must not shadow a variable that the function uses.
 * For top-level variables, luacheck verifies that.
 */
final class LuaFunctionInliner {

    /** A function is inlined only if its copies add at most this many characters to the script. */
    private static final int MAX_GROWTH_CHARS = 4000;

    private static final String END_OF_FAST_PATH = "\n--end-of-fast-path\n";

    private static final Pattern STRING = Pattern.compile(LuaConstantInliner.STRING);
    private static final Pattern INDENTATION = Pattern.compile("\n\\s* ");

    /** The text of a line before a call that may be a whole statement. Group 1 has the assignment's targets. */
    private static final Pattern STATEMENT_START =
            Pattern.compile(" *(?:return |(?:local )?([\\w.\\[\\]]+(?:, [\\w.\\[\\]]+)*) = )?");

    /** The end of a text that an expression must follow. */
    private static final Pattern BEFORE_OPERAND =
            Pattern.compile("(?:[-+*/%^#=<>,.({\\[]|\\b(?:and|or|not|if|elseif|while|until|in|return))\\s*$");

    private static final Pattern AFTER_STATEMENT = Pattern.compile("\\z|\n\\s*+(?:\\z|--|(?!(?:and|or)\\b)\\w)");

    private LuaFunctionInliner() {}

    /** {@code source} must have no comments other than directives on lines of their own. */
    static String inlineFunctions(String source) {
        // Each string literal is replaced by its index, so that no pattern matches inside one.
        List<String> literals = new ArrayList<>();
        String code = STRING.matcher("\n" + source + "\n").replaceAll(literal -> {
            literals.add(literal.group());
            return "'" + (literals.size() - 1) + "'";
        });
        List<String> chunks = splitIntoChunks(INDENTATION.matcher(code).replaceAll("\n "));
        Map<String, Integer> referenceCounts = removeUnusedFunctions(chunks);
        Map<String, LuaFunction> inlinedFunctions = new HashMap<>();
        // A function precedes its callers, so its own calls have been inlined when it is copied.
        for (int i = 0; i < chunks.size(); i++) {
            chunks.set(i, inlineCalls(chunks.get(i), inlinedFunctions));
            LuaFunction function = LuaFunction.parse(chunks.get(i));
            if (function != null
                    && function.isInlinable()
                    && function.body().length() * (referenceCounts.getOrDefault(function.name(), 0) - 1)
                            <= MAX_GROWTH_CHARS) {
                inlinedFunctions.put(function.name(), function);
            }
        }
        expandFastPath(chunks);
        removeUnusedFunctions(chunks);
        return STRING.matcher(String.join("", chunks)).replaceAll(index -> {
            String digits = index.group().substring(1, index.group().length() - 1);
            return Matcher.quoteReplacement(literals.get(Integer.parseInt(digits)));
        });
    }

    /** Splits {@code code} into function definitions and the statements between them. */
    private static List<String> splitIntoChunks(String code) {
        List<String> chunks = new ArrayList<>();
        int endIndex = 0;
        for (int startIndex = code.indexOf(LuaFunction.START);
                startIndex >= 0;
                startIndex = code.indexOf(LuaFunction.START, endIndex)) {
            chunks.add(code.substring(endIndex, startIndex));
            endIndex = code.indexOf(LuaFunction.END + "\n", startIndex) + LuaFunction.END.length();
            chunks.add(code.substring(startIndex, endIndex));
        }
        chunks.add(code.substring(endIndex));
        return chunks;
    }

    /** Returns how often the remaining code refers to each name. */
    private static Map<String, Integer> removeUnusedFunctions(List<String> chunks) {
        Map<String, Integer> referenceCounts = new HashMap<>();
        for (int i = chunks.size() - 1; i >= 0; i--) {
            LuaFunction function = LuaFunction.parse(chunks.get(i));
            if (function != null && !referenceCounts.containsKey(function.name())) {
                chunks.remove(i);
            } else {
                LuaFunction.findVariables(function == null ? chunks.get(i) : function.body())
                        .forEach(variable -> referenceCounts.merge(variable.group(), 1, Integer::sum));
            }
        }
        return referenceCounts;
    }

    /**
     * Moves the functions before {@link #END_OF_FAST_PATH} behind it, and replaces their calls in the code that remains:
     * by inlining, regardless of size, or else with a function literal. None of those functions may be recursive.
     */
    private static void expandFastPath(List<String> chunks) {
        if (chunks.stream().noneMatch(chunk -> chunk.contains(END_OF_FAST_PATH))) {
            return;
        }
        StringBuilder statements = new StringBuilder();
        List<String> definitions = new ArrayList<>();
        while (statements.indexOf(END_OF_FAST_PATH) < 0) {
            String chunk = chunks.remove(0);
            if (chunk.startsWith(LuaFunction.START)) {
                definitions.add(chunk);
            } else {
                statements.append(chunk);
            }
        }
        int endIndex = statements.indexOf(END_OF_FAST_PATH);
        String code = statements.substring(0, endIndex) + "\n";
        // Callers first, so that the calls in their copies are replaced too.
        for (int i = definitions.size() - 1; i >= 0; i--) {
            code = expandCalls(code, Objects.requireNonNull(LuaFunction.parse(definitions.get(i))));
        }
        chunks.add(0, statements.substring(endIndex + END_OF_FAST_PATH.length() - 1));
        chunks.addAll(0, definitions);
        chunks.add(0, code + END_OF_FAST_PATH);
    }

    private static String expandCalls(String chunk, LuaFunction function) {
        String code = function.isInlinable() ? inlineCalls(chunk, Map.of(function.name(), function)) : chunk;
        List<MatchResult> variables = LuaFunction.findVariables(code);
        for (int i = variables.size() - 1; i >= 0; i--) {
            MatchResult variable = variables.get(i);
            if (variable.group().equals(function.name())) {
                // Lua would read a statement that starts with a parenthesis as a call of the preceding expression.
                String prefix = followsOperator(code, variable.start()) ? "" : "local _ = ";
                code = code.substring(0, variable.start())
                        + prefix
                        + function.toLiteral()
                        + code.substring(variable.end());
            }
        }
        return code;
    }

    private static String inlineCalls(String chunk, Map<String, LuaFunction> functions) {
        List<MatchResult> variables = LuaFunction.findVariables(chunk);
        String code = chunk;
        // In reverse, so that the indexes of the remaining variables stay valid.
        for (int i = variables.size() - 1; i >= 0; i--) {
            LuaFunction function = functions.get(variables.get(i).group());
            if (function != null) {
                code = inlineCall(code, variables.get(i).start(), function);
            }
        }
        return code;
    }

    /** Returns {@code code} with the call at {@code nameIndex} inlined, or unchanged if that is not possible. */
    private static String inlineCall(String code, int nameIndex, LuaFunction function) {
        int openIndex = nameIndex + function.name().length();
        if (code.charAt(openIndex) != '(') {
            return code;
        }
        int endIndex = LuaFunction.findClosingBracket(code, openIndex) + 1;
        String arguments = code.substring(openIndex + 1, endIndex - 1);
        String expression = followsOperator(code, nameIndex) ? function.toExpression(arguments) : null;
        if (expression != null) {
            return code.substring(0, nameIndex) + expression + code.substring(endIndex);
        }
        int lineIndex = code.lastIndexOf('\n', nameIndex) + 1;
        boolean endsStatement =
                AFTER_STATEMENT.matcher(code).region(endIndex, code.length()).lookingAt();
        String statement = endsStatement && !followsOperator(code, lineIndex)
                ? toStatement(code.substring(lineIndex, nameIndex), function, arguments)
                : null;
        return statement == null ? code : code.substring(0, lineIndex) + statement + code.substring(endIndex);
    }

    private static @Nullable String toStatement(String linePrefix, LuaFunction function, String arguments) {
        Matcher start = STATEMENT_START.matcher(linePrefix);
        if (!start.matches()) {
            return null;
        } else if (linePrefix.endsWith("return ")) {
            return function.toTailCall(arguments);
        }
        String targets = Objects.requireNonNullElse(start.group(1), "");
        String assignment = function.toAssignment(targets, arguments);
        if (assignment == null || !linePrefix.stripLeading().startsWith("local ")) {
            return assignment;
        }
        // The declaration now precedes the call, so it must not hide a variable that the arguments use.
        List<String> targetNames = LuaFunction.splitList(targets);
        boolean hidesVariable = LuaFunction.findVariables(arguments).stream()
                .anyMatch(variable -> targetNames.contains(variable.group()));
        return hidesVariable ? null : linePrefix.substring(0, linePrefix.lastIndexOf(" = ")) + "\n" + assignment;
    }

    private static boolean followsOperator(String code, int index) {
        return BEFORE_OPERAND
                .matcher(code)
                .region(Math.max(0, index - 16), index)
                .useTransparentBounds(true)
                .find();
    }
}
