package io.delayqueue.internal.spring.actuator;

import static io.delayqueue.internal.spring.actuator.ActuatorTestApplication.EXPOSE_ENDPOINT;
import static io.delayqueue.internal.spring.actuator.ActuatorTestApplication.QUEUE;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayedMessage;
import io.delayqueue.Repeat;
import io.delayqueue.ScheduleSummary;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.WebElement;

class JobsPageTest extends AbstractDashboardTest {

    static final String MARKUP = "<img src=x onerror=alert(1)>";
    static final Repeat DAILY_RULE = Repeat.every(Duration.ofDays(1));
    static final String ROW = "#messages tbody tr";

    @Test
    void runsNightlyJobManuallyShowsItsDurationAndKeepsNextRun() {
        app.getOrderHandler().succeeding = true;
        app.getOrderHandler().runDuration = Duration.ofMillis(200);
        // The job's hour is far from now, so that no regular run starts during the test.
        int hour = ZonedDateTime.now(ZoneOffset.UTC).plusHours(12).getHour();
        Repeat nightlyRule = Repeat.quartzCron("0 30 " + hour + " * * ?", ZoneOffset.UTC);
        app.getService().schedule(QUEUE, DelayedMessage.of("x").id("nightly").repeat(nightlyRule));
        List<Instant> nextRuns = getSchedule("nightly").nextRuns();
        String nextRunSelector = "td[data-title='Next run'] time[datetime='" + nextRuns.get(0) + "']";

        openView("");
        browser.click("Jobs");
        browser.awaitText(ROW, "nightly", QUEUE, "Scheduled", nightlyRule.toString(), "None has finished");
        browser.awaitCount(nextRunSelector, 1);
        browser.clickAndConfirm("Run now");
        browser.awaitText("#toast", "An extra run is due now.");
        browser.click("Run log");

        browser.awaitText("#run-log tbody", "Done");
        Duration duration =
                app.getAdmin().history(QUEUE, "nightly").finished().get(0).duration();
        assertThat(duration).isGreaterThanOrEqualTo(Duration.ofMillis(200));
        browser.awaitText(
                "#run-log td[data-title='Duration']", duration.toMillis() < 1000 ? duration.toMillis() + " ms" : " s");
        browser.click("Close");
        browser.driver.navigate().refresh();
        browser.awaitCount(nextRunSelector, 1);
        assertThat(getSchedule("nightly").nextRuns()).isEqualTo(nextRuns);
        assertThat(app.getOrderHandler().handledIds).containsExactly("nightly");
    }

    @Test
    void showsFailedJobWithErrorAsTextWithoutReload() {
        openView("view=jobs");
        browser.awaitText("#messages", "No jobs");

        app.getService().schedule(QUEUE, DelayedMessage.of(MARKUP).id(MARKUP).repeat(DAILY_RULE));

        browser.awaitText(ROW, MARKUP, "Failing", "Dead", "The partner rejected " + MARKUP, "in 24 h");
        browser.click("Run log");
        browser.awaitText("#run-log tbody", "Failed", "The partner rejected " + MARKUP);
        assertThat(browser.countElements("main img, dialog img")).isZero();
        assertNoHorizontalOverflow();
    }

    @Test
    void showsJobAsFailingWhileItsFirstRunWaitsForRetry() {
        app.getService().schedule(QUEUE, DelayedMessage.of("busy").id("sync").repeat(DAILY_RULE));

        for (String fragment : List.of("view=jobs", "queue=orders&list=schedules")) {
            openView(fragment);
            browser.awaitText(ROW, "Failing", "Attempt failed", "Retry after PT1H");
        }
        app.getOrderHandler().succeeding = true;
        browser.clickAndConfirm("Run now");
        browser.awaitText("#toast", "due now");
        openView("view=jobs");
        browser.awaitText(ROW, "Scheduled", "Done");
    }

    @Test
    void pausesAndResumesOneJobAndShowsPauseOfItsQueue() {
        scheduleWithLongDelay(QUEUE, List.of(DelayedMessage.of("x").id("digest").repeat(DAILY_RULE)));
        openView("view=jobs");

        browser.clickAndConfirm("Pause job");
        browser.awaitText(ROW, "Paused", "None while paused");
        assertThat(getSchedule("digest").paused()).isTrue();
        assertThat(app.getCounts().paused()).isFalse();

        browser.clickAndConfirm("Resume job");
        browser.awaitText(ROW, "Scheduled", "in 6 days");
        app.getAdmin().pause(QUEUE);
        browser.awaitText(ROW, "Queue paused");
    }

