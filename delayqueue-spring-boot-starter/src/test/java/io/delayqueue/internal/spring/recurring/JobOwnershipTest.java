package io.delayqueue.internal.spring.recurring;

import static io.delayqueue.internal.spring.recurring.JobApplications.JOB_NAME;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;

import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.internal.spring.recurring.JobApplications.Instance;
import io.delayqueue.internal.support.JobStatus.State;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.boot.SpringBootConfiguration;

class JobOwnershipTest {

    @AutoClose
    private static final RedisServer REDIS = RedisServer.start();

    @AutoClose
    private final JobApplications applications = new JobApplications(REDIS);

    private static final String LEAP_DAY = "cron=0 0 0 29 2 *";

    @SpringBootConfiguration(proxyBeanMethods = false)
    static class ShopApplication {}

    @SpringBootConfiguration(proxyBeanMethods = false)
    static class BillingApplication {}

    @Test
    void secondApplicationWithSameDefaultNameFailsStartupAndLeavesScheduleUnchanged() {
        Instance shop = applications.start("spring.application.name=shop", LEAP_DAY);
        String storedRule = shop.findSchedule().rule();

        assertStartupFails(
                () -> applications.start("spring.application.name=billing", "every=1s"),
                "'shop'",
                "'billing'",
                "name = \"cleanupJob.run\"",
                "key-prefix");

        assertThat(shop.findSchedule().rule()).isEqualTo(storedRule);
        assertThat(shop.getJob().runCount).hasValue(0);
    }

    @Test
    void applicationsWithoutNameAreDistinguishedByClassUntilDeclarationsExpire() {
        applications.start(List.of(ShopApplication.class), LEAP_DAY).stop();
        applications.ageDeclarations(Duration.ofDays(13));

        assertStartupFails(
                () -> applications.start(List.of(BillingApplication.class), LEAP_DAY),
                "ShopApplication (without spring.application.name)",
                "BillingApplication");

        applications.ageDeclarations(Duration.ofDays(1));
        applications.start(List.of(BillingApplication.class), LEAP_DAY);
    }

    @Test
    void rollingDeploymentMayAddApplicationNameOrMoveApplicationClass() {
        applications.start(List.of(ShopApplication.class), LEAP_DAY);
        applications.start(List.of(ShopApplication.class), LEAP_DAY, "spring.application.name=shop");
        applications.start(List.of(BillingApplication.class), LEAP_DAY, "spring.application.name=shop");
    }

    @Test
    void renamedApplicationTakesOverOnceLastFormerInstanceHasStopped() {
        Instance firstInstance = applications.start("spring.application.name=shop", LEAP_DAY);
        Instance secondInstance = applications.start("spring.application.name=shop", LEAP_DAY);

        firstInstance.stop();
        assertStartupFails(() -> applications.start("spring.application.name=store", LEAP_DAY), "'shop'");

        secondInstance.stop();
        applications.start("spring.application.name=store", LEAP_DAY);
    }

    @Test
    void explicitNameIsSharedAndAllowsRollingRename() {
        Instance shop = applications.start("spring.application.name=shop", LEAP_DAY);
        Instance store = applications.start("spring.application.name=store", LEAP_DAY, "name=" + JOB_NAME);
        shop.reconcile();
        assertThat(shop.getStatus().state()).isEqualTo(State.SCHEDULED);

        shop.stop();
        store.reconcile();

        applications.start("spring.application.name=store", LEAP_DAY);
    }

    @Test
    void runningInstanceThatLosesNameStopsHandlingJob() {
        Instance shop = applications.start("spring.application.name=shop", LEAP_DAY);
        REDIS.executeCommand("FLUSHALL");
        Instance billing = applications.start("spring.application.name=billing", LEAP_DAY);

        shop.reconcile();
        assertThat(shop.getStatus().state()).isEqualTo(State.NOT_SCHEDULED);
        assertThat(shop.getStatus().problem()).contains("'billing'");
        assertThat(shop.getEngine().status()).isEmpty();

        billing.stop();
        shop.reconcile();
        assertThat(shop.getStatus().state()).isEqualTo(State.SCHEDULED);
        assertThat(shop.getEngine().status()).hasSize(1);
    }

    @Test
    void suspendedJobOfAnotherApplicationStartsAndLeavesScheduleUnchanged() {
        applications.start(List.of(ShopApplication.class), LEAP_DAY).stop();

        Instance billing = applications.start(List.of(BillingApplication.class), "cron=-");

        assertThat(billing.findSchedule().paused()).isFalse();
    }

    private static void assertStartupFails(ThrowingCallable startup, String... expectedTexts) {
        assertThatException()
                .isThrownBy(startup)
                .havingRootCause()
                .isInstanceOf(DelayQueueSetupException.class)
                .withMessageContainingAll(expectedTexts);
    }
}
