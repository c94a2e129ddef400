package io.delayqueue.chaos;

import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** Options of the form {@code --name value}. Every method throws {@link IllegalArgumentException} for invalid input. */
final class CommandLineOptions {

    private final Map<String, String> valuesByName;

    CommandLineOptions(List<String> args, Map<String, String> defaultValues) {
        valuesByName = new HashMap<>(defaultValues);
        for (int i = 0; i < args.size(); i += 2) {
            if (i + 1 == args.size() || valuesByName.put(args.get(i), args.get(i + 1)) == null) {
                throw new IllegalArgumentException("Unknown option or missing value: " + args.get(i));
            }
        }
    }

    long getLong(String optionName, long minValue) {
        long value = Long.parseLong(getValue(optionName));
        if (value < minValue) {
            throw new IllegalArgumentException(optionName + " must be at least " + minValue + ", but is " + value);
        }
        return value;
    }

    boolean getBoolean(String optionName) {
        String value = getValue(optionName);
        if (!value.equals("true") && !value.equals("false")) {
            throw new IllegalArgumentException(optionName + " must be true or false, but is " + value);
        }
        return value.equals("true");
    }

    <E extends Enum<E>> E getEnum(String optionName, Class<E> type) {
        return parseConstant(optionName, getValue(optionName), type);
    }

    /** Parses a comma-separated list such as {@code kill-consumer,black-hole}, or {@code all}. */
    <E extends Enum<E>> List<E> getEnumList(String optionName, Class<E> type) {
        return getValue(optionName).equalsIgnoreCase("all")
                ? List.of(type.getEnumConstants())
                : Stream.of(getValue(optionName).split(",", -1))
                        .map(constantName -> parseConstant(optionName, constantName, type))
                        .toList();
    }

    private String getValue(String optionName) {
        return valuesByName.getOrDefault(optionName, "");
    }

    private static <E extends Enum<E>> E parseConstant(String optionName, String constantName, Class<E> type) {
        try {
            return Enum.valueOf(
                    type, constantName.strip().toUpperCase(Locale.ROOT).replace('-', '_'));
        } catch (IllegalArgumentException e) {
            String validNames = List.of(type.getEnumConstants())
                    .toString()
                    .toLowerCase(Locale.ROOT)
                    .replace('_', '-');
            throw new IllegalArgumentException(optionName + " accepts " + validNames + ", but has " + constantName, e);
        }
    }
}
