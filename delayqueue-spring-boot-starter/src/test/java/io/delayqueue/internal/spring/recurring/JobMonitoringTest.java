package io.delayqueue.internal.spring.recurring;

import static io.delayqueue.internal.spring.recurring.JobApplications.JOB_NAME;
import static io.delayqueue.internal.spring.recurring.JobApplications.awaitWithDefaultTimeout;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;

import io.delayqueue.DelayQueueInterceptor;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.DelayedMessage;
import io.delayqueue.MessageSummary;
import io.delayqueue.Overview;
import io.delayqueue.Repeat;
import io.delayqueue.RunResult;
import io.delayqueue.internal.spring.recurring.JobApplications.Instance;
import io.delayqueue.internal.support.JobStatus.State;
import io.delayqueue.testbed.RedisServer;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.boot.health.actuate.endpoint.StatusAggregator;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.health.contributor.Status;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;

/** Tests that a job that fails, is overdue or is not scheduled shows in start-up, health, the overview and the gauges. */
class JobMonitoringTest {

    @AutoClose
    private static final RedisServer REDIS = RedisServer.start();

    @AutoClose
    private final JobApplications applications = new JobApplications(REDIS);

    static class MetricsConfiguration {
        @Bean
        MeterRegistry meterRegistry() {
            return new SimpleMeterRegistry();
        }
    }

    record TenantInterceptor(Environment environment) implements DelayQueueInterceptor {
        @Override
        public DelayedMessage beforeSchedule(String queueCode, DelayedMessage message) {
            if (environment.getProperty("tenant", "").isEmpty()) {
                throw new IllegalStateException("no tenant");
            }
            if (environment.getRequiredProperty("tenant").equals("unlinked")) {
                throw new NoClassDefFoundError("TenantHolder");
            }
            return message;
        }
    }

    @Test
    void interceptorThatRejectsJobFailsStartupEvenIfScheduleIsStored() {
        applications.start("cron=@yearly").stop();

        assertThatException()
                .isThrownBy(() -> applications.start(List.of(TenantInterceptor.class), "cron=@yearly"))
                .havingRootCause()
                .isInstanceOf(DelayQueueSetupException.class)
                .withMessageContainingAll(JOB_NAME, "no tenant", "DelayQueueInterceptor");
    }

    @Test
    void jobThatCannotBeScheduledAgainIsDegradedAndOverdue() {
        Instance instance = applications.start(
                List.of(TenantInterceptor.class, MetricsConfiguration.class), "cron=@yearly", "tenant=a");
        instance.setProperty("tenant", "");
        instance.getEngine().service().cancel(JOB_NAME, JOB_NAME);

        awaitWithDefaultTimeout().until(() -> {
            instance.reconcile();
            return readGauge(instance, "overdue") > 0;
        });
        assertThat(readHealth(instance).getStatus().getCode()).isEqualTo("DEGRADED");
        assertThat(readHealth(instance).getDetails().toString()).contains(JOB_NAME + "=not scheduled: ", "no tenant");
        awaitWithDefaultTimeout().until(() -> readTrouble(instance) == Overview.Trouble.FAILING);

        instance.setProperty("tenant", "a");
        instance.reconcile();
        assertThat(readHealth(instance).getStatus()).isEqualTo(Status.UP);
        assertThat(readGauge(instance, "overdue")).isZero();
    }

    @Test
    void failedRunShowsOnInstanceThatDidNotRunItUntilRunSucceeds() {
        String[] properties = {"cron=@yearly", "delayqueue.defaults.retry-delays=none"};
        Instance failedInstance = applications.start(properties);
        failedInstance.getJob().failing = true;
        runNextOccurrence(failedInstance, RunResult.DEAD);
        failedInstance.stop();

        Instance instance = applications.start(List.of(MetricsConfiguration.class), properties);
        Health health = readHealth(instance);
        assertThat(health.getStatus().getCode()).isEqualTo("DEGRADED");
        assertThat(health.getDetails().toString()).contains(JOB_NAME + "=failing: ");
        assertThat(StatusAggregator.getDefault().getAggregateStatus(health.getStatus(), Status.UP))
                .isEqualTo(Status.UP);
        assertThat(readGauge(instance, "failing")).isOne();
        assertThat(readGauge(instance, "last.success")).isNaN();
        awaitWithDefaultTimeout().until(() -> readTrouble(instance) == Overview.Trouble.FAILING);

        runNextOccurrence(instance, RunResult.DONE);
        instance.reconcile();
        assertThat(readHealth(instance).getStatus()).isEqualTo(Status.UP);
        assertThat(readGauge(instance, "failing")).isZero();
        assertThat(Math.round(readGauge(instance, "last.success") * 1000))
                .isEqualTo(instance.findSchedule().lastSuccessAt().toEpochMilli());
        awaitWithDefaultTimeout().until(() -> readTrouble(instance) == null);
    }

