package io.delayqueue.json;

import com.fasterxml.jackson.databind.Module;
import io.delayqueue.internal.json.JacksonCodec;
import io.delayqueue.internal.json.jackson2.Jackson2MapperAdapter;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Serializes payloads as JSON with Jackson 2, which is a dependency of delayqueue-core, but not of the starter. The
 * codec has a private mapper, so the stored JSON does not depend on the application's configuration for web responses.
 * A permitted subclass of a sealed type is written with its simple name, or its {@code @JsonTypeName}, in the field
 * {@code @type}.
 *
 * <p>Thread-safe. Serialization and deserialization failures throw {@link IllegalArgumentException}.
 */
public final class Jackson2Codec extends JacksonCodec {

    /** Creates a codec that supports {@code java.time}, {@code Optional} and the types that {@code modules} add. */
    public Jackson2Codec(List<? extends Module> modules) {
        this(modules, type -> null);
    }

    /**
     * Creates a codec that also uses the application's mix-ins. Only those apply that have {@code @JsonTypeInfo}, or
     * whose target class cannot be deserialized without them.
     *
     * @param modules additional Jackson modules, which override the built-in ones
     * @param mixIns returns the mix-in of a class, or null if it has none
     */
    public Jackson2Codec(List<? extends Module> modules, Function<Class<?>, @Nullable Class<?>> mixIns) {
        super(mixInSelector -> new Jackson2MapperAdapter(modules, mixInSelector), mixIns);
    }
}
