package io.delayqueue.internal.json;

import io.delayqueue.DelayQueueSetupException;
import java.util.List;
import java.util.ServiceLoader;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the parts of Jackson that are on the class path. The starter does not add jackson-databind, because Spring
 * would then use it for the application's own JSON. It adds delayqueue-jackson, which has relocated copies instead.
 */
public final class JacksonClasspath {

    private static final String JACKSON_2_MAPPER = "com.fasterxml.jackson.databind.ObjectMapper";
    private static final String JACKSON_3_MAPPER = "tools.jackson.databind.json.JsonMapper";

    /** Loaded by name, because an application may have jackson-databind without them. */
    private static final List<String> STANDARD_MODULES = List.of(
            "com.fasterxml.jackson.datatype.jsr310.JavaTimeModule",
            "com.fasterxml.jackson.datatype.jdk8.Jdk8Module",
            "com.fasterxml.jackson.module.paramnames.ParameterNamesModule");

    /**
     * The class name prefixes of a module, in descending precedence: the original, the copy for the application's
     * jackson-databind, and the copy for the relocated one. They must match the POM of delayqueue-jackson.
     */
    private static final List<String> MODULE_PREFIXES =
            List.of("", "io.delayqueue.internal.shaded.modules.", "io.delayqueue.internal.shaded.");

    private JacksonClasspath() {}

    public static boolean hasJackson2() {
        return findClass(JACKSON_2_MAPPER) != null;
    }

    public static boolean hasJackson3() {
        return findClass(JACKSON_3_MAPPER) != null;
    }

    /**
     * Creates the codec of delayqueue-jackson, which needs no jackson-databind.
     *
     * @throws DelayQueueSetupException if delayqueue-jackson is not on the class path
     */
    public static JacksonCodec createBundledCodec() {
        return ServiceLoader.load(JacksonCodec.class, JacksonCodec.class.getClassLoader())
                .findFirst()
                .orElseThrow(() -> createMissingDependencyException("jackson-databind"));
    }

    /**
     * Creates the Jackson 2 modules for {@code java.time}, {@code Optional} and parameter names.
     *
     * @param moduleType Jackson's {@code Module} class, original or relocated
     * @throws DelayQueueSetupException if a module is missing, and so is delayqueue-jackson
     */
    public static <M> List<M> createStandardModules(Class<M> moduleType) {
        return STANDARD_MODULES.stream()
                .map(className -> createModule(className, moduleType))
                .toList();
    }

    /** Returns the name of every class that this class may load by reflection. */
    public static List<String> getReflectedClassNames() {
        return Stream.concat(
                        Stream.of(JACKSON_2_MAPPER, JACKSON_3_MAPPER),
                        MODULE_PREFIXES.stream()
                                .flatMap(prefix -> STANDARD_MODULES.stream().map(prefix::concat)))
                .toList();
    }

    private static <M> M createModule(String className, Class<M> moduleType) {
        for (String prefix : MODULE_PREFIXES) {
            Class<?> moduleClass = findClass(prefix + className);
            if (moduleClass != null && moduleType.isAssignableFrom(moduleClass)) {
                try {
                    return moduleClass.asSubclass(moduleType).getConstructor().newInstance();
                } catch (ReflectiveOperationException e) {
                    throw new IllegalStateException("Cannot instantiate " + moduleClass.getName(), e);
                }
            }
        }
        throw createMissingDependencyException(className);
    }

    private static DelayQueueSetupException createMissingDependencyException(String name) {
        return new DelayQueueSetupException(
                "Payloads cannot be serialized, because the class path has neither %s nor delayqueue-jackson."
                        .formatted(name),
                "Remove the dependency exclusion of either one, or provide a PayloadCodec.");
    }

    private static @Nullable Class<?> findClass(String className) {
        try {
            return Class.forName(className, false, JacksonClasspath.class.getClassLoader());
        } catch (ClassNotFoundException | NoClassDefFoundError e) {
            return null;
        }
    }
}
