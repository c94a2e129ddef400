package io.delayqueue.internal.redis.codec;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A top-level Lua function, and the code that replaces a call of it. Its string literals must contain only digits. No
 * generated line starts in the first column, which is reserved for top-level declarations.
 */
record LuaFunction(String name, List<String> parameters, String body) {

    static final String START = "\nlocal function ";
    static final String END = "\nend";

    /** A name that is neither a field nor assigned. */
    private static final Pattern VARIABLE = Pattern.compile("[A-Za-z_](?<![\\w:].)(?<![^.]\\..)\\w*+(?! = )");

    private static final Pattern BLOCK_KEYWORD = Pattern.compile("\\b(?:if|for|while|do|repeat|end|until|return)\\b");

    /** A return is the last statement of its block. Group 1 has its values. */
    private static final Pattern RETURN =
            Pattern.compile("(?s)\\breturn\\b(.*?)(?=\\b(?:end|else|elseif|until)\\b|\\z)");

    /** An argument that has no side effect, and is cheap to evaluate more than once. */
    private static final Pattern SIMPLE_ARGUMENT = Pattern.compile("[\\w.\\[\\]']+");

    private static final Pattern CONDITIONAL = Pattern.compile("\\b(?:and|or)\\b");

    /** Returns null unless {@code code} is a function's definition. */
    static @Nullable LuaFunction parse(String code) {
        if (!code.startsWith(START)) {
            return null;
        }
        int openIndex = code.indexOf('(');
        int closeIndex = code.indexOf(')');
        return new LuaFunction(
                code.substring(START.length(), openIndex),
                splitList(code.substring(openIndex + 1, closeIndex)),
                code.substring(closeIndex + 1, code.length() - END.length()));
    }

    static List<MatchResult> findVariables(String code) {
        return VARIABLE.matcher(code).results().toList();
    }

    /** False if the function is recursive, has variable arguments or creates a function. */
    boolean isInlinable() {
        return !parameters.contains("...") && !body.contains("function") && !body.contains(name + "(");
    }

    /** Returns the code for a call in an expression, or null unless the body is one expression. */
    @Nullable
    String toExpression(String argumentList) {
        if (!body.startsWith("\n return ")) {
            return null;
        }
        String expression = body.substring("\n return ".length());
        List<String> arguments = splitList(argumentList);
        boolean evaluatesArgumentOnce = parameters.size() == 1
                && arguments.size() == 1
                && !CONDITIONAL.matcher(expression).find()
                && VARIABLE.matcher(expression)
                                .results()
                                .filter(match -> parameters.contains(match.group()))
                                .count()
                        == 1;
        if (splitList(expression).size() > 1
                || !(evaluatesArgumentOnce || arguments.stream().allMatch(SIMPLE_ARGUMENT.asMatchPredicate()))) {
            return null;
        }
        String code = VARIABLE.matcher(expression).replaceAll(variable -> {
            int index = parameters.indexOf(variable.group());
            return index < 0 ? "$0" : "(" + (index < arguments.size() ? arguments.get(index) : "nil") + ")";
        });
        // Parentheses would truncate the results of a call to one.
        boolean isCall =
                expression.endsWith(")") && splitAt(expression, " \n#-").size() == 1;
        return isCall ? code : "(" + code + ")";
    }

    /** Returns an expression that creates this function. */
    String toLiteral() {
        return "(function(" + String.join(", ", parameters) + ")" + body + "\n end)";
    }

    /** Returns the code for {@code return name(arguments)}. */
    String toTailCall(String arguments) {
        return " do" + bindParameters(arguments) + body + "\n end return";
    }

