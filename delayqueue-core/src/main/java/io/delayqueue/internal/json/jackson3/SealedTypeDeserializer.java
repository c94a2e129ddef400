package io.delayqueue.internal.json.jackson3;

import io.delayqueue.internal.json.SealedType;
import java.util.Collection;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.databind.DatabindException;
import tools.jackson.databind.DeserializationContext;
import tools.jackson.databind.JavaType;
import tools.jackson.databind.ValueDeserializer;
import tools.jackson.databind.deser.std.DelegatingDeserializer;
import tools.jackson.databind.util.TokenBuffer;

/**
 * Deserializes a sealed type as the member (permitted subclass) that its type id selects. Jackson bypasses this class
 * where {@code @JsonTypeInfo} applies.
 */
final class SealedTypeDeserializer extends DelegatingDeserializer {

    private final JavaType type;
    private final SealedType sealedType;

    SealedTypeDeserializer(ValueDeserializer<?> delegate, JavaType type) {
        super(delegate);
        this.type = type;
        this.sealedType = new SealedType(type.getRawClass());
    }

    @Override
    protected ValueDeserializer<?> newDelegatingInstance(ValueDeserializer<?> delegate) {
        return new SealedTypeDeserializer(delegate, type);
    }

    @Override
    public Object deserialize(JsonParser parser, DeserializationContext context) {
        if (sealedType.getAmbiguity() != null) {
            return context.reportBadDefinition(type, sealedType.getAmbiguity());
        }
        if (parser.isExpectedStartObjectToken()) {
            return readObject(parser, context);
        }
        if (type.isConcrete()) {
            return super.deserialize(parser, context);
        }
        TokenBuffer tokenBuffer = context.bufferAsCopyOfValue(parser);
        Object value = sealedType.readAsUniqueMember(
                member -> readMember(member, tokenBuffer.asParserOnFirstToken(context), context));
        if (value == null) {
            throw context.missingTypeIdException(type, null);
        }
        return value;
    }

    private Object readObject(JsonParser parser, DeserializationContext context) {
        parser.nextToken();
        // Fast path: TypeIdGenerator writes the id as the first field, so no tokens need to be buffered.
        if (parser.hasToken(JsonToken.PROPERTY_NAME) && SealedType.ID_FIELD.equals(parser.currentName())) {
            Class<?> member = sealedType.findMemberById(readTypeId(parser));
            parser.nextToken();
            return readMember(member, parser, context);
        }
        TokenBuffer tokenBuffer = context.bufferForInputBuffering(parser);
        tokenBuffer.writeStartObject();
        Set<String> fieldNames = new HashSet<>();
        String typeId = null;
        for (; parser.hasToken(JsonToken.PROPERTY_NAME); parser.nextToken()) {
            if (SealedType.ID_FIELD.equals(parser.currentName())) {
                typeId = readTypeId(parser);
            } else {
                fieldNames.add(parser.currentName());
                tokenBuffer.copyCurrentStructure(parser);
            }
        }
        tokenBuffer.writeEndObject();
        JsonParser bufferedParser = tokenBuffer.asParserOnFirstToken(context);
        if (typeId != null) {
            return readMember(sealedType.findMemberById(typeId), bufferedParser, context);
        }
        return readMember(
                type.isConcrete()
                        ? null
                        : sealedType.findMemberByFields(fieldNames, member -> getFieldNames(member, context)),
                bufferedParser,
                context);
    }

    private static String readTypeId(JsonParser parser) {
        parser.nextToken();
        String typeId = parser.getString();
        parser.skipChildren();
        return typeId;
    }

    /** Deserializes the value as {@code member}, or as the sealed class itself if {@code member} is null. */
    private Object readMember(@Nullable Class<?> member, JsonParser parser, DeserializationContext context) {
        if (member != null) {
            return findDeserializer(member, context).deserialize(parser, context);
        }
        if (type.isConcrete()) {
            return super.deserialize(parser, context);
        }
        throw context.missingTypeIdException(type, null);
    }

    private @Nullable Collection<Object> getFieldNames(Class<?> member, DeserializationContext context) {
        try {
            return findDeserializer(member, context).getKnownPropertyNames();
        } catch (DatabindException ignored) {
            return null;
        }
    }

    private ValueDeserializer<Object> findDeserializer(Class<?> member, DeserializationContext context) {
        return context.findContextualValueDeserializer(context.constructSpecializedType(type, member), null);
    }
}
