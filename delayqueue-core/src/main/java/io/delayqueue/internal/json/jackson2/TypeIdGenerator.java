package io.delayqueue.internal.json.jackson2;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonStreamContext;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.TreeNode;
import com.fasterxml.jackson.core.type.WritableTypeId;
import com.fasterxml.jackson.core.util.JsonGeneratorDelegate;
import com.fasterxml.jackson.databind.jsontype.TypeSerializer;
import io.delayqueue.internal.json.PayloadOutput;
import io.delayqueue.internal.json.SealedType;
import java.io.IOException;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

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
            JsonStreamContext context,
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
    public WritableTypeId writeTypePrefix(WritableTypeId id) throws IOException {
        recordFieldType(id.forValue);
        return delegate.writeTypePrefix(id);
    }

    @Override
    public void writeStartObject(@Nullable Object value) throws IOException {
        if (value == null || !recordFieldType(value)) {
            delegate.writeStartObject(value);
            return;
        }
        TypeIdInfo typeIdInfo = typeIdInfoLookup.apply(value.getClass());
        TypeSerializer serializer = typeIdInfo.typeSerializer();
        if (serializer != null) {
            WritableTypeId id = serializer.typeId(value, JsonToken.START_OBJECT);
            serializer.writeTypePrefix(delegate, id);
            openObject = new OpenObject(getOutputContext(), serializer, id, openObject);
            return;
        }
        delegate.writeStartObject(value);
        if (typeIdInfo.sealedTypeId() != null) {
            delegate.writeStringField(SealedType.ID_FIELD, typeIdInfo.sealedTypeId());
        }
    }

    @Override
    public void writeStartObject(@Nullable Object value, int size) throws IOException {
        writeStartObject(value);
    }

    @Override
    public void writeEndObject() throws IOException {
        if (openObject != null && openObject.context().equals(getOutputContext())) {
            openObject.serializer().writeTypeSuffix(delegate, openObject.id());
            openObject = openObject.parent();
        } else {
            delegate.writeEndObject();
        }
    }

    private boolean recordFieldType(@Nullable Object value) {
        if (value == null || isMap(value)) {
            return false;
        }
        JsonStreamContext ownerContext = getOutputContext();
        while (!ownerContext.inRoot() && (ownerContext.inArray() || isMap(ownerContext.getCurrentValue()))) {
            ownerContext = ownerContext.getParent();
        }
        out.recordFieldType(ownerContext.getCurrentName(), value.getClass());
        return true;
    }

    private static boolean isMap(@Nullable Object value) {
        return value instanceof Map || value instanceof TreeNode;
    }
}
