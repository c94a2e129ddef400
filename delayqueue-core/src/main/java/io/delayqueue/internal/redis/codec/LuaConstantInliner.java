package io.delayqueue.internal.redis.codec;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Replaces a script's constants with their values. A variable would cost an upvalue in every call that captures it.
 * A constant is a top-level local with an upper-case name, declared on one line on which
 * every value is a number or a string literal.
 */
final class LuaConstantInliner {

    private static final String NAME = "[A-Z][A-Z0-9_]*";
    static final String STRING = "'(?:\\\\.|[^'\\\\\\n])*+'";
    private static final Pattern LITERAL = Pattern.compile(STRING + "|-?\\d[\\d.e]*");
    private static final Pattern DECLARATION = Pattern.compile(
            "(?m)^local (%1$s(?:, %1$s)*) = ((?:%2$s)(?:, (?:%2$s))*)$".formatted(NAME, LITERAL.pattern()));

    /** Matches strings and comments too, so that the words in them are skipped. */
    private static final Pattern TOKEN = Pattern.compile(STRING + "|--.*|(?<!\\w)(?<![^.]\\.)" + NAME + "\\b");

    private LuaConstantInliner() {}

    /** Returns {@code source} with the same line numbers, and throws if it declares a constant twice. */
    static String inlineConstants(String source) {
        Map<String, String> valuesByName = new HashMap<>();
        String remainingSource = DECLARATION.matcher(source).replaceAll(declaration -> {
            String[] names = declaration.group(1).split(", ", -1);
            List<String> values = LITERAL.matcher(declaration.group(2))
                    .results()
                    .map(MatchResult::group)
                    .toList();
            for (int i = 0; i < names.length; i++) {
                // Lua needs parentheses for a method call on a literal, and they keep a sign from starting a comment.
                String value = Character.isDigit(values.get(i).charAt(0)) ? values.get(i) : "(" + values.get(i) + ")";
                if (valuesByName.put(names[i], value) != null) {
                    throw new IllegalStateException("The Lua constant " + names[i] + " is declared twice");
                }
            }
            return "";
        });
        return TOKEN.matcher(remainingSource)
                .replaceAll(token -> Matcher.quoteReplacement(valuesByName.getOrDefault(token.group(), token.group())));
    }
}
