package io.delayqueue.internal.json;

import io.delayqueue.PayloadCodec;
import java.lang.reflect.Type;

/** Hides the differences between a Jackson 2 and a Jackson 3 mapper. Implementations are thread-safe. */
public interface JsonMapperAdapter {

    /** Serializes {@code payload} to {@code out}. Failures are created by {@link JsonErrors#createWriteException}. */
    void write(Object payload, PayloadOutput out);

    /** Creates a reader for {@code type}. Its failures are created by {@link JsonErrors#createReadException}. */
    PayloadCodec.Reader createReader(Type type);

    /** Returns whether {@code sealedClass} is deserialized by {@link SealedType} ids, with no custom configuration. */
    boolean isReadByTypeId(Class<?> sealedClass);
}
