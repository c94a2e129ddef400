package io.delayqueue.sample;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Repeat;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.jdbc.core.JdbcTemplate;

/** Tests the job table on virtual time, which starts on Tuesday, 15 January 2030, at 12:00 UTC. */
class JobTableTest extends AbstractVirtualTimeTest {

    private static final String NIGHTLY_CRON = "0 30 2 * * ?";

    @Autowired
    DelayQueueService delayQueue;

    @BeforeEach
    void createNightlyJob(@Autowired JdbcTemplate jdbc) {
        jdbc.update("delete from jobs");
        assertThat(http.post("/jobs?name=nightly&cron=" + NIGHTLY_CRON).getField("schedule.nextRuns[0]"))
                .isEqualTo("2030-01-16T02:30:00Z");
    }

    @Test
    void runNowAddsRunAndKeepsNextRegularRun() {
        http.post("/jobs/nightly/run");
        tester.advance(Duration.ofDays(1));

        assertRunLog("nightly", "2030-01-16T02:30:00Z", "2030-01-15T12:00:00Z");
        assertThat(http.get("/jobs/nightly/log").getField("[0].duration")).isEqualTo("PT0S");
    }

    @Test
    void changedCronUsesQuartzWeekdays() {
        tester.advance(Duration.ofDays(1));

        http.post("/jobs/nightly/cron?cron=0 0 9 ? * 2");
        tester.advance(Duration.ofDays(7));

        assertRunLog("nightly", "2030-01-21T09:00:00Z", "2030-01-16T02:30:00Z");
    }

    @Test
    void pausedJobStaysPausedAfterEditAndRunsOnceOnResume() {
        assertThat(http.post("/jobs/nightly/pause").getField("schedule.paused")).isEqualTo("true");
        http.post("/jobs/nightly/cron?cron=0 0 3 * * ?");
        tester.advance(Duration.ofDays(3));
        assertRunLog("nightly");

        assertThat(http.post("/jobs/nightly/resume").getField("job.paused")).isEqualTo("false");
        tester.runDue();

        assertRunLog("nightly", "2030-01-18T03:00:00Z");
    }

    @Test
    void runLogHasErrorOfFailedRun() {
        http.post("/jobs?name=broken&task=ALWAYS_FAIL&cron=" + NIGHTLY_CRON);
        tester.advance(Duration.ofDays(1));

        assertThat(http.get("/jobs/broken/log").getField("[0].error")).contains("ALWAYS_FAIL has failed");
    }

    @Test
    void deletedJobDoesNotRun() {
        http.post("/jobs/nightly/delete");
        http.post("/jobs/restore");

        assertThat(tester.queue("job")).isEmpty();
        assertThat(http.get("/jobs").body()).isEqualTo("[]");
    }

    @ParameterizedTest
    @CsvSource({
        "/jobs?name=other&cron=0 0 25 * * ?, 400, hour",
        "/jobs?name=a/b&cron=0 0 9 * * ?, 400, name",
        "/jobs?name=other&cron=0 0 9 * * ?&zone=Mars, 400, zone",
        "/jobs?name=nightly&cron=0 0 9 * * ?, 409, exists",
        "/jobs/nightly/cron?cron=0 0 25 * * ?, 400, hour",
        "/jobs/other/cron?cron=0 0 9 * * ?, 404, no job",
        "/jobs/other/pause, 404, no job",
        "/jobs/other/run, 404, no job"
    })
    void rejectedRequestChangesNeitherTableNorSchedule(String path, int expectedStatus, String expectedMessage) {
        String initialJobs = http.get("/jobs").body();

        SampleHttpClient.Response response = http.post(path);

        assertThat(response.status()).isEqualTo(expectedStatus);
        assertThat(response.getField("detail")).contains(expectedMessage);
        assertThat(http.get("/jobs").body()).isEqualTo(initialJobs);
        assertThat(tester.queue("job")).hasWaiting(1);
    }

    @Test
    void restoredJobDoesNotRepeatCompletedRun() {
        tester.advanceTo(Instant.parse("2030-01-16T02:30:00Z"));
        delayQueue.cancel("job", "nightly");
        assertThat(http.post("/jobs/nightly/run").status()).isEqualTo(409);

        http.post("/jobs/restore");

        assertThat(tester.queue("job")).waiting("nightly").isDueAt(Instant.parse("2030-01-17T02:30:00Z"));
    }

    @Test
    void restoredJobRunsOnceForMissedRunsUnlessPaused() {
        http.post("/jobs?name=paused&cron=" + NIGHTLY_CRON);
        http.post("/jobs/paused/pause");
        delayQueue.cancel("job", "nightly");
        delayQueue.cancel("job", "paused");
        tester.advance(Duration.ofDays(3));

        http.post("/jobs/restore");
        tester.advance(Duration.ofDays(1));

        assertRunLog("nightly", "2030-01-19T02:30:00Z", "2030-01-18T02:30:00Z");
        assertRunLog("paused");
        assertThat(http.get("/jobs/paused").getField("schedule.paused")).isEqualTo("true");
    }

    @Test
    void restoreReplacesOutdatedRuleAndKeepsCurrentOne() {
        String initialJobs = http.get("/jobs").body();
        assertThat(http.post("/jobs/restore").body()).isEqualTo(initialJobs);

        delayQueue.schedule(
                "job", DelayedMessage.of("nightly").id("nightly").repeat(Repeat.cron("@hourly", ZoneId.of("UTC"))));

        assertThat(http.post("/jobs/restore").body()).isEqualTo(initialJobs);
    }

    @Test
    void jobWithEndedScheduleIsNotRunAgainByRestore() {
        http.post("/jobs?name=once&cron=0 0 9 16 1 ? 2030");
        tester.advance(Duration.ofDays(2));

        assertThat(http.post("/jobs/restore").status()).isEqualTo(200);
        tester.runDue();

        assertRunLog("once", "2030-01-16T09:00:00Z");
    }

    private void assertRunLog(String name, String... expectedFireTimes) {
        assertThat(http.get("/jobs/" + name + "/log").getFields("[?(@.result == 'DONE')].scheduledFor"))
                .containsExactly(expectedFireTimes);
    }
}