    /**
     * Returns the code for {@code targets = name(arguments)}, or for the call alone if {@code targets} is empty. Each
     * return becomes a break, so the result is null if the function returns from inside a loop.
     */
    @Nullable
    String toAssignment(String targets, String arguments) {
        if (returnsFromLoop()) {
            return null;
        }
        String results = IntStream.range(0, Math.max(1, splitList(targets).size()))
                .mapToObj(index -> name + "_" + index)
                .collect(Collectors.joining(", "));
        String statements = RETURN.matcher(body)
                .replaceAll(statement -> statement.group(1).isBlank()
                        ? "break\n "
                        : Matcher.quoteReplacement(assignEach(results, statement.group(1))) + " break\n ");
        if (targets.isEmpty() && statements.equals(body)) {
            return " do" + bindParameters(arguments) + body + "\n end";
        }
        return " do local " + results + " repeat" + bindParameters(arguments) + statements + "\n until true "
                + (targets.isEmpty() ? "" : assignEach(targets, results)) + " end";
    }

    /** No value may depend on a target. A multiple assignment copies each value twice, so it is split if possible. */
    private static String assignEach(String targetList, String valueList) {
        List<String> targets = splitList(targetList);
        List<String> values = splitList(valueList);
        if (targets.size() != values.size() || targetList.contains(".") || targetList.contains("[")) {
            return targetList + " = " + valueList.strip();
        }
        return IntStream.range(0, targets.size())
                .mapToObj(index -> targets.get(index) + " = " + values.get(index))
                .collect(Collectors.joining(" "));
    }

    /** A parameter needs no copy if its argument is the variable of the same name, and the body never assigns it. */
    private String bindParameters(String argumentList) {
        List<String> names = new ArrayList<>(parameters);
        List<String> values = new ArrayList<>(splitList(argumentList));
        for (int i = Math.min(names.size(), values.size()) - 1; i >= 0; i--) {
            if (names.get(i).equals(values.get(i)) && !mayAssign(names.get(i))) {
                names.remove(i);
                values.remove(i);
                // Otherwise a call could become the last value, and its further results would be assigned.
                if (i == values.size() && i < names.size()) {
                    values.add("nil");
                }
            }
        }
        return names.isEmpty()
                ? ""
                : "\n local " + String.join(", ", names) + (values.isEmpty() ? "" : " = " + String.join(", ", values));
    }

    /** Whether {@code variable} precedes the {@code =} of any line, other than as a table or an index. */
    private boolean mayAssign(String variable) {
        return Pattern.compile("(?<![\\w.])" + variable + "(?:,[^\n=]*)? =(?!=)")
                .matcher(body)
                .find();
    }

    private boolean returnsFromLoop() {
        Deque<String> openBlocks = new ArrayDeque<>();
        for (Matcher keyword = BLOCK_KEYWORD.matcher(body); keyword.find(); ) {
            switch (keyword.group()) {
                case "end", "until" -> openBlocks.pop();
                case "for", "while" -> openBlocks.push("loop header");
                case "repeat" -> openBlocks.push("loop");
                case "do" -> openBlocks.push(openBlocks.remove("loop header") ? "loop" : "do");
                case "if" -> openBlocks.push("if");
                default -> {
                    if (openBlocks.contains("loop")) {
                        return true;
                    }
                }
            }
        }
        return false;
    }

    /** Splits {@code list} at the commas that are outside all brackets. */
    static List<String> splitList(String list) {
        return list.isEmpty() ? List.of() : splitAt(list, ",");
    }

    private static List<String> splitAt(String code, String separators) {
        List<String> parts = new ArrayList<>();
        int startIndex = 0;
        int index = 0;
        while (index < code.length()) {
            if (separators.indexOf(code.charAt(index)) >= 0) {
                parts.add(code.substring(startIndex, index).strip());
                startIndex = index + 1;
            }
            index = findClosingBracket(code, index) + 1;
        }
        parts.add(code.substring(startIndex).strip());
        return parts;
    }

    /** Returns the index of the bracket that closes the one at {@code openIndex}, or {@code openIndex} if none opens. */
    static int findClosingBracket(String code, int openIndex) {
        int depth = 0;
        for (int index = openIndex; ; index++) {
            depth += "({[".indexOf(code.charAt(index)) >= 0 ? 1 : ")}]".indexOf(code.charAt(index)) >= 0 ? -1 : 0;
            if (depth == 0) {
                return index;
            }
        }
    }
}
