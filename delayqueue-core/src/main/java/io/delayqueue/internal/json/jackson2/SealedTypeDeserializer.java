package io.delayqueue.internal.json.jackson2;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.JavaType;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.deser.std.DelegatingDeserializer;
import com.fasterxml.jackson.databind.util.TokenBuffer;
import io.delayqueue.internal.json.SealedType;
import java.io.IOException;
import java.util.Collection;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Deserializes a sealed type as the member (permitted subclass) that its type id selects. Jackson bypasses this class
 * where {@code @JsonTypeInfo} applies.
 */
@SuppressWarnings("serial") // The mapper never undergoes Java serialization.
final class SealedTypeDeserializer extends DelegatingDeserializer {

    private final JavaType type;
    private final SealedType sealedType;

    SealedTypeDeserializer(JsonDeserializer<?> delegate, JavaType type) {
        super(delegate);
        this.type = type;
        this.sealedType = new SealedType(type.getRawClass());
    }

    @Override
    protected JsonDeserializer<?> newDelegatingInstance(JsonDeserializer<?> delegate) {
        return new SealedTypeDeserializer(delegate, type);
    }

    @Override
    public Object deserialize(JsonParser parser, DeserializationContext context) throws IOException {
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
                member -> readMember(member, tokenBuffer.asParserOnFirstToken(), context));
        if (value == null) {
            throw context.missingTypeIdException(type, null);
        }
        return value;
    }

    private Object readObject(JsonParser parser, DeserializationContext context) throws IOException {
        parser.nextToken();
        // Fast path: TypeIdGenerator writes the id as the first field, so no tokens need to be buffered.
        if (parser.hasToken(JsonToken.FIELD_NAME) && SealedType.ID_FIELD.equals(parser.currentName())) {
            Class<?> member = sealedType.findMemberById(readTypeId(parser));
            parser.nextToken();
            return readMember(member, parser, context);
        }
        TokenBuffer tokenBuffer = context.bufferForInputBuffering(parser);
        tokenBuffer.writeStartObject();
        Set<String> fieldNames = new HashSet<>();
        String typeId = null;
        for (; parser.hasToken(JsonToken.FIELD_NAME); parser.nextToken()) {
            if (SealedType.ID_FIELD.equals(parser.currentName())) {
                typeId = readTypeId(parser);
            } else {
                fieldNames.add(parser.currentName());
                tokenBuffer.copyCurrentStructure(parser);
            }
        }
        tokenBuffer.writeEndObject();
        JsonParser bufferedParser = tokenBuffer.asParserOnFirstToken();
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

    private static String readTypeId(JsonParser parser) throws IOException {
        parser.nextToken();
        String typeId = parser.getText();
        parser.skipChildren();
        return typeId;
    }

    /** Deserializes the value as {@code member}, or as the sealed class itself if {@code member} is null. */
    private Object readMember(@Nullable Class<?> member, JsonParser parser, DeserializationContext context)
            throws IOException {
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
        } catch (JsonMappingException ignored) {
            return null;
        }
    }

    private JsonDeserializer<Object> findDeserializer(Class<?> member, DeserializationContext context)
            throws JsonMappingException {
        return context.findContextualValueDeserializer(context.constructSpecializedType(type, member), null);
    }
}
