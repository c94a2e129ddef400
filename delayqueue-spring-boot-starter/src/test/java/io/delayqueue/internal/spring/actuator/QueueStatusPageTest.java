package io.delayqueue.internal.spring.actuator;

import static io.delayqueue.internal.spring.actuator.ActuatorTestApplication.QUEUE;
import static io.delayqueue.internal.spring.actuator.Browser.awaitPage;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.Delivery;
import io.delayqueue.QueueSettings;
import io.delayqueue.RateLimit;
import io.delayqueue.engine.DelayQueueEngine;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.interactions.Actions;

class QueueStatusPageTest extends AbstractDashboardTest {

    @Test
    void listsUnhealthyQueuesWithCauseAtTop() {
        CountDownLatch handlerLatch = new CountDownLatch(1);
        QueueSettings rateLimitedSettings = QueueSettings.DEFAULTS.toBuilder()
                .rateLimit(new RateLimit(5, Duration.ofSeconds(1)))
                .build();
        try (DelayQueueEngine engine = DelayQueueEngine.builder(app.createStore(redis.getClient()))
                .handler(String.class, new CallableHandler("webhooks", () -> {
                    throw new IOException("503 Service Unavailable");
                }))
                .handler(String.class, new CallableHandler("sms", () -> null))
                .handler(String.class, new CallableHandler("reports", () -> handlerLatch.await(2, TimeUnit.MINUTES)))
                .queue("sms", rateLimitedSettings)
                .queue(
                        "reports",
                        QueueSettings.DEFAULTS.toBuilder().concurrency(1).build())
                .build()) {
            engine.start();
            engine.service().scheduleAll("webhooks", createMessages("m", 40));
            engine.service().scheduleAll("sms", createMessages("m", 400));
            engine.service().scheduleAll("reports", createMessages("m", 10));
            openView("");
            try {
                browser.awaitText(
                        "#trouble",
                        "webhooks is failing, most often with IOException: 503 Service Unavailable",
                        "sms is held by its rate limit",
                        "reports has all its workers busy");
            } finally {
                handlerLatch.countDown();
            }
            assertThat(browser.isInViewport("#trouble")).isTrue();
            browser.awaitText("#queues tbody tr", "webhooks", "Failing");
        }
    }

    @Test
    void showsStuckHandlerOfAnotherInstanceWithIdAndRunningTime() {
        CompletableFuture<String> handlerResult = new CompletableFuture<>();
        try (DelayQueueEngine engine = DelayQueueEngine.builder(app.createStore(redis.getClient()))
                .handler(String.class, new CallableHandler("reports", handlerResult::join))
                .defaults(QueueSettings.DEFAULTS.toBuilder()
                        .timeout(Duration.ofMillis(50))
                        .build())
                .build()) {
            engine.start();
            engine.service().scheduleAll("reports", createMessages("m", 1));
            try {
                openView("");
                browser.awaitText("#trouble", "reports has 1 stuck handler", "m00 has run for ", " s on pid-");
                browser.awaitText("#queues tbody tr", "reports", "Stuck");
            } finally {
                handlerResult.complete("done");
            }
        }
    }

    @Test
    void linksToBlockedGroupAndCancelsGroup() {
        QueueSettings longRetryDelaySettings = QueueSettings.DEFAULTS.toBuilder()
                .retryDelays(List.of(Duration.ofHours(1)))
                .build();
        try (DelayQueueEngine engine = DelayQueueEngine.builder(app.createStore(redis.getClient()))
                .handler(String.class, new CallableHandler("events", () -> {
                    throw new IOException("Unknown customer");
                }))
                .defaults(longRetryDelaySettings)
                .build()) {
            engine.start();
            engine.service()
                    .scheduleAll(
                            "events",
                            createMessages("m", 3).stream()
                                    .map(message -> message.group("order-42"))
                                    .toList());
            openView("");
            browser.click("1 blocked group");
            browser.awaitText("#blocked", "order-42", "3 waiting", "m00", "Unknown customer");
            browser.awaitText("#largest", "order-42");
            browser.clickAndConfirm("Cancel group");
            browser.awaitText("dialog", "Cancelled 3 of 3 messages");
            assertThat(engine.count("events").waiting()).isZero();
        }
    }

    @Test
    void chartsShowLastHourOnLoad() {
        String metaKey = app.getKeyPrefix() + ":{idle}:meta";
        scheduleWithLongDelay("idle", createMessages("m", 1));
        long sampleStartMillis = (System.currentTimeMillis() / 30_000 - 100) * 30_000;
        redis.executeCommand("EVAL", """
                redis.call('HSET', KEYS[1], 'samples', struct.pack('>ddddI4I4f', ARGV[1] + 30000, 0, 0, ARGV[1], 210, 0, 0))
                """, "1", metaKey, Long.toString(sampleStartMillis));
        openView("queue=idle");
        browser.awaitText(".pair", "Done");
        WebElement plot = browser.findElement(".pair .u-over");
        browser.driver.executeScript("arguments[0].scrollIntoView()", plot);
        awaitPage().untilAsserted(() -> {
            new Actions(browser.driver)
                    .moveToElement(plot)
                    .moveToElement(plot, 1 - plot.getSize().width / 2, 0)
                    .perform();
            assertThat(browser.findElement(".pair .u-series:nth-child(2) .u-value")
                            .getText())
                    .isEqualTo("7");
        });
    }

    @Test
    void movesMessagesOfMistypedQueueAndRemovesQueue() {
        app.getOrderHandler().succeeding = true;
        app.getService().scheduleAll("ordres", createMessages("m", 3));
        openView("");
        browser.awaitText("#trouble", "ordres has 3 overdue messages and no consumer");
        browser.awaitText("#queues tbody tr", "ordres", "No consumer");
        browser.click("ordres");
        browser.click("Move messages…");
        browser.typeInto("#move-to", QUEUE);
        browser.click("Move");
        browser.awaitText("dialog", "Moved 3 of 3 messages");
        awaitPage().until(() -> app.getOrderHandler().handledIds.size() == 3);

        browser.click("Close");
        browser.clickAndConfirm("Remove queue");
        browser.awaitText("#toast", "ordres stays");
        // Resets the metadata to that of an idle queue, because a recently used queue cannot be removed.
        String metaKey = app.getKeyPrefix() + ":{ordres}:meta";
        redis.executeCommand("DEL", metaKey);
        redis.executeCommand("HSET", metaKey, "format", "1", "epoch", "1", "partitions", "1");
        browser.clickAndConfirm("Remove queue");
        browser.awaitText("#toast", "Removed ordres");
        browser.awaitText("#queues", QUEUE);
        assertThat(redis.executeCommand("KEYS", "*ordres*")).isEqualTo(List.of());
        assertThat(app.getAdmin().overview().queues()).extracting("code").containsExactly(QUEUE);
    }

    private record CallableHandler(String queueCode, Callable<?> action) implements DelayQueueHandler<String> {

        @Override
        public void execute(String payload, Delivery delivery) throws Exception {
            action.call();
        }
    }
}
