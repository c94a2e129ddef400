package io.delayqueue.internal.spring.actuator;

import static io.delayqueue.internal.spring.actuator.ActuatorTestApplication.QUEUE;
import static io.delayqueue.internal.spring.actuator.Browser.awaitPage;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DeadFilter;
import io.delayqueue.MessageSummary;
import io.delayqueue.testbed.PausedCommand;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.Keys;

class DeadLettersPageTest extends AbstractDashboardTest {

    static final String DEAD_LIST_FRAGMENT = "queue=orders&list=dead";
    static final String ROW_SELECTOR = "#messages tbody tr";
    static final String DISABLED_BUTTON_SELECTOR = ".filter button:disabled";

    @Test
    void filtersPreviewsReplaysAndPurges() {
        app.createDeadLetters(createMessages("tea", 20));
        app.createDeadLetters(createMessages("milk", 30));
        openView("");
        browser.click("50");
        browser.typeInto("#filter-error", "rejected tea", Keys.ENTER);
        browser.awaitText(ROW_SELECTOR, "rejected tea");
        browser.click("Next");
        browser.awaitCount(ROW_SELECTOR, 5);

        app.getOrderHandler().succeeding = true;
        browser.click("Replay…");
        browser.awaitText("dialog", "Replay 20 dead letters?", "and 15 more");
        assertThat(app.getCounts().dead()).isEqualTo(50);
        browser.click("Replay 20");
        browser.awaitText("dialog", "Replayed 20 of 20");
        browser.click("Close");
        browser.awaitText("#messages", "No dead letter passes the filter");
        awaitPage().until(() -> app.getOrderHandler().handledIds.size() == 20);

        browser.click("Dead");
        browser.awaitText("#messages", "rejected milk");
        purgeDeadLetters(30);
        assertThat(app.getCounts().dead()).isZero();
    }

    @Test
    void countsDeadLettersByCauseAndReplaysOneCause() {
        app.createDeadLetters(createMessages("tea", 20));
        app.createDeadLetters(createMessages("coffee", 4));
        openView(DEAD_LIST_FRAGMENT);
        browser.awaitText("#causes a:nth-of-type(2)", "20", "rejected tea");
        app.getOrderHandler().succeeding = true;
        browser.click("4 GiveUpException: The partner has no coffee");
        browser.awaitCount(ROW_SELECTOR, 4);
        browser.click("Replay…");
        browser.click("Replay 4");
        browser.awaitText("dialog", "Replayed 4 of 4");
        awaitPage().until(() -> app.getOrderHandler().handledIds.size() == 4);
        assertThat(getDeadLetterIds()).hasSize(20).allMatch(id -> id.startsWith("tea"));
    }

    @Test
    void purgeUsesTimeRangeFromUrlInsteadOfInputs() {
        app.createDeadLetters(createMessages("before", 2));
        app.createDeadLetters(createMessages("listed", 3));
        app.createDeadLetters(createMessages("after", 4));
        String timeRangeQuery = "&from=" + findLatestFailureTime("before").plusMillis(1) + "&until="
                + findLatestFailureTime("listed").plusMillis(1);
        openView(DEAD_LIST_FRAGMENT + timeRangeQuery);
        browser.awaitCount(ROW_SELECTOR, 3);
        browser.click("Filter");
        purgeDeadLetters(3);
        assertThat(getDeadLetterIds()).hasSize(6).noneMatch(id -> id.startsWith("listed"));
    }

    @Test
    void timeInDstOverlapIsPreservedWhenOtherInputChanges() {
        openView(DEAD_LIST_FRAGMENT + "&from=2020-10-25T01:30:45.500Z");
        browser.typeInto("#filter-error", "tea", Keys.ENTER);
        awaitPage()
                .untilAsserted(() -> assertThat(browser.driver.getCurrentUrl())
                        .contains("error=tea", "from=2020-10-25T01%3A30%3A45.500Z"));
    }

