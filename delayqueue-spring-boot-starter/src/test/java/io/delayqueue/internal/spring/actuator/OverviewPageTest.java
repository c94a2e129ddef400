package io.delayqueue.internal.spring.actuator;

import static io.delayqueue.internal.spring.actuator.ActuatorTestApplication.EXPOSE_ENDPOINT;
import static io.delayqueue.internal.spring.actuator.ActuatorTestApplication.QUEUE;
import static io.delayqueue.internal.spring.actuator.Browser.awaitPage;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayedMessage;
import io.delayqueue.testbed.RedisCluster;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.Keys;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.interactions.Actions;

class OverviewPageTest extends AbstractDashboardTest {

    @Test
    void truncatesQueueListAndFiltersByCode() {
        IntStream.range(100, 160).forEach(i -> scheduleWithLongDelay("tenant-" + i, createMessages("m", 1)));
        openView("");
        browser.awaitText("#queues", "The first 50 of 61 queues");
        browser.typeInto("#filter-code", "T-159");
        browser.awaitCount("#queues tbody tr", 1);
        browser.driver.navigate().refresh();
        browser.awaitText("#queues tbody tr", "tenant-159");
    }

    @Test
    void forecastUsesCalendarDaysAndLabelsHoveredBar() {
        LocalDate day = LocalDate.now(Browser.ZONE).plusDays(2);
        Instant midnight = day.plusDays(1).atStartOfDay(Browser.ZONE).toInstant();
        for (Instant dueTime : List.of(day.atStartOfDay(Browser.ZONE).toInstant(), midnight.minusMillis(1), midnight)) {
            app.getService().schedule(QUEUE, DelayedMessage.of("x").at(dueTime));
        }
        openView("");
        browser.click("Month");
        browser.awaitText("#forecast", "3 in the next month");
        WebElement plot = browser.findElement("#forecast .u-over");
        browser.driver.executeScript("arguments[0].scrollIntoView()", plot);
        int thirdBarOffsetPixels = (int) (plot.getSize().width * (2.75 / 30 - 0.5));
        new Actions(browser.driver).moveToElement(plot, thirdBarOffsetPixels, 0).perform();
        browser.awaitText("#forecast .u-series:first-child", day.toString());
        assertThat(browser.findElement("#forecast .u-series:last-child .u-value")
                        .getText())
                .isEqualTo("2");
    }

    @Test
    void outageBannerIsInViewportWithoutExceptionDetails() {
        browser.resizeViewport(1280, 500);
        openView("");
        browser.awaitText("#queues", QUEUE);
        browser.driver.executeScript("scrollTo(0, document.body.scrollHeight)");
        proxy.refuseConnections();
        browser.awaitText("#outage", "Redis is not available.");
        assertThat(browser.isInViewport("#outage")).isTrue();
        assertThat(browser.isInViewport("#top")).isFalse();
        assertThat(browser.findElement("body").getText()).doesNotContain("Exception", "netty");
        proxy.clearFaults();
        awaitPage().until(() -> !browser.findElement("#outage").isDisplayed());
    }

    @Test
    void showsPartialResultsWhileOneShardIsDown() {
        try (RedisCluster cluster = RedisCluster.start(0, "--cluster-require-full-coverage", "no");
                ActuatorTestApplication clusterApp = new ActuatorTestApplication(
                        0,
                        EXPOSE_ENDPOINT,
                        "delayqueue.consumers-enabled=false",
                        "spring.data.redis.cluster.nodes=127.0.0.1:"
                                + cluster.getMasters().get(0).getPort())) {
            RedisServer failedMaster = cluster.getMaster(cluster.getSlot("b"));
            assertThat(cluster.getMaster(cluster.getSlot("a"))).isNotSameAs(failedMaster);
            clusterApp
                    .getService()
                    .schedule("a", DelayedMessage.of("x").id("reachable-id").after(Duration.ofDays(1)));
            clusterApp
                    .getService()
                    .schedule("b", DelayedMessage.of("x").id("unreachable-id").after(Duration.ofDays(1)));
            failedMaster.kill();

            browser.openUrl(clusterApp.getUrl("/actuator/delayqueue/dashboard"));
            browser.awaitText("#trouble", "b cannot be read in full");
            browser.awaitText(".tiles dd", "1");
            browser.typeInto("#search-id", "unreachable-id", Keys.ENTER);
            browser.awaitText("main", "Some queues could not be searched", "where the search could not reach");
            browser.openUrl(clusterApp.getUrl("/actuator/delayqueue/dashboard#queue=a"));
            browser.awaitText("#messages", "reachable-id");
        }
    }
}
