package io.delayqueue.internal.spring.actuator;

import static io.delayqueue.internal.spring.actuator.ActuatorTestApplication.QUEUE;
import static io.delayqueue.internal.spring.actuator.Browser.awaitPage;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DeadFilter;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayedMessage;
import io.delayqueue.MessageSummary;
import io.delayqueue.Repeat;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.Keys;

class MessagePageTest extends AbstractDashboardTest {

    static final String MARKUP = "<img src=x onerror=alert(1)>";

    @Test
    void findsDeadLetterShowsEscapedErrorAndReplays() {
        String id = "order/42 #&" + MARKUP;
        app.createDeadLetters(
                List.of(DelayedMessage.of("</pre>" + MARKUP).id(id).header(MARKUP, MARKUP)));
        openView("");
        browser.pressKeys("/");
        browser.pressKeys(id, Keys.ENTER);
        browser.click(id);
        browser.awaitText("#error", "The partner rejected </pre>" + MARKUP, "at io.delayqueue");
        browser.awaitText("#payload", "\"</pre>" + MARKUP + "\"");
        browser.awaitText("dialog h2", id);
        assertThat(browser.countElements("main img, dialog img")).isZero();

        app.getOrderHandler().succeeding = true;
        browser.clickAndConfirm("Replay");
        browser.awaitText("#toast", "Replayed");
        awaitPage().until(() -> app.getOrderHandler().handledIds.equals(List.of(id)));
    }

    @Test
    void pausesRunsNowCancelsAndResumes() {
        app.getOrderHandler().succeeding = true;
        scheduleWithLongDelay(QUEUE, createMessages("m", 2));
        openView("queue=orders");
        browser.clickAndConfirm("Pause");
        // The page may show "Paused" before the request completes, and its completion closes every dialog.
        browser.awaitText("#toast", "Paused");
        browser.awaitText("main", "Paused");

        browser.click("m00");
        browser.clickAndConfirm("Run now");
        browser.awaitText("#toast .warn", "due now", "paused, so nothing runs");
        browser.click("m01");
        browser.clickAndConfirm("Cancel message");
        browser.awaitText("#toast", "cancelled");
        assertThat(app.getCounts()).extracting("waiting", "overdue").containsExactly(1L, 1L);

        browser.clickAndConfirm("Resume");
        awaitPage().until(() -> app.getOrderHandler().handledIds.equals(List.of("m00")));
    }

    @Test
    void runNowAndCancelOfReplayedOccurrenceLeaveSeries() {
        app.createDeadLetters(List.of(DelayedMessage.of("run")
                .id("job")
                .repeat(Repeat.every(Duration.ofDays(1)))
                .at(Instant.now().minusSeconds(1))));
        DelayQueueAdmin admin = app.getAdmin();
        admin.pause(QUEUE);
        MessageSummary series = app.getService().find(QUEUE, "job").orElseThrow();
        admin.replay(admin.selectDead(QUEUE, DeadFilter.ALL), Duration.ZERO);
        String replayId = admin.waiting(QUEUE, null, 1).messages().get(0).id();

        openView("queue=orders");
        browser.click(replayId);
        browser.clickAndConfirm("Run now");
        browser.awaitText("#toast", "due now");
        browser.click(replayId);
        browser.clickAndConfirm("Cancel message");
        browser.awaitText("#toast", "cancelled");
        assertThat(admin.find(QUEUE, "job")).containsExactly(series);
    }

    @Test
    void runNowWarnsWhenQueueHasNoConsumer() {
        scheduleWithLongDelay("ordres", createMessages("m", 1));
        openView("queue=ordres&open=m00&in=ordres&ref=timer");
        browser.clickAndConfirm("Run now");
        browser.awaitText("#toast .warn", "no consumer, so nothing runs");
    }

    @Test
    void urlEncodesPageAndOpenMessage() {
        scheduleWithLongDelay(QUEUE, createMessages("m", 50));
        openView("queue=orders");
        browser.click("Next");
        browser.awaitText("footer", "Page 2");
        browser.click("Next");
        browser.click("m31");
        browser.awaitText("#payload", "\"m\"");
        String sharedUrl = browser.driver.getCurrentUrl();

        browser.driver.navigate().back();
        browser.awaitCount("dialog", 0);
        browser.awaitText("main", "Page 3", "m31");
        browser.click("Previous");
        browser.awaitText("main", "Page 2", "m15");

        browser.openUrl(sharedUrl);
        browser.awaitText("dialog", "m31", "Waiting");
        browser.click("Close");
        browser.awaitText("main", "Page 3", "m30");
        browser.click("First");
        browser.awaitText("main", "Page 1", "m00");
    }

