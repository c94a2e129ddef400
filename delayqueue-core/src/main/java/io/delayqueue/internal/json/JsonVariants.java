package io.delayqueue.internal.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.delayqueue.PayloadCodec;
import java.math.BigDecimal;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Lists the JSON texts under which a value may be stored, for stores that identify a value by its bytes. Each text can
 * be looked up directly, whereas a comparison with the stored values would have to read all of them.
 */
public final class JsonVariants {

    private static final String STRING = "\"(?:[^\"\\\\]++|\\\\.)*+\"";

    /** Both patterns match every string, so that they never match inside one. Group 1 is the text to replace. */
    private static final Pattern DECIMAL = Pattern.compile("(\\d++\\.\\d++(?:E[+-]?\\d++)?)|" + STRING);

    private static final Pattern TYPE_ID =
            Pattern.compile("((?<=\\{)\"" + SealedType.ID_FIELD + "\":" + STRING + ",?)|" + STRING);

    private JsonVariants() {}

    /**
     * Returns the distinct variants of {@code value}, with sorted keys. The first is the one that {@code codec} writes.
     * The others lack the type ids and mix-ins that 0.1.0 did not apply, or the trailing zeros of decimals. No variant
     * has the type id of another subtype.
     */
    public static List<byte[]> listVariants(PayloadCodec codec, Object value) {
        byte[] json = codec.write(value);
        return Stream.concat(Stream.of(json), writeLegacyJson(codec, value, json))
                .map(variant -> new String(variant, UTF_8))
                .distinct()
                .map(variant -> new String(JsonTrees.sortKeys(variant.getBytes(UTF_8)), UTF_8))
                .flatMap(variant -> Stream.of(variant, stripTrailingZeros(variant)))
                .distinct()
                .map(variant -> variant.getBytes(UTF_8))
                .toList();
    }

    private static Stream<byte[]> writeLegacyJson(PayloadCodec codec, Object value, byte[] json) {
        if (!(codec instanceof JacksonCodec jacksonCodec)) {
            // A custom codec may delegate to a Jackson codec, which writes a type id as an object's first field.
            return Stream.of(TYPE_ID.matcher(new String(json, UTF_8))
                    .replaceAll(match -> match.group(1) == null ? "$0" : "")
                    .getBytes(UTF_8));
        }
        try {
            return Stream.of(jacksonCodec.writeLegacyJson(value));
        } catch (IllegalArgumentException requiresMixIn) {
            // 0.1.0 could not serialize this value, so it has not stored it.
            return Stream.empty();
        }
    }

    private static String stripTrailingZeros(String json) {
        return DECIMAL.matcher(json)
                .replaceAll(match -> match.group(1) == null
                        ? "$0"
                        : new BigDecimal(match.group(1)).stripTrailingZeros().toString());
    }
}
