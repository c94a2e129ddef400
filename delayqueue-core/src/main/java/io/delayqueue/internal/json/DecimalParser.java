package io.delayqueue.internal.json;

import java.math.BigDecimal;

/** Parses a JSON decimal whose target has no specific number type, as in a {@code Map<String, Object>}. */
public final class DecimalParser {

    private DecimalParser() {}

    /** Returns a {@code Double} if that preserves every digit of {@code text}, and otherwise a {@code BigDecimal}. */
    public static Number parseLossless(String text) {
        double doubleValue = Double.parseDouble(text);
        if (Double.toString(doubleValue).equals(text)) {
            return doubleValue;
        }
        BigDecimal decimalValue = new BigDecimal(text);
        boolean sameValue =
                Double.isFinite(doubleValue) && BigDecimal.valueOf(doubleValue).compareTo(decimalValue) == 0;
        if (sameValue
                && decimalValue.scale()
                        <= Math.max(1, decimalValue.stripTrailingZeros().scale())) {
            return doubleValue;
        }
        return decimalValue;
    }
}
