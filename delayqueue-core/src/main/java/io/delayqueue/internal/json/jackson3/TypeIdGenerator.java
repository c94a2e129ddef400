package io.delayqueue.internal.json.jackson3;

import io.delayqueue.internal.json.PayloadOutput;
import io.delayqueue.internal.json.SealedType;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.JsonToken;
import tools.jackson.core.TokenStreamContext;
import tools.jackson.core.TreeNode;
import tools.jackson.core.type.WritableTypeId;
import tools.jackson.core.util.JsonGeneratorDelegate;
import tools.jackson.databind.SerializationContext;
import tools.jackson.databind.jsontype.TypeSerializer;

/**
 * A {@code JsonGenerator} that writes type ids based on each object's runtime class. Jackson uses the declared type, so
 * it omits the id inside a generic type, whose type arguments are erased.
 */
final class TypeIdGenerator extends JsonGeneratorDelegate {

    private final PayloadOutput out;
    private final Function<Class<?>, TypeIdInfo> typeIdInfoLookup;
    private @Nullable OpenObject openObject;

    /** The source of a class's type id: {@code @JsonTypeInfo}, or else a sealed supertype. Both may be null. */
    record TypeIdInfo(
            @Nullable TypeSerializer typeSerializer,
            @Nullable String sealedTypeId) {}

    /** A stack entry for an object whose type prefix this generator wrote, and whose type suffix is pending. */
    private record OpenObject(
            TokenStreamContext context,
            TypeSerializer serializer,
            WritableTypeId id,
            @Nullable OpenObject parent) {}

    TypeIdGenerator(JsonGenerator delegate, PayloadOutput out, Function<Class<?>, TypeIdInfo> typeIdInfoLookup) {
        super(delegate, false);
        this.out = out;
        this.typeIdInfoLookup = typeIdInfoLookup;
    }

    /** Handles an object for which Jackson writes the type id itself, so that no second id is added. */
    @Override
    public WritableTypeId writeTypePrefix(WritableTypeId id) {
        recordFieldType(id.forValue);
        return delegate.writeTypePrefix(id);
    }

    @Override
    public JsonGenerator writeStartObject(@Nullable Object value) {
        if (value == null || !recordFieldType(value)) {
            delegate.writeStartObject(value);
            return this;
        }
        TypeIdInfo typeIdInfo = typeIdInfoLookup.apply(value.getClass());
        TypeSerializer serializer = typeIdInfo.typeSerializer();
        if (serializer != null) {
            WritableTypeId id = serializer.typeId(value, JsonToken.START_OBJECT);
            serializer.writeTypePrefix(delegate, getSerializationContext(), id);
            openObject = new OpenObject(streamWriteContext(), serializer, id, openObject);
            return this;
        }
        delegate.writeStartObject(value);
        if (typeIdInfo.sealedTypeId() != null) {
            delegate.writeStringProperty(SealedType.ID_FIELD, typeIdInfo.sealedTypeId());
        }
        return this;
    }

    @Override
    public JsonGenerator writeStartObject(@Nullable Object value, int size) {
        return writeStartObject(value);
    }

    @Override
    public JsonGenerator writeEndObject() {
        if (openObject != null && openObject.context().equals(streamWriteContext())) {
            openObject.serializer().writeTypeSuffix(delegate, getSerializationContext(), openObject.id());
            openObject = openObject.parent();
        } else {
            delegate.writeEndObject();
        }
        return this;
    }

    private SerializationContext getSerializationContext() {
        return (SerializationContext) objectWriteContext();
    }

    private boolean recordFieldType(@Nullable Object value) {
        if (value == null || isMap(value)) {
            return false;
        }
        TokenStreamContext ownerContext = streamWriteContext();
        while (!ownerContext.inRoot() && (ownerContext.inArray() || isMap(ownerContext.currentValue()))) {
            ownerContext = ownerContext.getParent();
        }
        out.recordFieldType(ownerContext.currentName(), value.getClass());
        return true;
    }

    private static boolean isMap(@Nullable Object value) {
        return value instanceof Map || value instanceof TreeNode;
    }
}
