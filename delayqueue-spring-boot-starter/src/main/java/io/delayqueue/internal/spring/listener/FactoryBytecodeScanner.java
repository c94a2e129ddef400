package io.delayqueue.internal.spring.listener;

import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import lombok.RequiredArgsConstructor;
import lombok.extern.slf4j.Slf4j;
import org.jspecify.annotations.Nullable;
import org.springframework.asm.AnnotationVisitor;
import org.springframework.asm.ClassReader;
import org.springframework.asm.ClassVisitor;
import org.springframework.asm.MethodVisitor;
import org.springframework.asm.Opcodes;
import org.springframework.asm.SpringAsmInfo;
import org.springframework.asm.Type;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.context.annotation.Bean;
import org.springframework.util.ClassUtils;

/**
 * Predicts the classes that a {@code @Bean} method or a {@link FactoryBean} may return, without running it: those that
 * it, or a method that it calls, instantiates. The prediction may include a class that is never returned, and misses
 * one that is instantiated by reflection or behind an interface. Not thread-safe.
 */
@Slf4j
@RequiredArgsConstructor
final class FactoryBytecodeScanner {

    /** Bounds the scan of third-party code. */
    private static final int MAX_CALL_DEPTH = 4;

    private final @Nullable ClassLoader classLoader;
    private final Map<Class<?>, Map<String, MethodBody>> methodBodiesByClass = new HashMap<>();

    /** Returns the subtypes of {@code beanType} that the factories, each of which may be absent, may return. */
    Set<Class<?>> predictClasses(
            Class<?> beanType, @Nullable Method factoryMethod, @Nullable Class<?> factoryBeanClass) {
        Traversal traversal = new Traversal(beanType);
        if (factoryBeanClass != null) {
            traversal.visitClass(factoryBeanClass);
        }
        if (factoryMethod != null) {
            findMethodBody(
                            factoryMethod.getDeclaringClass(),
                            factoryMethod.getName() + Type.getMethodDescriptor(factoryMethod))
                    .ifPresent(body -> traversal.visitMethodBody(body, 0));
        }
        return traversal.predictedClasses;
    }

    private Optional<MethodBody> findMethodBody(@Nullable Class<?> owner, String signature) {
        return owner == null
                ? Optional.empty()
                : Optional.ofNullable(getMethodBodies(owner).get(signature))
                        .or(() -> findMethodBody(owner.getSuperclass(), signature));
    }

    private Map<String, MethodBody> getMethodBodies(Class<?> type) {
        return HandlerDeclarations.isFrameworkClass(type.getName())
                ? Map.of()
                : methodBodiesByClass.computeIfAbsent(type, FactoryBytecodeScanner::readMethodBodies);
    }

    private static Map<String, MethodBody> readMethodBodies(Class<?> type) {
        Map<String, MethodBody> bodiesBySignature = new HashMap<>();
        ClassVisitor visitor = new ClassVisitor(SpringAsmInfo.ASM_VERSION) {
            @Override
            public MethodVisitor visitMethod(
                    int access,
                    String name,
                    String descriptor,
                    @Nullable String signature,
                    String @Nullable [] exceptions) {
                return bodiesBySignature.computeIfAbsent(name + descriptor, key -> new MethodBody());
            }
        };
        // A generated class has no class file, nor has any class in a native image.
        try (InputStream classFile = type.getResourceAsStream(ClassUtils.getClassFileName(type))) {
            if (classFile != null) {
                new ClassReader(classFile).accept(visitor, ClassReader.SKIP_DEBUG | ClassReader.SKIP_FRAMES);
            }
        } catch (IOException | IllegalArgumentException e) {
            log.debug("Failed to read the class file of {}", type.getName(), e);
        }
        return bodiesBySignature;
    }

    private Optional<Class<?>> loadClass(Type type) {
        try {
            return type.getSort() == Type.OBJECT
                    ? Optional.of(ClassUtils.forName(type.getClassName(), classLoader))
                    : Optional.empty();
        } catch (ClassNotFoundException | LinkageError e) {
            // A factory may refer to an optional dependency in a branch that does not run.
            return Optional.empty();
        }
    }

    /** The traversal of the call graph for one bean. */
    @RequiredArgsConstructor
    private final class Traversal {

        private final Class<?> beanType;
        private final Set<Class<?>> predictedClasses = new LinkedHashSet<>();
        private final Set<MethodBody> visitedBodies = new HashSet<>();

        void visitClass(Class<?> type) {
            if (FactoryBean.class.isAssignableFrom(type)) {
                // Any method may create the product, such as a constructor or afterPropertiesSet.
                for (Class<?> owner = type; owner != null; owner = owner.getSuperclass()) {
                    getMethodBodies(owner).values().forEach(body -> visitMethodBody(body, 0));
                }
            } else if (beanType.isAssignableFrom(type)) {
                predictedClasses.add(type);
            }
        }

        void visitMethodBody(MethodBody body, int depth) {
            if (depth <= MAX_CALL_DEPTH && visitedBodies.add(body)) {
                body.instanceTypes.forEach(type -> loadClass(type).ifPresent(this::visitClass));
                body.calls.stream()
                        .filter(call -> loadClass(call.returnType())
                                .filter(this::canHoldBean)
                                .isPresent())
                        .forEach(call -> loadClass(call.owner())
                                .flatMap(owner -> findMethodBody(owner, call.signature()))
                                // The result of another @Bean method is a dependency, and is scanned as its own bean.
                                .filter(calledBody -> !calledBody.isBeanMethod)
                                .ifPresent(calledBody -> visitMethodBody(calledBody, depth + 1)));
            }
        }

        private boolean canHoldBean(Class<?> type) {
            return type.isAssignableFrom(beanType)
                    || beanType.isAssignableFrom(type)
                    || FactoryBean.class.isAssignableFrom(type);
        }
    }

    private record MethodCall(Type owner, String signature, Type returnType) {}

    /** Collects the calls of one method, and the types that it instantiates or reads from static fields. */
    private static final class MethodBody extends MethodVisitor {

        private final List<Type> instanceTypes = new ArrayList<>();
        private final List<MethodCall> calls = new ArrayList<>();
        private boolean isBeanMethod;

        MethodBody() {
            super(SpringAsmInfo.ASM_VERSION);
        }

        @Override
        public @Nullable AnnotationVisitor visitAnnotation(String descriptor, boolean visible) {
            isBeanMethod |= descriptor.equals(Type.getDescriptor(Bean.class));
            return null;
        }

        @Override
        public void visitTypeInsn(int opcode, String type) {
            if (opcode == Opcodes.NEW) {
                instanceTypes.add(Type.getObjectType(type));
            }
        }

        @Override
        public void visitFieldInsn(int opcode, String owner, String name, String descriptor) {
            if (opcode == Opcodes.GETSTATIC) {
                instanceTypes.add(Type.getType(descriptor));
            }
        }

        @Override
        public void visitMethodInsn(int opcode, String owner, String name, String descriptor, boolean isInterface) {
            calls.add(new MethodCall(Type.getObjectType(owner), name + descriptor, Type.getReturnType(descriptor)));
        }
    }
}
