package io.delayqueue.internal.feed.collection;

import io.delayqueue.PayloadCodec;
import io.delayqueue.internal.feed.Utf8;
import io.delayqueue.internal.feed.batch.FeedItem;
import io.delayqueue.internal.feed.batch.ItemReader;
import io.delayqueue.internal.json.JsonTrees;
import io.delayqueue.internal.support.Validation;
import java.lang.reflect.Type;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Parses the items that producers in any language write to a list or sorted set feed. */
public final class JsonItemParser {

    /** September 2001. A smaller value is probably in epoch seconds or a relative delay, and is rejected. */
    private static final BigDecimal MIN_DUE_EPOCH_MILLIS = BigDecimal.valueOf(1_000_000_000_000L);

    private final boolean isStringPayload;
    private final PayloadCodec.Reader payloadReader;

    /** Creates a parser for a queue whose handler takes {@code payloadType}. */
    public JsonItemParser(Type payloadType, PayloadCodec codec) {
        isStringPayload = payloadType == String.class;
        payloadReader = codec.readerFor(payloadType);
    }

    /** Parses a JSON object with {@code delayTime}, {@code content}, and optionally {@code id} and {@code group}. */
    public ItemReader.Message parseListItem(FeedItem item) {
        Object rootNode = JsonTrees.parse(Utf8.decode(item.bytes()));
        if (rootNode == null) {
            throw new IllegalArgumentException("The item is not valid JSON");
        }
        // A client that JSON-encodes every value wraps the item in a JSON string.
        if (!(unwrapJsonString(rootNode) instanceof Map<?, ?> objectNode)) {
            throw new IllegalArgumentException("The item is not a JSON object with delayTime and content");
        }
        Object delayTimeNode = findField(objectNode, "delayTime");
        Object content = findField(objectNode, "content");
        if (delayTimeNode == null || content == null) {
            throw new IllegalArgumentException("The item has no " + (delayTimeNode == null ? "delayTime" : "content"));
        }
        Object parsedDelayTime = delayTimeNode instanceof String text ? JsonTrees.parse(text) : delayTimeNode;
        if (!(parsedDelayTime instanceof BigDecimal delayTime)) {
            throw new IllegalArgumentException("The delayTime is not a number; it must be epoch milliseconds");
        }
        String id = readIdentifierField(objectNode, "id");
        String group = readIdentifierField(objectNode, "group");
        return new ItemReader.Message(
                id == null ? item.id() : Validation.checkId(id),
                parseDueMillis("delayTime", delayTime),
                encodePayload(content),
                group == null ? null : Validation.checkGroup(group));
    }

    /** Parses a member as the payload, and its score as the due time in epoch milliseconds. */
    public ItemReader.Message parseSortedSetMember(FeedItem item) {
        double clampedScore = Math.max(-Double.MAX_VALUE, Math.min(Double.MAX_VALUE, item.score()));
        long dueMillis = parseDueMillis("score", BigDecimal.valueOf(clampedScore));
        String member = Utf8.decode(item.bytes());
        Object value = JsonTrees.parse(member);
        if (value != null && (value instanceof String || !isStringPayload)) {
            if (JsonTrees.isAbsent(value)) {
                throw new IllegalArgumentException("The member is null");
            }
            return new ItemReader.Message(item.id(), dueMillis, encodePayload(value));
        }
        // Unquoted text, such as an order number, is accepted if the handler's type can be deserialized from a string.
        byte[] json = JsonTrees.write(member);
        try {
            if (isStringPayload
                    || !(member.stripLeading().startsWith("{")
                            || member.stripLeading().startsWith("["))) {
                payloadReader.read(json);
                return new ItemReader.Message(item.id(), dueMillis, json);
            }
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException("The member is not JSON. " + e.getMessage(), e);
        }
        throw new IllegalArgumentException("The member is not valid JSON");
    }

    /** Returns the field, ignoring case and inner underscores in its name; null if it is missing or a JSON null. */
    private static @Nullable Object findField(Map<?, ?> objectNode, String fieldName) {
        Object value = objectNode.get(fieldName);
        for (Map.Entry<?, ?> field : objectNode.entrySet()) {
            if (value == null
                    && field.getKey().toString().replaceAll("(?<=.)_", "").equalsIgnoreCase(fieldName)) {
                value = field.getValue();
            }
        }
        return JsonTrees.isAbsent(value) ? null : value;
    }

    /** Returns a string or number field as text, or null if it is missing or empty. */
    private static @Nullable String readIdentifierField(Map<?, ?> objectNode, String fieldName) {
        Object valueNode = findField(objectNode, fieldName);
        if (valueNode instanceof BigDecimal number) {
            return number.toString().replaceFirst("\\.0+$", "");
        }
        if (valueNode instanceof String text) {
            return text.isEmpty() ? null : text;
        }
        if (valueNode != null) {
            throw new IllegalArgumentException("The " + fieldName + " is neither a string nor a number");
        }
        return null;
    }

    private static long parseDueMillis(String fieldName, BigDecimal epochMillis) {
        if (epochMillis.compareTo(MIN_DUE_EPOCH_MILLIS) < 0) {
            throw new IllegalArgumentException("The %s %s is too small to be a due time in epoch milliseconds;"
                            .formatted(fieldName, formatNumber(epochMillis))
                    + " it looks like seconds or a relative delay");
        }
        if (epochMillis.compareTo(BigDecimal.valueOf(System.currentTimeMillis() + Validation.MAX_DURATION.toMillis()))
                > 0) {
            throw new IllegalArgumentException("The %s %s is over 100 years away; it must be in epoch milliseconds"
                    .formatted(fieldName, formatNumber(epochMillis)));
        }
        return epochMillis.setScale(0, RoundingMode.CEILING).longValue();
    }

    private static String formatNumber(BigDecimal number) {
        return Math.abs(number.scale()) < 20 ? number.toPlainString() : number.toString();
    }

    private byte[] encodePayload(Object content) {
        if (isStringPayload) {
            return JsonTrees.write(content instanceof String ? content : JsonTrees.writeAsString(content));
        }
        return JsonTrees.write(unwrapJsonString(content));
    }

    /**
     * Returns the JSON object, array or string that a JSON string contains, or else {@code value}. A quoted number
     * stays a string, because the codec coerces it if the target type is numeric.
     */
    private static Object unwrapJsonString(Object value) {
        Object nestedJson = value instanceof String text ? JsonTrees.parse(text) : null;
        return nestedJson instanceof Map || nestedJson instanceof List || nestedJson instanceof String
                ? nestedJson
                : value;
    }
}
