package io.delayqueue.test;

import io.delayqueue.internal.spring.recurring.RecurringAutoConfiguration;
import io.delayqueue.internal.spring.settings.SettingsCheckAutoConfiguration;
import io.delayqueue.spring.DelayQueueAutoConfiguration;
import io.delayqueue.spring.transaction.TransactionAutoConfiguration;
import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;

/**
 * Makes a {@code @SpringBootTest} store its queues in memory, on a virtual clock, and adds a {@link DelayQueueTester}
 * bean. Handlers run only when the test calls that bean. Each test method starts with only the messages that were
 * scheduled during start-up.
 *
 * <p>The {@link io.delayqueue.DelayQueueAdmin} bean operates on those queues, unless the test defines or mocks its own.
 *
 * <p>The annotation also works in a test slice such as {@code @DataJpaTest}, which has only the handlers that the test
 * imports.
 *
 * <p>Every {@link java.time.Clock} bean that is a system clock is replaced by a virtual clock in the same zone.
 */
@Documented
@Inherited
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
@ImportAutoConfiguration({
    DelayQueueAutoConfiguration.class,
    RecurringAutoConfiguration.class,
    TransactionAutoConfiguration.class,
    SettingsCheckAutoConfiguration.class,
    TesterAdminAutoConfiguration.class
})
public @interface AutoConfigureDelayQueueTester {
    /**
     * The virtual time at the start of each test, such as {@code 2030-03-01T09:00:00Z}. The default is the real time.
     */
    String startAt() default "";

    /**
     * Whether Redisson and Spring Data Redis are still auto-configured, for an application that also uses Redis for
     * other purposes. They then require a Redis server; the queues stay in memory.
     */
    boolean keepRedis() default false;

    /**
     * The codes of queues that another application handles, for each test. See
     * {@link DelayQueueTester#handledElsewhere}.
     */
    String[] handledElsewhere() default {};
}
