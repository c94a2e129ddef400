package io.delayqueue.internal.json;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Parses and writes JSON trees, independent of any payload type. A node is a {@code Map} with string keys, a {@code
 * List}, a {@code String}, a {@code BigDecimal}, a {@code Boolean} or {@link #NULL}. Uses only Jackson's streaming API,
 * because jackson-databind may be absent.
 */
public final class JsonTrees {

    /** The node for a JSON null. A Java null means that there is no value. */
    public static final Object NULL = new Object();

    private static final JsonFactory FACTORY = new JsonFactory();

    private JsonTrees() {}

    /** Parses {@code text}, or returns null if it is not exactly one JSON value. */
    public static @Nullable Object parse(String text) {
        try (JsonParser parser = FACTORY.createParser(text)) {
            return readRoot(parser, LinkedHashMap::new);
        } catch (IOException | NumberFormatException e) {
            return null;
        }
    }

    /** Returns whether {@code node} is missing or a JSON null. */
    public static boolean isAbsent(@Nullable Object node) {
        return node == null || NULL.equals(node);
    }

    /** Serializes {@code node} as UTF-8. */
    public static byte[] write(Object node) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        try (JsonGenerator generator = FACTORY.createGenerator(out)) {
            writeNode(generator, node);
        } catch (IOException e) {
            throw JsonErrors.createWriteException(node, e);
        }
        return out.toByteArray();
    }

    /** Serializes {@code node} as text. Unlike {@link #write}, this does not escape surrogate pairs. */
    public static String writeAsString(Object node) {
        StringWriter out = new StringWriter();
        try (JsonGenerator generator = FACTORY.createGenerator(out)) {
            writeNode(generator, node);
        } catch (IOException e) {
            throw JsonErrors.createWriteException(node, e);
        }
        return out.toString();
    }

    /** Rewrites {@code json} with the keys of every object sorted, so that equal values have equal bytes. */
    public static byte[] sortKeys(byte[] json) {
        try (JsonParser parser = FACTORY.createParser(json)) {
            return write(readRoot(parser, TreeMap::new));
        } catch (IOException e) {
            throw new IllegalArgumentException("The payload is not JSON", e);
        }
    }

    private static Object readRoot(JsonParser parser, Supplier<Map<String, Object>> mapFactory) throws IOException {
        if (parser.nextToken() == null) {
            throw new IOException("The input has no JSON value");
        }
        Object root = readNode(parser, mapFactory);
        if (parser.nextToken() != null) {
            throw new IOException("The input has more than one JSON value");
        }
        return root;
    }

    private static Object readNode(JsonParser parser, Supplier<Map<String, Object>> mapFactory) throws IOException {
        return switch (parser.currentToken()) {
            case START_OBJECT -> {
                Map<String, Object> fields = mapFactory.get();
                for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
                    parser.nextToken();
                    fields.put(name, readNode(parser, mapFactory));
                }
                yield fields;
            }
            case START_ARRAY -> {
                List<Object> elements = new ArrayList<>();
                while (parser.nextToken() != JsonToken.END_ARRAY) {
                    elements.add(readNode(parser, mapFactory));
                }
                yield elements;
            }
            case VALUE_STRING -> parser.getText();
            case VALUE_NUMBER_INT, VALUE_NUMBER_FLOAT -> parser.getDecimalValue();
            case VALUE_TRUE, VALUE_FALSE -> parser.getBooleanValue();
            default -> NULL;
        };
    }

    private static void writeNode(JsonGenerator generator, Object node) throws IOException {
        if (node instanceof String text) {
            generator.writeString(text);
        } else if (node instanceof BigDecimal number) {
            generator.writeNumber(number);
        } else if (node instanceof Map<?, ?> fields) {
            generator.writeStartObject();
            for (Map.Entry<?, ?> field : fields.entrySet()) {
                generator.writeFieldName((String) field.getKey());
                writeNode(generator, field.getValue());
            }
            generator.writeEndObject();
        } else if (node instanceof List<?> elements) {
            generator.writeStartArray();
            for (Object element : elements) {
                writeNode(generator, element);
            }
            generator.writeEndArray();
        } else if (NULL.equals(node)) {
            generator.writeNull();
        } else {
            generator.writeBoolean((Boolean) node);
        }
    }
}