    @Test
    void pagesThroughJobsOfAllQueuesAndFindsOneById() {
        scheduleWithLongDelay("a-one-time", createMessages("m", 20));
        scheduleWithLongDelay(QUEUE, createJobs("order", 20));
        scheduleWithLongDelay("renewal", createJobs("renewal", 12));
        openView("view=jobs");

        List<String> listedIds = new ArrayList<>();
        for (int pageNumber = 1; pageNumber <= 3; pageNumber++) {
            if (pageNumber > 1) {
                browser.click("Next");
            }
            browser.awaitText("main footer", "Page " + pageNumber);
            browser.driver.findElements(By.cssSelector(ROW + " a.id")).stream()
                    .map(WebElement::getText)
                    .forEach(listedIds::add);
        }
        assertThat(listedIds).hasSize(32).doesNotHaveDuplicates();

        browser.typeInto("#filter-id", "renewal07", Keys.ENTER);
        browser.awaitCount(ROW, 1);
        browser.awaitText(ROW, "renewal07", "No consumer");
        openView("view=jobs&id=m00");
        browser.awaitText("#messages", "No job with this id was found");
    }

    @Test
    void followsCursorOverEmptyPages() {
        scheduleWithLongDelay(QUEUE, createJobs("job", 1));
        openView("");
        // The server may return any number of empty pages before a job. This stub inserts three.
        browser.driver.executeScript("""
                const sendRequest = window.fetch;
                window.fetch = async (url, init) => {
                  if (!url.includes("/jobs?")) return sendRequest(url, init);
                  const step = Number(new URL(url, location).searchParams.get("cursor"));
                  if (step < 3) return Response.json({ messages: [], next: `${step + 1}` });
                  return sendRequest(url.replace("cursor=3", ""), init);
                };
                """);

        browser.click("Jobs");

        browser.awaitText(ROW, "job00");
    }

    @Test
    void labelsValuesAndFitsMobileViewport() {
        browser.resizeViewport(390, 700);
        app.getService()
                .schedule(
                        QUEUE,
                        DelayedMessage.of("x".repeat(300)).id("j".repeat(200)).repeat(DAILY_RULE));

        for (String fragment : List.of("queue=orders&list=schedules", "view=jobs")) {
            openView(fragment);
            browser.awaitText(ROW, "Failing", "The partner rejected");
            assertThat(browser.driver.executeScript(
                            "return getComputedStyle(arguments[0], '::before').content",
                            browser.findElement("td[data-title='Last regular run']")))
                    .isIn("\"Last regular run\"", "attr(data-title)");
            assertThat(browser.driver.findElements(By.cssSelector("button, #pages a, .actions a")))
                    .allSatisfy(control -> assertThat(control.getSize().height).isGreaterThanOrEqualTo(44));
            assertNoHorizontalOverflow();
        }
        browser.click("Run log");
        browser.awaitText("#run-log tbody", "Failed");
        assertNoHorizontalOverflow();
    }

    @Test
    void readOnlyPageDisablesActionsAndHidesErrors() {
        try (ActuatorTestApplication readOnlyApp = new ActuatorTestApplication(redis.getPort(), EXPOSE_ENDPOINT)) {
            readOnlyApp
                    .getService()
                    .schedule(QUEUE, DelayedMessage.of("s3cret").id("digest").repeat(DAILY_RULE));
            browser.openUrl(readOnlyApp.getUrl("/actuator/delayqueue/dashboard#view=jobs"));

            browser.awaitText(ROW, "Failing", "hidden");
            assertThat(browser.countElements(ROW + " button:disabled")).isEqualTo(2);
            browser.click("Run log");
            browser.awaitText("#run-log tbody", "Failed", "hidden");
            for (String path : List.of("/jobs", "/find?id=digest", "/find?queue=orders&id=digest")) {
                assertThat((String) browser.driver.executeScript(
                                "return fetch(arguments[0]).then((response) => response.text())",
                                "/actuator/delayqueue" + path))
                        .contains("\"DEAD\"")
                        .doesNotContain("s3cret");
            }
        }
    }

    private static List<DelayedMessage> createJobs(String idPrefix, int jobCount) {
        return createMessages(idPrefix, jobCount).stream()
                .map(message -> message.repeat(DAILY_RULE))
                .toList();
    }

    private static ScheduleSummary getSchedule(String id) {
        return app.getService().find(QUEUE, id).orElseThrow().schedule();
    }

    private static void assertNoHorizontalOverflow() {
        assertThat(browser.driver.executeScript("""
                return [...document.querySelectorAll("html, dialog, .scroll")].every((box) => box.scrollWidth <= box.clientWidth)
                """)).isEqualTo(true);
    }
}
