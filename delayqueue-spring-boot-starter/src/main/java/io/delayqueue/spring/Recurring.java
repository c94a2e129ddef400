package io.delayqueue.spring;

import io.delayqueue.Repeat;
import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.springframework.aot.hint.annotation.Reflective;

/**
 * Runs a bean method on a schedule, once per occurrence across all instances. Runs never overlap. The method takes no
 * parameter or a {@link io.delayqueue.Delivery}. If it returns a {@code CompletionStage} or a {@code Mono}, or is a
 * {@code suspend} function, the run lasts until that work has ended. It is the handler of a dedicated queue, so failures
 * are retried as for any handler. It has no timeout unless the settings of that queue have one.
 *
 * <pre>{@code
 * @Recurring(cron = "0 30 2 * * *", zone = "Europe/Berlin")
 * void nightlyReport() {}
 * }</pre>
 *
 * <p>Placeholders and SpEL expressions are resolved in all string attributes, and an invalid value fails start-up. All
 * but {@link #name} are resolved again every ten seconds, so that a changed configuration applies. The deployed rule
 * takes effect within a minute after a rolling deployment ends. A schedule that no instance has declared for 14 days is
 * removed.
 */
@Documented
@Reflective
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
public @interface Recurring {

    /**
     * The value of {@link #cron}, {@link #every} or {@link #fixedDelay} that suspends the job. This instance does not run
     * it, and its schedule is paused while no running instance has a rule for it.
     */
    String OFF = "-";

    /** A cron expression: see {@link Repeat#cron}. Set exactly one of this, {@link #every} and {@link #fixedDelay}. */
    String cron() default "";

    /** The interval between the starts of consecutive runs, such as {@code 10m}. */
    String every() default "";

    /** The time from the end of one run to the start of the next, such as {@code 10m}. */
    String fixedDelay() default "";

    /**
     * The minimum time from the creation of the schedule to its first run, such as {@code 1m}; none by default. A restart
     * does not create the schedule again.
     */
    String initialDelay() default "";

    /**
     * The time zone of {@link #cron}, such as {@code Europe/Berlin}. Defaults to UTC, not the system time zone. It fails
     * start-up without {@link #cron}.
     */
    String zone() default "";

    /**
     * The queue code, and the id of the schedule. Applications may share an explicit name. The default is
     * {@code beanName.methodName}, which fails start-up if another application on the same key prefix has it too.
     */
    String name() default "";

    /** The misfire policy, for runs that could not start on time. */
    Repeat.Missed missed() default Repeat.Missed.ONCE;
}
