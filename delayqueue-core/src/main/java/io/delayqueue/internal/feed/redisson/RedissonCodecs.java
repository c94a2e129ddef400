package io.delayqueue.internal.feed.redisson;

import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.internal.support.LogSanitizer;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import org.redisson.client.codec.Codec;
import org.redisson.client.handler.State;

/** Creates and calls the Redisson codec with which an existing application encodes its RDelayedQueue values. */
public final class RedissonCodecs {

    private RedissonCodecs() {}

    /**
     * Instantiates the codec {@code className}. A simple name is resolved in Redisson's codec packages.
     *
     * @throws DelayQueueSetupException if the class cannot be loaded or instantiated
     */
    public static Codec createCodec(String className) {
        List<String> candidateClassNames = className.contains(".")
                ? List.of(className)
                : List.of("org.redisson.codec." + className, "org.redisson.client.codec." + className);
        ClassLoader loader = Objects.requireNonNullElse(
                Thread.currentThread().getContextClassLoader(), RedissonCodecs.class.getClassLoader());
        Throwable failure = null;
        for (String candidateClassName : candidateClassNames) {
            try {
                return Class.forName(candidateClassName, true, loader)
                        .asSubclass(Codec.class)
                        .getConstructor()
                        .newInstance();
            } catch (ReflectiveOperationException | LinkageError | ClassCastException e) {
                failure = failure == null || !(e instanceof ClassNotFoundException) ? e : failure;
            }
        }
        throw new DelayQueueSetupException(
                "The codec %s is not available: %s.".formatted(LogSanitizer.quote(className), failure),
                className.endsWith("MarshallingCodec")
                        ? "It exists only under Redisson 3, and needs jboss-marshalling-river. Migrate with those."
                        : "Specify a Codec class that has a no-argument constructor, and add its dependencies.");
    }

    static byte[] encode(Codec codec, Object value) {
        try {
            ByteBuf encodedBuffer = codec.getValueEncoder().encode(value);
            byte[] bytes = ByteBufUtil.getBytes(encodedBuffer);
            encodedBuffer.release();
            return bytes;
        } catch (IOException | RuntimeException e) {
            throw new IllegalArgumentException(
                    codec.getClass().getName() + " cannot write a "
                            + value.getClass().getName(),
                    e);
        }
    }

    /** Decodes {@code bytes}. The exception's message omits the codec's message, which may quote the payload. */
    static Object decode(Codec codec, byte[] bytes) {
        String errorPrefix = "The value cannot be read with " + codec.getClass().getName();
        Object value;
        try {
            value = codec.getValueDecoder().decode(Unpooled.wrappedBuffer(bytes), new State());
        } catch (Exception | LinkageError | VirtualMachineError e) {
            // Bytes from another codec can decode to any length or nesting depth, and so exhaust the heap or the stack.
            Throwable cause = e.getCause() instanceof ClassNotFoundException classNotFound ? classNotFound : e;
            String detail = cause instanceof ClassNotFoundException
                    ? "there is no class " + LogSanitizer.quote(String.valueOf(cause.getMessage()))
                    : cause.getClass().getSimpleName();
            throw new IllegalArgumentException(errorPrefix + ": " + detail, e);
        }
        if (value == null || isKryoFalsePositive(codec, value, bytes)) {
            throw new IllegalArgumentException(errorPrefix + ": another codec seems to have written it");
        }
        return value;
    }

    /** Detects a wrong codec: Kryo reads most input that starts with a small number as a scalar, ignoring the rest. */
    private static boolean isKryoFalsePositive(Codec codec, Object value, byte[] bytes) {
        return codec.getClass().getName().contains("Kryo")
                && (value instanceof Number
                        || value instanceof String
                        || value instanceof Boolean
                        || value instanceof Character)
                && encode(codec, value).length != bytes.length;
    }
}
