package io.delayqueue.internal.spring.recurring;

import io.delayqueue.internal.support.LogSanitizer;
import java.util.stream.Stream;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.context.ApplicationContext;
import org.springframework.util.ClassUtils;

/**
 * Identifies the application that declares a job.
 *
 * @param className that of the {@code @SpringBootApplication}, or of the job's bean if there is none
 * @param name the value of {@code spring.application.name}, or empty
 */
record ApplicationIdentity(String className, String name) {

    static ApplicationIdentity of(ApplicationContext context, Class<?> jobClass) {
        Class<?> applicationClass = Stream.of(context.getBeanDefinitionNames())
                .filter(beanName -> isApplicationBean(context, beanName))
                .<Class<?>>flatMap(beanName -> Stream.ofNullable(context.getType(beanName, false)))
                .findFirst()
                .orElse(jobClass);
        return new ApplicationIdentity(
                ClassUtils.getUserClass(applicationClass).getName(),
                context.getEnvironment()
                        .getProperty("spring.application.name", "")
                        .strip());
    }

    private static boolean isApplicationBean(ListableBeanFactory beanFactory, String beanName) {
        return beanFactory.findAnnotationOnBean(beanName, SpringBootConfiguration.class, false) != null;
    }

    /** Parses the result of {@link #encode}. */
    static ApplicationIdentity decode(String text) {
        String[] parts = text.split(" ", 2);
        return new ApplicationIdentity(parts[0], parts.length == 2 ? parts[1] : "");
    }

    String encode() {
        return className + " " + name;
    }

    /** Compares the names if both have one, so that an application can move its class or gain a name. */
    boolean isSameApplication(ApplicationIdentity other) {
        return (name.isEmpty() || other.name.isEmpty()) ? hasSameClass(other) : name.equals(other.name);
    }

    boolean hasSameClass(ApplicationIdentity other) {
        return className.equals(other.className);
    }

    @Override
    public String toString() {
        return name.isEmpty()
                ? className + " (without spring.application.name)"
                : LogSanitizer.quote(name) + " (" + className + ")";
    }
}