    @Test
    void successfulExtraRunEndsFailure() {
        Instance instance = applications.start("cron=@yearly", "delayqueue.defaults.retry-delays=none");
        instance.getJob().failing = true;
        runNextOccurrence(instance, RunResult.DEAD);
        awaitState(instance, State.FAILING);

        instance.getJob().failing = false;
        instance.getAdmin().runNow(JOB_NAME, JOB_NAME);

        awaitState(instance, State.SCHEDULED);
        Instant lastSuccessAt = instance.getStatus().lastSuccessAt();
        assertThat(lastSuccessAt).isAfter(instance.findSchedule().lastRunAt());

        instance.getAdmin().pauseSchedule(JOB_NAME, JOB_NAME);
        awaitState(instance, State.PAUSED);
        assertThat(instance.getStatus().lastSuccessAt()).isEqualTo(lastSuccessAt);
    }

    @Test
    void jobWhoseRetriesAreSkippedIsFailingUntilRunSucceeds() {
        Instance instance = applications.start("every=50ms");
        instance.getJob().failing = true;
        awaitState(instance, State.FAILING);

        instance.getJob().failing = false;
        awaitState(instance, State.SCHEDULED);
    }

    @Test
    void jobThatWaitsForRetryIsFailing() {
        Instance instance = applications.start("cron=@yearly", "delayqueue.defaults.retry-delays=1m");
        instance.getJob().failing = true;
        instance.getEngine().service().reschedule(JOB_NAME, JOB_NAME, Duration.ZERO);

        awaitState(instance, State.FAILING);

        assertThat(instance.getStatus().problem()).contains("disk full");
    }

    @Test
    void jobIsOverdueWhileNoRunStartsOrWhileRunOutlastsNextFireTime() {
        Instance instance = applications.start(List.of(MetricsConfiguration.class), "every=10ms");
        // The handler blocks on this monitor.
        synchronized (instance.getJob()) {
            awaitOverdue(instance);
        }
        instance.getEngine().stop(Duration.ofSeconds(10)).join();
        awaitOverdue(instance);

        instance.getAdmin().pauseSchedule(JOB_NAME, JOB_NAME);
        instance.reconcile();
        assertThat(readGauge(instance, "overdue")).isZero();
    }

    @Test
    void runThatReplacesMissedRunsIsNotOverdue() {
        Instance instance = applications.start("every=1h");
        awaitWithDefaultTimeout().until(() -> instance.findSchedule().lastResult() != null);
        DelayQueueService service = instance.getEngine().service();

        // The handler blocks on this monitor.
        synchronized (instance.getJob()) {
            service.cancel(JOB_NAME, JOB_NAME);
            service.schedule(
                    JOB_NAME,
                    DelayedMessage.of(Map.of())
                            .id(JOB_NAME)
                            .at(Instant.now().minus(Duration.ofDays(3)))
                            .repeat(Repeat.every(Duration.ofHours(1))));
            awaitWithDefaultTimeout()
                    .until(() ->
                            service.find(JOB_NAME, JOB_NAME).orElseThrow().state() == MessageSummary.State.RUNNING);
            instance.reconcile();
        }

        assertThat(instance.getStatus().overdue()).isZero();
    }

    @Test
    void errorInReconciliationIsReportedInsteadOfEndingPeriodicTask() {
        Instance instance = applications.start(List.of(TenantInterceptor.class), "cron=@yearly", "tenant=a");
        instance.setProperty("tenant", "unlinked");
        instance.getEngine().service().cancel(JOB_NAME, JOB_NAME);

        instance.reconcile();

        assertThat(instance.getStatus().state()).isEqualTo(State.NOT_SCHEDULED);
        assertThat(instance.getStatus().problem()).contains("NoClassDefFoundError");
    }

    private static void awaitOverdue(Instance instance) {
        awaitWithDefaultTimeout().until(() -> {
            instance.reconcile();
            return readGauge(instance, "overdue") > 0.3;
        });
    }

    private static void awaitState(Instance instance, State expectedState) {
        awaitWithDefaultTimeout().until(() -> {
            instance.reconcile();
            return instance.getStatus().state() == expectedState;
        });
    }

    private static void runNextOccurrence(Instance instance, RunResult expectedResult) {
        instance.getEngine().service().reschedule(JOB_NAME, JOB_NAME, Duration.ZERO);
        awaitWithDefaultTimeout().until(() -> instance.findSchedule().lastResult() == expectedResult);
    }

    private static Health readHealth(Instance instance) {
        return instance.context().getBean(HealthIndicator.class).health();
    }

    private static Overview.Trouble readTrouble(Instance instance) {
        return instance.getAdmin().overview(JOB_NAME).queues().get(0).trouble();
    }

    private static double readGauge(Instance instance, String name) {
        return instance.context()
                .getBean(MeterRegistry.class)
                .get("delayqueue.job." + name)
                .tag("queue", JOB_NAME)
                .gauge()
                .value();
    }
}
