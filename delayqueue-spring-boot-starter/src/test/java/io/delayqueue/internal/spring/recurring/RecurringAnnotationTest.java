package io.delayqueue.internal.spring.recurring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.Delivery;
import io.delayqueue.GiveUpException;
import io.delayqueue.Repeat;
import io.delayqueue.RunResult;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.consumer.execution.HandlerRegistration;
import io.delayqueue.internal.engine.Engine;
import io.delayqueue.internal.spring.client.ClientAutoConfiguration;
import io.delayqueue.internal.support.Validation;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.spring.DelayQueueAutoConfiguration;
import io.delayqueue.spring.DelayQueueDeadListener;
import io.delayqueue.spring.Recurring;
import io.delayqueue.testbed.ChildJvm;
import io.delayqueue.testbed.SharedRedis;
import jakarta.enterprise.concurrent.Asynchronous;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import kotlin.ResultKt;
import kotlin.Unit;
import kotlin.coroutines.Continuation;
import kotlin.coroutines.intrinsics.IntrinsicsKt;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.stereotype.Component;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

class RecurringAnnotationTest {

    private final String keyPrefix = "t-" + UUID.randomUUID();

    @ImportAutoConfiguration({
        DelayQueueAutoConfiguration.class,
        RecurringAutoConfiguration.class,
        ClientAutoConfiguration.class
    })
    static class StarterConfiguration {}

    @Component("jobs")
    static class Jobs {
        final AtomicInteger invocationCount = new AtomicInteger();

        @Recurring(
                cron = "${cron:}",
                every = "${every:}",
                fixedDelay = "${fixed-delay:}",
                initialDelay = "${initial-delay:}",
                zone = "${zone:}",
                name = "${name:}")
        void report() {
            invocationCount.incrementAndGet();
        }

        @Recurring(name = "other", every = "${other:-}")
        private void runOtherJob() {}
    }

    static class FluxReturningJob {
        @Recurring(every = "1m")
        Flux<String> report() {
            return Flux.empty();
        }
    }

    /** Each method's work fails after the method has returned. */
    static class AsynchronousJobs {
        @Recurring(name = "future", every = "1h")
        CompletionStage<Void> runFuture() {
            return CompletableFuture.runAsync(
                    () -> {
                        throw new GiveUpException("late failure");
                    },
                    CompletableFuture.delayedExecutor(10, TimeUnit.MILLISECONDS));
        }

        @Recurring(name = "mono", every = "1h")
        Mono<Void> runMono(Delivery delivery) {
            return Mono.delay(Duration.ofMillis(10)).then(Mono.error(new GiveUpException("late failure")));
        }

        /** Has the signature to which Kotlin compiles a suspend function. */
        @Recurring(name = "suspend", every = "1h")
        Object runSuspendFunction(Delivery delivery, Continuation<? super Unit> continuation) {
            CompletableFuture.delayedExecutor(10, TimeUnit.MILLISECONDS)
                    .execute(
                            () -> continuation.resumeWith(ResultKt.createFailure(new GiveUpException("late failure"))));
            return IntrinsicsKt.getCOROUTINE_SUSPENDED();
        }
    }

    @Retention(RetentionPolicy.RUNTIME)
    @interface CustomAsync {}

    @EnableAsync(annotation = CustomAsync.class)
    static class CustomAsyncJob {
        @CustomAsync
        @Recurring(name = "custom-async", every = "1h")
        void report() {}
    }

    static class JakartaAsyncJob {
        @Asynchronous
        @Recurring(name = "jakarta-async", every = "1h")
        void report() {}
    }

    static class FailingJob {
        final BlockingQueue<String> errors = new LinkedBlockingQueue<>();

        @Recurring(name = "failing", every = "1h")
        void report(Delivery delivery) {
            throw new GiveUpException("failure of " + delivery.id());
        }

        @DelayQueueDeadListener("failing")
        void onDeadLetter(Object payload, String error) {
            errors.add(error);
        }
    }

    static class FixedRateJob {
        @Recurring(name = "fixed-rate", every = "200ms", missed = Repeat.Missed.ALL)
        void printFireTime(Delivery delivery) {
            System.out.println("fireTime " + delivery.scheduledFor());
        }

        public static void main(String[] args) {
            createApplicationBuilder(FixedRateJob.class, args[0], args[1]).run();
        }
    }

