package io.delayqueue.json;

import io.delayqueue.internal.json.JacksonCodec;
import io.delayqueue.internal.json.jackson3.Jackson3MapperAdapter;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JacksonModule;

/**
 * Serializes payloads as JSON with Jackson 3, which the application must provide. The JSON is interchangeable with that
 * of {@link Jackson2Codec}.
 *
 * <p>Thread-safe. Serialization and deserialization failures throw {@link IllegalArgumentException}.
 */
public final class Jackson3Codec extends JacksonCodec {

    /** Creates a codec that supports {@code java.time}, {@code Optional} and the types that {@code modules} add. */
    public Jackson3Codec(List<? extends JacksonModule> modules) {
        this(modules, type -> null);
    }

    /**
     * Creates a codec that also uses the application's mix-ins. Only those apply that have {@code @JsonTypeInfo}, or
     * whose target class cannot be deserialized without them.
     *
     * @param modules additional Jackson modules, which override the built-in ones
     * @param mixIns returns the mix-in of a class, or null if it has none
     */
    public Jackson3Codec(List<? extends JacksonModule> modules, Function<Class<?>, @Nullable Class<?>> mixIns) {
        super(mixInSelector -> new Jackson3MapperAdapter(modules, mixInSelector), mixIns);
    }
}
