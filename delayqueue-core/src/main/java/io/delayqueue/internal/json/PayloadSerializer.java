package io.delayqueue.internal.json;

import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.PayloadCodec;
import java.lang.reflect.Type;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/**
 * Serializes payloads with an engine's codec, and rejects at scheduling time those that the queue's handler in this
 * engine could not deserialize without loss. With a custom {@link PayloadCodec} only the size is checked, because the
 * meaning of its output is unknown. Thread-safe.
 */
@RequiredArgsConstructor
public final class PayloadSerializer {

    private final PayloadCodec codec;
    private final Map<String, HandlerType> handlerTypes = new ConcurrentHashMap<>();
    private final TypedQueueRegistry typedQueueRegistry = new TypedQueueRegistry();

    private record HandlerType(Type type, @Nullable RoundTripValidator validator) {}

    public PayloadCodec getCodec() {
        return codec;
    }

    /**
     * Registers the payload type of a queue's handler, and returns a reader for that type.
     *
     * @throws DelayQueueSetupException if {@code type} cannot be deserialized, or conflicts with a {@code TypedQueue}
     */
    public PayloadCodec.Reader registerHandlerType(String queueCode, Type type) {
        typedQueueRegistry.requireAssignable(queueCode, type);
        RoundTripValidator validator = null;
        if (codec instanceof JacksonCodec jacksonCodec) {
            String problem = DeserializabilityChecker.findProblem(jacksonCodec.mapperAdapter, type);
            if (problem != null) {
                throw new DelayQueueSetupException(
                        "The handler of queue '%s' takes %s, which can never be read from JSON: %s."
                                .formatted(queueCode, type.getTypeName(), problem),
                        "Make a class a record, or give it a constructor without parameters or one with @JsonCreator."
                                + " Make an interface or an abstract class sealed, or give it @JsonTypeInfo and"
                                + " @JsonSubTypes. A nested class must be static, and Kotlin needs jackson-module-kotlin.");
            }
            validator = new RoundTripValidator(jacksonCodec.mapperAdapter, type);
        }
        PayloadCodec.Reader reader = codec.readerFor(type);
        handlerTypes.put(queueCode, new HandlerType(type, validator));
        return reader;
    }

    /** Stops validating the queue's payloads against a handler type. */
    public void removeHandlerType(String queueCode) {
        handlerTypes.remove(queueCode);
    }

    /**
     * Registers the payload type of a {@code TypedQueue}.
     *
     * @throws DelayQueueSetupException if {@code type} is not assignable to the payload type of the queue's handler
     */
    public void registerQueueType(String queueCode, Type type) {
        HandlerType handlerType = handlerTypes.get(queueCode);
        typedQueueRegistry.registerType(queueCode, type, handlerType == null ? null : handlerType.type());
    }

    /**
     * Serializes {@code payload} for a queue. The Jackson codecs stop writing as soon as {@code maxBytes} is exceeded.
     *
     * @throws IllegalArgumentException if {@code payload} cannot be serialized, exceeds {@code maxBytes}, or cannot be
     *     deserialized as the handler's type without loss
     */
    public byte[] serialize(String queueCode, Object payload, long maxBytes) {
        if (!(codec instanceof JacksonCodec jacksonCodec)) {
            byte[] json = codec.write(payload);
            if (json.length > maxBytes) {
                throw createTooLargeException(queueCode, maxBytes);
            }
            return json;
        }
        HandlerType handlerType = handlerTypes.get(queueCode);
        RoundTripValidator validator = handlerType == null ? null : handlerType.validator();
        PayloadOutput out = validator == null ? new PayloadOutput(maxBytes, null) : validator.createOutput(maxBytes);
        try {
            jacksonCodec.mapperAdapter.write(payload, out);
        } catch (IllegalArgumentException e) {
            throw out.hasOverflowed() ? createTooLargeException(queueCode, maxBytes) : e;
        }
        byte[] json = out.toByteArray();
        String problem = validator == null ? null : validator.findProblem(payload, json, out);
        if (handlerType != null && problem != null) {
            throw new IllegalArgumentException(
                    "A %s would not arrive intact at the handler of queue '%s', which takes %s: %s"
                            .formatted(
                                    payload.getClass().getName(),
                                    queueCode,
                                    handlerType.type().getTypeName(),
                                    problem));
        }
        return json;
    }

    private static IllegalArgumentException createTooLargeException(String queueCode, long maxBytes) {
        return new IllegalArgumentException(
                "The payload is larger than max-payload-size of queue '%s', which is %d bytes"
                        .formatted(queueCode, maxBytes));
    }
}
