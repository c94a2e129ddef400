package io.delayqueue.internal.spring.recurring;

import static io.delayqueue.internal.spring.recurring.JobApplications.JOB_NAME;
import static io.delayqueue.internal.spring.recurring.JobApplications.awaitWithDefaultTimeout;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.Overview;
import io.delayqueue.internal.spring.recurring.JobApplications.Instance;
import io.delayqueue.internal.support.JobStatus.State;
import io.delayqueue.spring.DelayQueueDeadListener;
import io.delayqueue.testbed.RedisServer;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.stereotype.Component;

/** Tests the suspension of a job, and changes of its rule at run time. */
class JobConfigurationTest {

    @AutoClose
    private static final RedisServer REDIS = RedisServer.start();

    @AutoClose
    private final JobApplications applications = new JobApplications(REDIS);

    static class JobDeadListener {
        @DelayQueueDeadListener(JOB_NAME)
        void onDeadRun(Object payload) {}
    }

    @Component("schedules")
    static class Schedules {
        volatile Duration interval = Duration.ofHours(1);

        public Duration getInterval() {
            return interval;
        }
    }

    @Test
    void suspendedJobIsNotOverdueAndRunsAgainWhenRuleReturns() {
        applications.start("every=10ms").stop();

        Instance suspendedInstance = applications.start(List.of(JobDeadListener.class), "every=-");
        Overview.Queue queue =
                suspendedInstance.getAdmin().overview(JOB_NAME).queues().get(0);
        assertThat(suspendedInstance.findSchedule().paused()).isTrue();
        assertThat(queue.counts().overdue()).isZero();
        assertThat(queue.trouble()).isNull();
        assertThat(suspendedInstance.getStatus().state()).isEqualTo(State.SUSPENDED);
        applications.ageDeclarations(Duration.ofDays(15));
        suspendedInstance.reconcile();
        assertThat(suspendedInstance.findSchedule().paused()).isTrue();
        suspendedInstance.stop();

        Instance resumedInstance = applications.start("every=20ms");
        awaitWithDefaultTimeout().until(() -> resumedInstance.getJob().runCount.get() > 1);
    }

    @Test
    void jobIsSuspendedOnlyAfterLastInstanceWithRuleHasStopped() {
        Instance firstWorker = applications.start("every=1h");
        Instance secondWorker = applications.start("every=1h");
        Instance webInstance = applications.start("every=-");
        firstWorker.stop();
        webInstance.reconcile();
        assertThat(webInstance.findSchedule().paused()).isFalse();
        assertThat(webInstance.getEngine().status()).isEmpty();

        secondWorker.stop();
        webInstance.reconcile();

        assertThat(webInstance.findSchedule().paused()).isTrue();
    }

    @Test
    void operatorPauseSurvivesRestartChangedRuleAndSuspension() {
        Instance instance = applications.start("cron=@yearly");
        instance.getAdmin().pauseSchedule(JOB_NAME, JOB_NAME);

        for (String cron : List.of("@yearly", "@monthly", "-", "@monthly")) {
            instance.stop();
            instance = applications.start("cron=" + cron);
            assertThat(instance.findSchedule().paused()).as(cron).isTrue();
        }
        assertThat(instance.getStatus().state()).isEqualTo(State.PAUSED);
    }

    @Test
    void deploymentsOfOtherIntervalsAndSuspensionRepeatNoRun() {
        Instance instance = applications.start("every=30d");
        Instance firstInstance = instance;
        awaitWithDefaultTimeout().until(() -> firstInstance.findSchedule().lastResult() != null);

        for (String interval : List.of("31d", "-", "30d")) {
            instance.stop();
            instance = applications.start("every=" + interval);
        }

        assertThat(instance.findSchedule().runs()).isOne();
        assertThat(instance.findSchedule().nextRuns().get(0))
                .isAfter(Instant.now().plus(Duration.ofDays(29)));
    }

    @Test
    void ruleWhoseYearHasPassedIsFinished() {
        Instance instance = applications.start("cron=0 0 0 1 1 ? 2020");
        instance.reconcile();

        assertThat(instance.getStatus().state()).isEqualTo(State.FINISHED);
    }

    @Test
    void changedPropertySuspendsAndResumesJob() {
        Instance instance = applications.start("every=-");

        instance.setProperty("every", "10ms");
        instance.reconcile();
        awaitWithDefaultTimeout().until(() -> instance.getJob().runCount.get() > 0);

        instance.setProperty("every", "-");
        instance.reconcile();
        assertThat(instance.findSchedule().paused()).isTrue();
        assertThat(instance.getEngine().status()).isEmpty();

        int previousRunCount = instance.getJob().runCount.get();
        instance.setProperty("every", "10ms");
        instance.reconcile();
        awaitWithDefaultTimeout().until(() -> instance.getJob().runCount.get() > previousRunCount + 2);
    }

    @Test
    void expressionIsEvaluatedAgainAtEachReconciliation() {
        Instance instance = applications.start(List.of(Schedules.class), "every=#{@schedules.interval}");
        assertThat(instance.findSchedule().rule()).isEqualTo("every hour");

        instance.context().getBean(Schedules.class).interval = Duration.ofHours(2);
        instance.reconcile();

        awaitWithDefaultTimeout().until(() -> instance.findSchedule().rule().equals("every 2 hours"));
    }

    @Test
    void invalidChangeKeepsPreviousRuleAndIsReported() {
        Instance instance = applications.start("cron=@yearly");
        String storedRule = instance.findSchedule().rule();

        instance.setProperty("cron", "0 0 25 * * *");
        instance.reconcile();
        assertThat(instance.findSchedule().rule()).isEqualTo(storedRule);
        assertThat(instance.getStatus().state()).isEqualTo(State.FAILING);
        assertThat(instance.getStatus().problem()).contains("0 0 25 * * *");

        instance.setProperty("cron", "@yearly");
        instance.reconcile();
        assertThat(instance.getStatus().state()).isEqualTo(State.SCHEDULED);
    }

    @Test
    void randomRuleChangesOnlyAtRefreshEventOfSpringCloud() throws Exception {
        Instance instance = applications.start(
                "cron=${random.int(60)} ${random.int(60)} ${random.int(24)} ${random.int(1,29)} 2 *");
        String storedRule = instance.findSchedule().rule();
        instance.reconcile();
        instance.setProperty("cron", "@daily");
        instance.reconcile();
        assertThat(instance.findSchedule().rule()).isEqualTo(storedRule);

        // On the class path, Spring Cloud would add its listeners and auto-configurations to every test's context.
        URL[] jars = {
            Path.of("target/spring-cloud/spring-cloud-context.jar").toUri().toURL()
        };
        try (URLClassLoader classLoader = new URLClassLoader(jars, getClass().getClassLoader())) {
            instance.context()
                    .publishEvent(classLoader
                            .loadClass("org.springframework.cloud.context.environment.EnvironmentChangeEvent")
                            .getConstructor(Set.class)
                            .newInstance(Set.of("cron")));
        }

        awaitWithDefaultTimeout().until(() -> instance.findSchedule().rule().startsWith("every day"));
    }
}