    @Test
    void queueCodeDefaultsToBeanAndMethodName() {
        try (ConfigurableApplicationContext context = startApplication(Jobs.class, "every=20ms")) {
            await().atMost(Duration.ofSeconds(60))
                    .until(() -> context.getBean(Jobs.class).invocationCount.get() >= 3);

            assertThat(findStoredRules(context)).containsExactly("jobs.report: every 20 milliseconds");
        }
    }

    @Test
    void ruleIsStoredAtStartup() {
        try (ConfigurableApplicationContext context =
                startApplication(Jobs.class, "cron=30 2 * * *", "zone=europe/berlin ", "name=nightly", "other=1h")) {
            assertThat(findStoredRules(context))
                    .containsExactlyInAnyOrder("nightly: every day at 02:30 (Europe/Berlin)", "other: every hour");
        }
    }

    @Test
    void instanceWithConsumersDisabledStoresNoRule() {
        try (ConfigurableApplicationContext context =
                startApplication(Jobs.class, "every=1h", "delayqueue.consumers-enabled=false")) {
            assertThat(findStoredRules(context)).isEmpty();
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            cron=0 0 25 * * *             | Jobs.report() of the bean 'jobs' is not valid: The cron expression '0 0 25 * * *' has a bad hour
            cron=@daily;zone=Berlin       | zone must be a name such as Europe/Berlin
            cron=@daily;every=1h          | one of cron, every and fixedDelay, but has 2
            zone=UTC                      | but has none
            every=1h;fixed-delay=1h       | but has 2
            every=1d;zone=Europe/Berlin   | zone is 'Europe/Berlin' without cron, which is ambiguous
            fixed-delay=1d;zone=UTC       | Use cron for the first, or remove zone
            fixed-delay=1M                | fixedDelay is '1M', which is ambiguous
            every=1h;initial-delay=1M     | initialDelay is '1M', which is ambiguous
            every=1h;initial-delay=-1s    | initialDelay must be 0s to 100 years
            cron=#{@absent.cron}          | cron is '${cron:}', which cannot be evaluated: No bean named 'absent'
            every=10                      | every must be a time with its unit
            every=1M                      | every is '1M', which is ambiguous
            every=1h;name=a b             | The name must be
            every=1h;other=1h;name=other  | two handlers: Jobs.report() of the bean 'jobs'
            """)
    void invalidAttributesFailStartup(String properties, String expectedMessage) {
        assertStartupFails(Jobs.class, expectedMessage, properties.split(";"));
    }

    @Test
    void errorForDateThatNeverMatchesNamesSuspension() {
        assertStartupFails(
                Jobs.class, "To suspend a job, set its cron, every or fixedDelay to \"-\"", "cron=0 0 0 31 2 *");
    }

    @Test
    void methodReturningFluxIsRejected() {
        assertStartupFails(FluxReturningJob.class, "cannot be awaited");
    }

    @Test
    void runLastsUntilAsynchronousWorkHasEnded() {
        try (ConfigurableApplicationContext context = startApplication(AsynchronousJobs.class)) {
            DelayQueueService service = context.getBean(DelayQueueService.class);
            for (String name : List.of("future", "mono", "suspend")) {
                await().atMost(Duration.ofSeconds(60))
                        .untilAsserted(() -> assertThat(service.find(name, name)
                                        .orElseThrow()
                                        .schedule()
                                        .lastResult())
                                .isEqualTo(RunResult.DEAD));
            }
        }
    }

    @Test
    void restartDoesNotRepeatInitialDelay() {
        List<Instant> firstRunTimes = new ArrayList<>();
        Instant startTime = Instant.now();
        for (int i = 0; i < 2; i++) {
            try (ConfigurableApplicationContext context =
                    startApplication(Jobs.class, "name=poll", "fixed-delay=10m", "initial-delay=1h")) {
                firstRunTimes.add(context.getBean(DelayQueueService.class)
                        .find("poll", "poll")
                        .orElseThrow()
                        .dueAt());
            }
        }

        assertThat(firstRunTimes.get(0))
                .isAfter(startTime.plus(Duration.ofMinutes(59)))
                .isEqualTo(firstRunTimes.get(1));
    }

    @Test
    void jobHasTimeoutOnlyIfItsQueueSetsOne() {
        try (ConfigurableApplicationContext context = startApplication(
                Jobs.class,
                "every=1h",
                "other=1h",
                "delayqueue.defaults.timeout=5s",
                "delayqueue.queues[jobs.report].lease=1m",
                "delayqueue.queues.other.timeout=2h")) {
            assertThat(Engine.unwrap(context.getBean(DelayQueueEngine.class)).getRegistrations())
                    .extracting(
                            HandlerRegistration::getQueueCode,
                            registration -> registration.settings().timeout())
                    .containsExactlyInAnyOrder(
                            tuple("jobs.report", Validation.MAX_DURATION), tuple("other", Duration.ofHours(2)));
        }
    }

    @Test
    void jakartaAsyncAnnotationFailsStartup() {
        assertStartupFails(JakartaAsyncJob.class, "is @Async");
    }

    @Test
    void customAsyncAnnotationFailsStartup() {
        assertStartupFails(CustomAsyncJob.class, "is @Async");
    }

    @Test
    void methodWithDeadListenerIsScheduledAndReceivesDelivery() throws InterruptedException {
        try (ConfigurableApplicationContext context = startApplication(FailingJob.class)) {
            assertThat(context.getBean(FailingJob.class).errors.poll(60, TimeUnit.SECONDS))
                    .contains("failure of failing");
        }
    }

    @Test
    @Tag("slow")
    void scheduleKeepsFixedRateDuringRollingRestartOfThreeJvms() {
        List<ChildJvm> jvms = new ArrayList<>();
        try {
            for (int jvmIndex = 0; jvmIndex < 6; jvmIndex++) {
                if (jvmIndex >= 3) {
                    jvms.get(jvmIndex - 3).terminate();
                    jvms.get(jvmIndex - 3).awaitExit();
                }
                jvms.add(ChildJvm.start(
                        FixedRateJob.class, SharedRedis.getInstance().getAddress(), keyPrefix));
                jvms.get(jvmIndex).awaitLine("Started ");
            }
            Instant minLastFireTime = Instant.now().plusSeconds(1);
            await().atMost(Duration.ofSeconds(60))
                    .until(() -> readFireTimes(jvms).stream().anyMatch(minLastFireTime::isBefore));
            jvms.subList(3, 6).forEach(ChildJvm::terminate);
            jvms.forEach(ChildJvm::awaitExit);

            List<Instant> fireTimes = readFireTimes(jvms);
            assertThat(fireTimes)
                    .isEqualTo(Repeat.every(Duration.ofMillis(200)).preview(fireTimes.get(0), fireTimes.size()));
        } finally {
            jvms.forEach(ChildJvm::close);
        }
    }

    private static List<Instant> readFireTimes(List<ChildJvm> jvms) {
        return jvms.stream()
                .flatMap(jvm -> jvm.getOutput().stream())
                .filter(line -> line.startsWith("fireTime "))
                .map(line -> Instant.parse(line.substring("fireTime ".length())))
                .sorted()
                .toList();
    }

    private void assertStartupFails(Class<?> source, String expectedMessage, String... properties) {
        assertThatException()
                .isThrownBy(() -> startApplication(source, properties))
                .extracting(NestedExceptionUtils::getMostSpecificCause)
                .isInstanceOfSatisfying(
                        DelayQueueSetupException.class, e -> assertThat(e).hasMessageContaining(expectedMessage));
    }

    private ConfigurableApplicationContext startApplication(Class<?> source, String... properties) {
        return createApplicationBuilder(source, SharedRedis.getInstance().getAddress(), keyPrefix)
                .properties(properties)
                .registerShutdownHook(false)
                .run();
    }

    private static SpringApplicationBuilder createApplicationBuilder(
            Class<?> source, String redisUrl, String keyPrefix) {
        return new SpringApplicationBuilder(source, StarterConfiguration.class)
                .web(WebApplicationType.NONE)
                .properties(
                        "spring.main.banner-mode=off",
                        "logging.level.io.delayqueue=info",
                        "spring.data.redis.url=" + redisUrl,
                        "delayqueue.key-prefix=" + keyPrefix);
    }

    private static List<String> findStoredRules(ConfigurableApplicationContext context) {
        StoreAdmin admin = new StoreAdmin(context.getBean(RedisStore.class).admin());
        return admin.overview().queues().stream()
                .flatMap(queue -> admin.find(queue.code(), queue.code()).stream())
                .map(summary -> summary.queueCode() + ": " + summary.schedule().rule())
                .toList();
    }
}
