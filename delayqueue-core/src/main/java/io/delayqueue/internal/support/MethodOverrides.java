package io.delayqueue.internal.support;

import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.regex.Pattern;

/** Finds out whether a class overrides a default method of an interface, without being misled by proxies. */
public final class MethodOverrides {

    /** The names that CGLIB, Javassist, Byte Buddy, Mockito, Guice and CDI containers give their subclass proxies. */
    private static final Pattern PROXY_CLASS_NAME =
            Pattern.compile("\\$\\$|\\$ByteBuddy\\$|\\$MockitoMock\\$|_ClientProxy$|_Subclass$");

    private MethodOverrides() {}

    /**
     * Returns whether the source code of {@code type} or of a supertype overrides a method of {@code baseInterface}. A
     * proxy class declares every method, so only its supertypes count: for a JDK proxy, which hides its target, its
     * interfaces. In a native image it is also false if the method is not registered for reflection.
     */
    public static boolean overridesMethod(Class<?> type, Class<?> baseInterface, String methodName) {
        if (!baseInterface.isAssignableFrom(type)) {
            return false;
        }
        if (Proxy.isProxyClass(type) || PROXY_CLASS_NAME.matcher(type.getName()).find()) {
            return (!type.isInterface() && overridesMethod(type.getSuperclass(), baseInterface, methodName))
                    || Arrays.stream(type.getInterfaces())
                            .anyMatch(supertype -> overridesMethod(supertype, baseInterface, methodName));
        }
        return Arrays.stream(baseInterface.getMethods())
                .filter(method -> method.getName().equals(methodName))
                .anyMatch(method -> isOverridden(method, type));
    }

    private static boolean isOverridden(Method method, Class<?> type) {
        try {
            return type.getMethod(method.getName(), method.getParameterTypes()).getDeclaringClass()
                    != method.getDeclaringClass();
        } catch (NoSuchMethodException notRegisteredForReflection) {
            return false;
        }
    }
}