    @Test
    void filtersWaitingMessagesByIdPrefix() {
        scheduleWithLongDelay(QUEUE, createMessages("m", 50));
        openView("queue=orders");
        browser.typeInto("#filter-prefix", " m4", Keys.ENTER);
        browser.awaitCount("#messages tbody tr", 10);
        browser.awaitText("#messages", "m40", "m49");
    }

    @Test
    void listsSchedulesWithRuleNextFireTimesAndLastResult() {
        app.getOrderHandler().succeeding = true;
        Repeat dailyRule = Repeat.every(Duration.ofDays(1));
        scheduleWithLongDelay(QUEUE, createMessages("once", 1));
        app.getService().schedule(QUEUE, DelayedMessage.of("x").id("digest").repeat(dailyRule));
        awaitPage()
                .until(() -> app.getOrderHandler().handledIds.size() == 1
                        && app.getCounts().running() == 0);
        openView("queue=orders");
        browser.click("Schedules");
        browser.awaitText("#messages", "digest", dailyRule.toString(), "in 24 h", "in 3 days", "Done");
        assertThat(browser.countElements("#messages tbody tr")).isOne();
        browser.click("digest");
        browser.click("Cancel message");
        browser.awaitText("dialog.confirm", "This ends its whole schedule");
    }

    @Test
    void searchShowsDoneCancelledOrExpiredResult() {
        app.getOrderHandler().succeeding = true;
        app.getService().schedule(QUEUE, DelayedMessage.of("x").id("done-id"));
        app.getService()
                .schedule(QUEUE, DelayedMessage.of("x").id("cancelled-id").after(Duration.ofDays(1)));
        app.getService().cancel(QUEUE, "cancelled-id");
        Instant pastDueTime = Instant.now().minus(Duration.ofHours(1));
        app.getService()
                .schedule(
                        QUEUE,
                        DelayedMessage.of("x").id("expired-id").at(pastDueTime).expireAfter(Duration.ofMinutes(5)));

        Map.of("done-id", "Done", "cancelled-id", "Cancelled", "expired-id", "Expired")
                .forEach((id, expectedResult) -> {
                    openView("");
                    browser.typeInto("#search-id", id, Keys.ENTER);
                    browser.awaitText("#found tbody", expectedResult, QUEUE);
                });
        openView("find=never-scheduled");
        browser.awaitText("#found", "No message with this id was found", "History reaches back to");
        assertThat(app.getOrderHandler().handledIds).containsExactly("done-id");
    }

    @Test
    void messageDialogAndSearchRefreshOnStateChange() {
        scheduleWithLongDelay(QUEUE, createMessages("m", 1));
        openView("find=m00");
        browser.click("m00");
        browser.awaitText("dialog", "Waiting");
        app.getAdmin().runNow(QUEUE, "m00");
        browser.awaitText("dialog", "no longer here");
        browser.click("Close");
        browser.awaitText("#found", "Dead", "rejected m");
    }

    @Test
    void timesUseRedisClockDespiteBrowserClockSkew() {
        Instant dueTime = Instant.now().plus(Duration.ofMinutes(10));
        app.getService().schedule(QUEUE, DelayedMessage.of("x").at(dueTime));
        app.getService().schedule(QUEUE, DelayedMessage.of("x").at(Instant.parse("2090-07-01T10:00:45Z")));
        openView("");
        browser.driver.executeScript("""
                const OriginalDate = Date;
                window.Date = class extends OriginalDate {
                  static now = () => OriginalDate.now() + 3600_000;
                  constructor(...args) { super(...(args.length ? args : [window.Date.now()])); }
                };
                """);
        browser.click(QUEUE);
        browser.awaitText("#messages", "2090-07-01 12:00:45 UTC+2");
        assertThat(browser.findElement("#messages time").getText()).containsPattern("in (9|10) min");
    }
}
