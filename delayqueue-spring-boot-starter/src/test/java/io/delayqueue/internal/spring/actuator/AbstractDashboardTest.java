package io.delayqueue.internal.spring.actuator;

import static io.delayqueue.internal.spring.actuator.ActuatorTestApplication.QUEUE;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayedMessage;
import io.delayqueue.testbed.FaultProxy;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Base class of the dashboard's browser tests, which share one browser and one application secured by Spring Security.
 * Redis is flushed before each test.
 */
@ExtendWith(AbstractDashboardTest.SharedResourcesExtension.class)
abstract class AbstractDashboardTest {

    static RedisServer redis;
    static FaultProxy proxy;
    static ActuatorTestApplication app;
    static Browser browser;

    @BeforeEach
    void resetState() {
        proxy.clearFaults();
        app.getOrderHandler().succeeding = false;
        app.getOrderHandler().runDuration = Duration.ZERO;
        app.getOrderHandler().handledIds.clear();
        redis.executeCommand("FLUSHALL");
        Browser.awaitPage()
                .ignoreExceptions()
                .during(Duration.ofMillis(200))
                .until(AbstractDashboardTest::flushStaleQueuesAndCheckReady);
        browser.resizeViewport(1280, 900);
    }

    /**
     * Returns whether the consumer of {@code QUEUE} is registered. Flushes Redis again if an in-flight request of the
     * previous test has recreated another queue.
     */
    private static boolean flushStaleQueuesAndCheckReady() {
        if (app.getAdmin().overview().queues().size() > 1) {
            redis.executeCommand("FLUSHALL");
        }
        return !app.getAdmin().overview(QUEUE).queues().get(0).consumers().isEmpty();
    }

    @AfterEach
    void assertNoJavaScriptErrors() {
        browser.driver.get("about:blank");
        List<String> errors = List.copyOf(browser.javaScriptErrors);
        browser.javaScriptErrors.clear();
        assertThat(errors).isEmpty();
    }

    /** Opens the dashboard at the URL fragment, and signs in if the login form appears. */
    static void openView(String fragment) {
        browser.openUrl(app.getUrl("/shop/actuator/delayqueue/dashboard#" + fragment));
        if (browser.countElements("#username") > 0) {
            browser.signIn("ada");
            openView(fragment);
        }
        browser.awaitText("#pulse", "Live");
    }

    /** Creates messages with the ids {@code <payload>00}, {@code <payload>01} and so on. */
    static List<DelayedMessage> createMessages(String payload, int messageCount) {
        return IntStream.range(0, messageCount)
                .mapToObj(i -> DelayedMessage.of(payload).id("%s%02d".formatted(payload, i)))
                .toList();
    }

    static void scheduleWithLongDelay(String queueCode, List<DelayedMessage> messages) {
        app.getService()
                .scheduleAll(
                        queueCode,
                        messages.stream()
                                .map(message -> message.after(Duration.ofDays(6)))
                                .toList());
    }

    /** Starts Redis, proxy, application and browser before the first test class, and closes them after the last. */
    static final class SharedResourcesExtension implements BeforeAllCallback {

        @Override
        public void beforeAll(ExtensionContext context) {
            if (browser != null) {
                return;
            }
            redis = RedisServer.start();
            proxy = FaultProxy.start(redis);
            app = new ActuatorTestApplication(
                    proxy.getPort(),
                    ActuatorTestApplication.EXPOSE_ENDPOINT,
                    ActuatorTestApplication.UNRESTRICTED_ACCESS,
                    ActuatorTestApplication.SHOW_VALUES,
                    ActuatorTestApplication.ENABLE_SECURITY,
                    "management.endpoint.delayqueue.roles=OPS",
                    "server.servlet.context-path=/shop");
            browser = new Browser();
            // JUnit closes the store's values in reverse insertion order.
            ExtensionContext.Store store = context.getRoot().getStore(ExtensionContext.Namespace.GLOBAL);
            Stream.<AutoCloseable>of(redis, proxy, app, browser).forEach(resource -> store.put(resource, resource));
        }
    }
}
