package io.delayqueue.internal.spring.settings;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.databind.Module;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.delayqueue.PayloadCodec;
import io.delayqueue.internal.json.JacksonClasspath;
import io.delayqueue.json.Jackson2Codec;
import io.delayqueue.json.Jackson3Codec;
import java.util.List;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.util.ClassUtils;
import tools.jackson.databind.JacksonModule;
import tools.jackson.databind.cfg.MapperBuilder;
import tools.jackson.databind.json.JsonMapper;

/**
 * Creates the payload codec for the Jackson version that the application uses. The codec takes over the application's
 * modules and mix-ins, but no other mapper settings. An application without Jackson gets the bundled codec.
 */
public final class PayloadCodecFactory {

    private PayloadCodecFactory() {}

    public static PayloadCodec from(ListableBeanFactory beanFactory) {
        if (!JacksonClasspath.hasJackson2()) {
            return JacksonClasspath.hasJackson3()
                    ? Jackson3Support.createCodec(beanFactory)
                    : JacksonClasspath.createBundledCodec();
        }
        if (!JacksonClasspath.hasJackson3()) {
            return Jackson2Support.createCodec(beanFactory);
        }
        boolean kotlinNeedsJackson2 = isClassPresent("com.fasterxml.jackson.module.kotlin.KotlinModule")
                && !isClassPresent("tools.jackson.module.kotlin.KotlinModule");
        return Jackson3Support.isUsed(beanFactory) || !(Jackson2Support.isUsed(beanFactory) || kotlinNeedsJackson2)
                ? Jackson3Support.createCodec(beanFactory)
                : Jackson2Support.createCodec(beanFactory);
    }

    private static boolean isClassPresent(String className) {
        return ClassUtils.isPresent(className, PayloadCodecFactory.class.getClassLoader());
    }

    private static boolean hasBeanOfType(ListableBeanFactory beanFactory, Class<?> type) {
        return beanFactory.getBeanNamesForType(type).length > 0;
    }

    /** A separate class, so that it is loaded only if Jackson 2 is on the classpath. */
    private static final class Jackson2Support {

        static boolean isUsed(ListableBeanFactory beanFactory) {
            return hasBeanOfType(beanFactory, ObjectMapper.class) || hasBeanOfType(beanFactory, Module.class);
        }

        static PayloadCodec createCodec(ListableBeanFactory beanFactory) {
            List<ObjectMapper> mappers = selectMappers(beanFactory.getBeanProvider(ObjectMapper.class)).stream()
                    .filter(mapper -> JsonFactory.FORMAT_NAME_JSON.equals(
                            mapper.getFactory().getFormatName()))
                    .toList();
            List<Module> classpathModules = ObjectMapper.findModules();
            // A Jackson 2 mapper exposes only the ids of its modules, so the instances come from the classpath.
            Stream<Module> registeredModules = classpathModules.stream()
                    .filter(module -> mappers.stream()
                            .anyMatch(mapper -> mapper.getRegisteredModuleIds().contains(module.getTypeId())));
            return new Jackson2Codec(
                    mergeModules(
                            classpathModules,
                            !mappers.isEmpty(),
                            registeredModules,
                            beanFactory.getBeanProvider(Module.class)),
                    createMixInResolver(mappers, ObjectMapper::findMixInClassFor));
        }
    }

    /** A separate class, so that it is loaded only if Jackson 3 is on the classpath. */
    private static final class Jackson3Support {

        static boolean isUsed(ListableBeanFactory beanFactory) {
            return hasBeanOfType(beanFactory, JsonMapper.class) || hasBeanOfType(beanFactory, JacksonModule.class);
        }

        static PayloadCodec createCodec(ListableBeanFactory beanFactory) {
            List<JsonMapper> mappers = selectMappers(beanFactory.getBeanProvider(JsonMapper.class));
            Stream<JacksonModule> registeredModules =
                    mappers.stream().flatMap(mapper -> mapper.registeredModules().stream());
            return new Jackson3Codec(
                    mergeModules(
                            MapperBuilder.findModules(),
                            !mappers.isEmpty(),
                            registeredModules,
                            beanFactory.getBeanProvider(JacksonModule.class)),
                    createMixInResolver(
                            mappers,
                            (mapper, type) -> mapper.serializationConfig().findMixInClassFor(type)));
        }
    }

    /** Returns the unique or primary mapper if there is one, and otherwise all mappers. */
    private static <M> List<M> selectMappers(ObjectProvider<M> mapperProvider) {
        M primaryMapper = mapperProvider.getIfUnique();
        return primaryMapper != null
                ? List.of(primaryMapper)
                : mapperProvider.orderedStream().toList();
    }

    /** Returns the modules in ascending precedence: auto-detected, registered with a mapper, and module beans. */
    private static <M> List<M> mergeModules(
            List<M> classpathModules,
            boolean hasMapper,
            Stream<M> registeredModules,
            ObjectProvider<M> moduleProvider) {
        // Kotlin's module always applies. Other classpath modules apply only if there is no mapper bean,
        // except the JAXB modules, which would rename fields.
        Stream<M> autoDetectedModules = classpathModules.stream()
                .filter(module -> matchesClassName(module, ".*KotlinModule")
                        || !(hasMapper || matchesClassName(module, ".*(Jaxb|XmlBind).*")));
        return Stream.of(autoDetectedModules, registeredModules, moduleProvider.orderedStream())
                .flatMap(Function.identity())
                // Skips Spring Boot's module for annotated mix-ins; all mix-ins are obtained from the mapper instead.
                .filter(module -> !matchesClassName(module, "org\\.springframework\\.boot\\..*MixinModule"))
                .distinct()
                .toList();
    }

    private static boolean matchesClassName(Object module, String pattern) {
        return module.getClass().getName().matches(pattern);
    }

    private static <M> Function<Class<?>, @Nullable Class<?>> createMixInResolver(
            List<M> mappers, BiFunction<M, Class<?>, @Nullable Class<?>> mixInLookup) {
        return type -> mappers.stream()
                .map(mapper -> mixInLookup.apply(mapper, type))
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(null);
    }
}
