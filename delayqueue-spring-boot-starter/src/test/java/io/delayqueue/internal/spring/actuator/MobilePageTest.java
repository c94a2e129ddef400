package io.delayqueue.internal.spring.actuator;

import static io.delayqueue.internal.spring.actuator.ActuatorTestApplication.QUEUE;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.By;

class MobilePageTest extends AbstractDashboardTest {

    @BeforeEach
    void setMobileViewport() {
        browser.resizeViewport(390, 700);
    }

    @Test
    void doubleTapDoesNotConfirmAction() {
        scheduleWithLongDelay(QUEUE, createMessages("m", 1));
        openView("queue=orders");
        // Taps the center of the confirm button as soon as it is added. The observer fires only once: chart redraws
        // also mutate the body, and by then the dialog correctly accepts taps.
        browser.driver.executeScript("""
                new MutationObserver((_, observer) => document.querySelectorAll("dialog.confirm .primary").forEach((button) => {
                  observer.disconnect();
                  const { x, y, width, height } = button.getBoundingClientRect();
                  document.elementFromPoint(x + width / 2, y + height / 2).click();
                  window.tappedAgain = true;
                })).observe(document.body, { childList: true });
                """);
        browser.click("m00");
        browser.click("Run now");
        browser.awaitText("dialog.confirm", "Run this message now?");
        assertThat(browser.driver.executeScript("return window.tappedAgain")).isEqualTo(true);
        browser.click("Back");
        assertThat(app.getCounts()).extracting("waiting", "overdue", "dead").containsExactly(1L, 0L, 0L);
    }

    @Test
    void navigationScrollsToTopAndControlsMeetTouchTargetSize() {
        scheduleWithLongDelay(QUEUE, createMessages("0a1b2c3d-4e5f-6a7b-8c9d-0e1f2a3b4c", 40));
        openView("");
        browser.click(QUEUE);
        browser.awaitCount("#messages tbody tr", 15);
        assertThat(browser.isInViewport("h1")).isTrue();

        browser.click("Next");
        browser.awaitText("footer", "Page 2");
        assertThat(browser.isInViewport("#messages tbody tr")).isTrue();
        assertThat(browser.findElement("#messages td.key").getSize().height).isLessThan(45);
        assertThat(browser.driver.findElements(By.cssSelector("button, .tabs a, #messages a")))
                .allSatisfy(control -> assertThat(control.getSize().height).isGreaterThanOrEqualTo(44));
        assertThat(browser.driver.executeScript("return document.documentElement.scrollWidth <= innerWidth"))
                .isEqualTo(true);
    }
}