    @Test
    void purgeSkipsDeadLettersAddedAfterListing() {
        app.createDeadLetters(createMessages("listed", 3));
        openView(DEAD_LIST_FRAGMENT);
        browser.awaitCount(ROW_SELECTOR, 3);
        app.createDeadLetters(createMessages("unlisted", 2));
        purgeDeadLetters(3);
        assertThat(getDeadLetterIds()).containsExactlyInAnyOrder("unlisted00", "unlisted01");
    }

    @Test
    void bulkActionsAreDisabledForUnappliedFilterOrTruncatedUrl() {
        app.createDeadLetters(createMessages("tea", 1));
        app.createDeadLetters(createMessages("milk", 1));
        openView(DEAD_LIST_FRAGMENT + "&error=tea");
        browser.awaitCount(ROW_SELECTOR, 1);
        browser.awaitCount(DISABLED_BUTTON_SELECTOR, 0);
        browser.typeInto("#filter-error", Keys.chord(Keys.CONTROL, "a"), Keys.DELETE, Keys.ESCAPE);
        browser.awaitCount(DISABLED_BUTTON_SELECTOR, 2);

        openView(DEAD_LIST_FRAGMENT + "&until=2020-01-04T10:0");
        browser.awaitText("#messages", "must be a time");
        assertThat(browser.countElements(DISABLED_BUTTON_SELECTOR)).isEqualTo(2);
    }

    @Test
    void rejectsReversedRangeAndFiveDigitYear() {
        openView(DEAD_LIST_FRAGMENT + "&from=2021-01-01T00:00:00Z&until=2020-01-01T00:00:00Z");
        browser.awaitText("#messages", "“Died from” must be earlier than “Died before”");

        openView(DEAD_LIST_FRAGMENT);
        browser.awaitText("#messages", "No dead letters");
        browser.driver.executeScript("arguments[0].value = '20271-01-01T00:00'", browser.findElement("#filter-from"));
        browser.click("Filter");
        assertThat(browser.countElements("#filter-from:invalid")).isOne();
        assertThat(browser.driver.getCurrentUrl()).endsWith(DEAD_LIST_FRAGMENT);
    }

    @Test
    void stopAwaitsInFlightStepAndReportsCount() {
        app.createDeadLetters(createMessages("tea", 250));
        openView(DEAD_LIST_FRAGMENT);
        browser.click("Purge…");
        browser.awaitText("dialog", "Purge 250 dead letters?");
        PausedCommand pausedPurge = proxy.pauseNextCommand("purge");
        browser.click("Purge 250");
        pausedPurge.awaitPaused();
        browser.click("Stop");
        browser.awaitText("dialog", "Stopping");
        pausedPurge.resumeAndAwaitReply();
        browser.awaitText("dialog", "Stopped.");
        long remainingCount = app.getCounts().dead();
        assertThat(remainingCount).isBetween(1L, 249L);
        browser.awaitText("dialog", "Purged " + (250 - remainingCount) + " of 250");
    }

    @Test
    void reportsUnknownCountWhenResponseIsLost() {
        app.createDeadLetters(createMessages("tea", 3));
        openView(DEAD_LIST_FRAGMENT);
        browser.driver.executeScript("""
                const originalFetch = window.fetch.bind(window);
                window.fetch = (url, init) => originalFetch(url, init)
                    .then((response) => init.method ? Promise.reject(new TypeError()) : response);
                """);
        browser.click("Purge…");
        browser.click("Purge 3");
        browser.awaitText("dialog", "The full count is unknown");
        assertThat(app.getCounts().dead()).isZero();
    }

    private static void purgeDeadLetters(int expectedCount) {
        browser.click("Purge…");
        browser.click("Purge " + expectedCount);
        browser.awaitText("dialog", "Purged " + expectedCount + " of " + expectedCount);
    }

    private static Instant findLatestFailureTime(String idPrefix) {
        return getDeadLetters().stream()
                .filter(deadLetter -> deadLetter.id().startsWith(idPrefix))
                .findFirst()
                .orElseThrow()
                .failedAt();
    }

    private static List<String> getDeadLetterIds() {
        return getDeadLetters().stream().map(MessageSummary::id).toList();
    }

    private static List<MessageSummary> getDeadLetters() {
        return app.getAdmin().dead(QUEUE, DeadFilter.ALL, null, 100).messages();
    }
}
