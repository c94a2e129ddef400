package io.delayqueue.internal.spring.recurring;

import static java.time.ZoneOffset.UTC;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Repeat;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.redis.RedisQueueStore;
import io.delayqueue.internal.spring.support.RecurringJob;
import io.delayqueue.internal.store.Store;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * Each reconciler represents one application instance on a shared Redis. Elapsed time is simulated by decreasing the
 * timestamps of the stored rule declarations.
 */
class RecurringScheduleReconcilerTest {

    private static final String DECLARED_RULES_KEY = "delayqueue:{*}:declared";
    private static final Repeat OLD_RULE = Repeat.cron("0 0 1 * * *", UTC);
    private static final Repeat NEW_RULE = Repeat.cron("0 0 2 * * *", UTC);

    @AutoClose
    private static final RedisServer REDIS = RedisServer.start();

    private final RedisStore store = new RedisStore(REDIS.getClient());
    private final DelayQueueAdmin admin = new StoreAdmin(store.admin());

    @AutoClose
    private final DelayQueueEngine engine = DelayQueueEngine.builder(store).build();

    @BeforeEach
    void flushRedis() {
        REDIS.executeCommand("FLUSHALL");
    }

    @Test
    void newRuleAppliesImmediatelyAndOldInstancesDoNotOverwriteIt() {
        RecurringScheduleReconciler oldInstance = startReconciler(Map.of("a", OLD_RULE));
        RecurringScheduleReconciler newInstance = startReconciler(Map.of("a", NEW_RULE));

        for (int iteration = 0; iteration < 6; iteration++) {
            ageDeclarations(RecurringScheduleReconciler.RECONCILE_INTERVAL);
            oldInstance.refreshAndReconcile(false);
            assertThat(findStoredRules("a")).containsExactly(NEW_RULE.toString());
            newInstance.refreshAndReconcile(false);
        }
    }

    @Test
    void newRuleIsRestoredAfterOldInstanceDeclarationTimesOut() {
        RecurringScheduleReconciler newInstance = startReconciler(Map.of("a", NEW_RULE));
        startReconciler(Map.of("a", OLD_RULE));
        newInstance.refreshAndReconcile(false);
        assertThat(findStoredRules("a")).containsExactly(OLD_RULE.toString());

        ageDeclarations(Duration.ofSeconds(30));
        newInstance.refreshAndReconcile(false);

        assertThat(findStoredRules("a")).containsExactly(NEW_RULE.toString());
    }

    @Test
    void scheduleIsRemoved14DaysAfterLastDeclaration() {
        RecurringScheduleReconciler firstInstance = startReconciler(Map.of("a", OLD_RULE, "b", OLD_RULE));
        RecurringScheduleReconciler secondInstance = startReconciler(Map.of("a", NEW_RULE));
        engine.service()
                .schedule(
                        "b",
                        DelayedMessage.of("made at run time").id("programmatic").repeat(OLD_RULE));
        ageDeclarations(Duration.ofDays(10));
        firstInstance.refreshAndReconcile(false);
        ageDeclarations(Duration.ofDays(13));
        secondInstance.refreshAndReconcile(false);
        assertThat(findStoredRules("b")).hasSize(1);

        ageDeclarations(Duration.ofDays(1));
        secondInstance.refreshAndReconcile(false);

        assertThat(findStoredRules("b")).isEmpty();
        assertThat(findStoredRules("a")).containsExactly(NEW_RULE.toString());
        assertThat(admin.find("b", "programmatic")).hasSize(1);
        assertThat(REDIS.executeCommand("ZCARD", DECLARED_RULES_KEY)).isEqualTo(1L);
        assertThat(REDIS.executeCommand("HLEN", "delayqueue:{*}:job-owners")).isEqualTo(1L);
    }

    @Test
    void lostScheduleIsRecreated() {
        RecurringScheduleReconciler instance = startReconciler(Map.of("a", OLD_RULE));
        REDIS.executeCommand("FLUSHALL");

        instance.refreshAndReconcile(false);

        assertThat(findStoredRules("a")).containsExactly(OLD_RULE.toString());
    }

    private RecurringScheduleReconciler startReconciler(Map<String, Repeat> rules) {
        RedisQueueStore redisStore = (RedisQueueStore) Store.unwrap(store);
        JobContext context = JobContext.of(redisStore, engine);
        List<JobReconciler> jobs = rules.entrySet().stream()
                .map(entry -> {
                    Optional<RecurringJob.Rule> rule =
                            Optional.of(new RecurringJob.Rule(entry.getValue(), Duration.ZERO));
                    RecurringJob job =
                            new RecurringJob(entry.getKey(), false, getClass(), rule, () -> rule, enabled -> {});
                    return new JobReconciler(job, new ApplicationIdentity("Shop", "shop"), context);
                })
                .toList();
        RecurringScheduleReconciler reconciler = new RecurringScheduleReconciler(jobs, context);
        reconciler.reconcileAtStartup();
        return reconciler;
    }

    private List<String> findStoredRules(String queueCode) {
        return admin.find(queueCode, queueCode).stream()
                .map(summary -> summary.schedule().rule())
                .toList();
    }

    private static void ageDeclarations(Duration elapsed) {
        for (Object member : (List<?>) REDIS.executeCommand("ZRANGE", DECLARED_RULES_KEY, "0", "-1")) {
            REDIS.executeCommand("ZINCRBY", DECLARED_RULES_KEY, "-" + elapsed.toMillis(), member.toString());
        }
    }
}
