package io.delayqueue.internal.spring.actuator;

import static io.delayqueue.internal.spring.actuator.ActuatorTestApplication.EXPOSE_ENDPOINT;
import static io.delayqueue.internal.spring.actuator.ActuatorTestApplication.QUEUE;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayedMessage;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.Keys;

class AccessPageTest extends AbstractDashboardTest {

    static final String DASHBOARD_PATH = "/actuator/delayqueue/dashboard";

    @Test
    void signInAfterSessionExpiryRestoresViewOnMvc() {
        assertSignInRestoresView(app, "/shop");
    }

    @Test
    void signInAfterSessionExpiryRestoresViewOnWebFlux() {
        try (ActuatorTestApplication reactiveApp = new ActuatorTestApplication(
                redis.getPort(),
                EXPOSE_ENDPOINT,
                ActuatorTestApplication.UNRESTRICTED_ACCESS,
                ActuatorTestApplication.ENABLE_SECURITY,
                "spring.main.web-application-type=reactive")) {
            assertSignInRestoresView(reactiveApp, "");
        }
    }

    private static void assertSignInRestoresView(ActuatorTestApplication app, String contextPath) {
        browser.openUrl(app.getUrl(contextPath + "/login"));
        browser.driver.manage().deleteAllCookies();
        browser.openUrl(app.getUrl(contextPath + DASHBOARD_PATH));
        browser.signIn("ada");
        browser.click(QUEUE);
        browser.click("Dead");
        browser.awaitText("#messages", "No dead letters");

        // Repeated because on WebFlux an in-flight request saves its session again when it completes.
        Browser.awaitPage().untilAsserted(() -> {
            app.expireSessions();
            assertThat(browser.findElement("#outage").getText()).contains("You are signed out.");
        });
        browser.click("Sign in");
        browser.signIn("ada");
        browser.awaitText("#messages", "No dead letters");
        browser.clickAndConfirm("Pause");
        browser.awaitText("#toast", "Paused");
        assertThat(app.getCounts().paused()).isTrue();
    }

    @Test
    void appliesChangedAccessAfterRestart() {
        String baseUrl;
        try (ActuatorTestApplication writableApp = new ActuatorTestApplication(
                redis.getPort(),
                EXPOSE_ENDPOINT,
                ActuatorTestApplication.UNRESTRICTED_ACCESS,
                "test.cookie-csrf=true")) {
            baseUrl = writableApp.getUrl("");
            browser.openUrl(baseUrl + DASHBOARD_PATH + "/#queue=orders");
            // test.cookie-csrf=true stores the CSRF token in a cookie, which this write request must send as a header.
            browser.clickAndConfirm("Pause");
            browser.awaitText("#toast", "Paused");
        }
        browser.awaitText("#outage", "The application does not answer.");

        String portProperty = "server.port=" + baseUrl.substring(baseUrl.lastIndexOf(':') + 1);
        try (ActuatorTestApplication readOnlyApp = new ActuatorTestApplication(
                redis.getPort(), EXPOSE_ENDPOINT, portProperty, "delayqueue.consumers-enabled=false")) {
            browser.awaitText("body", "Read-only", "no such queue");
            browser.click("Queues");
            browser.awaitText("#queues", "No queues yet");
            readOnlyApp.getService().schedule(QUEUE, DelayedMessage.of("s3cret").id("a"));
            browser.typeInto("#search-id", " a ", Keys.ENTER);
            browser.click("a");
            browser.awaitText("dialog", "Waiting", "hidden", "management.endpoint.delayqueue.show-values");
            assertThat(browser.countElements("dialog button:disabled")).isEqualTo(2);
        }
    }
}
