package io.delayqueue.internal.spring.listener;

import io.delayqueue.DelayQueueBatchHandler;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.spring.DelayQueueDeadListener;
import io.delayqueue.spring.DelayQueueListener;
import io.delayqueue.spring.Recurring;
import java.lang.annotation.Annotation;
import java.lang.reflect.Method;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import lombok.extern.slf4j.Slf4j;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.util.ConcurrentReferenceHashMap;

/** Introspects a class for the interfaces and method annotations that declare handlers. */
@Slf4j
final class HandlerDeclarations {

    static final List<Class<?>> HANDLER_INTERFACES = List.of(DelayQueueHandler.class, DelayQueueBatchHandler.class);

    private static final Map<Class<?>, Set<Object>> DECLARATIONS_BY_CLASS = new ConcurrentReferenceHashMap<>();

    private HandlerDeclarations() {}

    /** Returns the handler interfaces that {@code type} implements, and the handler annotations on its methods. */
    static Set<Object> findAll(Class<?> type) {
        return DECLARATIONS_BY_CLASS.computeIfAbsent(type, HandlerDeclarations::introspectClass);
    }

    static boolean isPresentOn(Class<?> type) {
        return !findAll(type).isEmpty();
    }

    static <A extends Annotation> Map<Method, A> findAnnotatedMethods(Class<?> type, Class<A> annotationType) {
        if (isFrameworkClass(type.getName())) {
            return Map.of();
        }
        try {
            return MethodIntrospector.selectMethods(type, (MethodIntrospector.MetadataLookup<A>)
                    method -> AnnotatedElementUtils.findMergedAnnotation(method, annotationType));
        } catch (IllegalStateException | NoClassDefFoundError e) {
            // A third-party bean's method signatures may refer to classes that are not on the classpath.
            log.debug("Failed to introspect the methods of {}", type.getName(), e);
            return Map.of();
        }
    }

    /** Returns whether the class belongs to the JDK or to Spring, and therefore declares no handler. */
    static boolean isFrameworkClass(String className) {
        return className.startsWith("java.") || className.startsWith("org.springframework.");
    }

    private static Set<Object> introspectClass(Class<?> type) {
        Set<Object> declarations = new HashSet<>();
        HANDLER_INTERFACES.stream()
                .filter(handlerInterface -> handlerInterface.isAssignableFrom(type))
                .forEach(declarations::add);
        Stream.of(DelayQueueListener.class, DelayQueueDeadListener.class, Recurring.class)
                .forEach(annotationType -> declarations.addAll(
                        findAnnotatedMethods(type, annotationType).values()));
        return Set.copyOf(declarations);
    }
}
