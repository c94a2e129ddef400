package io.delayqueue.chaos;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.ProtectionDomain;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Date;
import java.util.List;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import net.bytebuddy.jar.asm.ClassReader;
import net.bytebuddy.jar.asm.ClassVisitor;
import net.bytebuddy.jar.asm.ClassWriter;
import net.bytebuddy.jar.asm.MethodVisitor;
import net.bytebuddy.jar.asm.Opcodes;
import org.jspecify.annotations.Nullable;

/**
 * A Java agent that skews a JVM's wall clock, by adding an offset to each clock reading in {@code java.time},
 * {@code Date} and every class outside the JDK.
 */
public final class SkewedClock implements ClassFileTransformer {

    private static final String SKEW_PROPERTY = "chaos.skew";
    private static final long SKEW_MILLIS = Long.getLong(SKEW_PROPERTY, 0);
    private static final String MILLIS_METHOD_NAME = "currentTimeMillis";
    private static final String NANOS_METHOD_NAME = "getNanoTimeAdjustment";

    private SkewedClock() {}

    /** Called by the JVM. */
    public static void premain(@Nullable String arguments, Instrumentation instrumentation)
            throws UnmodifiableClassException {
        instrumentation.addTransformer(new SkewedClock(), true);
        instrumentation.retransformClasses(Clock.class, Clock.systemUTC().getClass(), Date.class);
    }

    /** Returns the current time without the skew, in epoch microseconds. */
    static long getUnskewedMicros() {
        return ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now()) - SKEW_MILLIS * 1000;
    }

    /** Returns the JVM options that install this agent and set the clock ahead by {@code skew}. */
    static List<String> createJvmOptions(Duration skew, Path directory) throws IOException {
        Path jar = directory.resolve("skewed-clock.jar");
        if (!Files.exists(jar)) {
            Manifest manifest = new Manifest();
            manifest.getMainAttributes().putValue("Manifest-Version", "1.0");
            manifest.getMainAttributes().putValue("Premain-Class", SkewedClock.class.getName());
            manifest.getMainAttributes().putValue("Can-Retransform-Classes", "true");
            new JarOutputStream(Files.newOutputStream(jar), manifest).close();
        }
        return List.of("-javaagent:" + jar, "-D" + SKEW_PROPERTY + "=" + skew.toMillis());
    }

    @Override
    public byte @Nullable [] transform(
            @Nullable ClassLoader loader,
            String className,
            @Nullable Class<?> redefinedClass,
            ProtectionDomain domain,
            byte[] bytecode) {
        if (redefinedClass == null
                && (loader == null || !new String(bytecode, ISO_8859_1).contains(MILLIS_METHOD_NAME))) {
            return null;
        }
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        new ClassReader(bytecode).accept(new SkewingClassVisitor(writer), 0);
        return writer.toByteArray();
    }

    private static final class SkewingClassVisitor extends ClassVisitor {

        SkewingClassVisitor(ClassVisitor delegate) {
            super(Opcodes.ASM9, delegate);
        }

        @Override
        public MethodVisitor visitMethod(
                int access, String name, String descriptor, String signature, String[] exceptions) {
            return new SkewingMethodVisitor(super.visitMethod(access, name, descriptor, signature, exceptions));
        }
    }

    private static final class SkewingMethodVisitor extends MethodVisitor {

        SkewingMethodVisitor(MethodVisitor delegate) {
            super(Opcodes.ASM9, delegate);
        }

        @Override
        public void visitMethodInsn(int opcode, String owner, String name, String descriptor, boolean isInterface) {
            super.visitMethodInsn(opcode, owner, name, descriptor, isInterface);
            if (name.equals(NANOS_METHOD_NAME)
                    || (name.equals(MILLIS_METHOD_NAME) && owner.equals("java/lang/System"))) {
                super.visitLdcInsn(name.equals(NANOS_METHOD_NAME) ? SKEW_MILLIS * 1_000_000 : SKEW_MILLIS);
                super.visitInsn(Opcodes.LADD);
            }
        }
    }
}
