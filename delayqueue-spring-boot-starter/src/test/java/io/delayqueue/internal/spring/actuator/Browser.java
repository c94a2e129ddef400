package io.delayqueue.internal.spring.actuator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.File;
import java.time.Duration;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.awaitility.core.ConditionFactory;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.WebDriverException;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.bidi.browsingcontext.BrowsingContext;
import org.openqa.selenium.bidi.module.LogInspector;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.firefox.FirefoxDriver;
import org.openqa.selenium.firefox.FirefoxOptions;
import org.openqa.selenium.firefox.GeckoDriverService;
import org.openqa.selenium.remote.RemoteWebDriver;

/**
 * Drives a headless browser in the time zone {@link #ZONE}, and locates controls by their visible labels. Uses
 * Chromium, or Firefox with {@code -Dbrowser=firefox}.
 */
final class Browser implements AutoCloseable {

    static final ZoneId ZONE = ZoneId.of("Europe/Berlin");
    private static final Map<String, String> ENVIRONMENT = Map.of("TZ", ZONE.getId());

    final RemoteWebDriver driver =
            "firefox".equals(System.getProperty("browser")) ? createFirefoxDriver() : createChromiumDriver();

    /** Messages of uncaught JavaScript exceptions. */
    final List<String> javaScriptErrors = new CopyOnWriteArrayList<>();

    private final LogInspector logInspector = new LogInspector(driver);

    Browser() {
        logInspector.onJavaScriptException(entry -> javaScriptErrors.add(entry.getText()));
    }

    // Explicit executable paths prevent Selenium from downloading drivers.
    private static RemoteWebDriver createChromiumDriver() {
        // --no-sandbox: the sandbox does not start as root, as in containers. Only the tests' pages are loaded.
        return new ChromeDriver(
                new ChromeDriverService.Builder()
                        .usingDriverExecutable(findExecutable("CHROMEDRIVER", "chromedriver"))
                        .withEnvironment(ENVIRONMENT)
                        .build(),
                new ChromeOptions()
                        .setBinary(findExecutable("CHROME_BIN", "chromium"))
                        .addArguments("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--disable-gpu")
                        .enableBiDi());
    }

    private static RemoteWebDriver createFirefoxDriver() {
        return new FirefoxDriver(
                new GeckoDriverService.Builder()
                        .usingDriverExecutable(findExecutable("GECKODRIVER", "geckodriver"))
                        .withEnvironment(ENVIRONMENT)
                        .build(),
                new FirefoxOptions()
                        .setBinary(findExecutable("FIREFOX_BIN", "firefox-esr").toPath())
                        .addArguments("-headless")
                        .enableBiDi());
    }

    private static File findExecutable(String environmentVariable, String executableName) {
        return Stream.concat(
                        Stream.ofNullable(System.getenv(environmentVariable)).map(File::new),
                        Stream.of(System.getenv("PATH").split(File.pathSeparator))
                                .map(directory -> new File(directory, executableName)))
                .filter(File::canExecute)
                .findFirst()
                .orElseThrow(() -> new IllegalStateException(
                        executableName + " is missing. Run scripts/test, or set " + environmentVariable));
    }

    /** Opens {@code url} with a full page load, even if only its fragment differs from the current URL. */
    void openUrl(String url) {
        driver.get("about:blank");
        driver.get(url);
    }

    void resizeViewport(int width, int height) {
        new BrowsingContext(driver, driver.getWindowHandle()).setViewport(width, height);
    }

    void signIn(String username) {
        typeInto("#username", username);
        typeInto("#password", "secret", Keys.ENTER);
        awaitText("#pulse", "Live");
    }

    /** Clicks a button or link, in the topmost dialog if one is open. */
    void click(String label) {
        awaitPage().until(() -> tryClick(label));
    }

    /**
     * Clicks a control and returns whether the click hit it. WebDriver clicks at coordinates, and reports no error if
     * the page has moved or replaced the control since it was located.
     */
    private boolean tryClick(String label) {
        WebElement control = findControl(label);
        driver.executeScript("""
                window.missed = true;
                window.onclick = ({ target, isTrusted }) => {
                    // Ignores synthetic clicks from scripts; only WebDriver's click is trusted.
                  if (isTrusted) window.missed = target.closest("button, a")?.textContent !== arguments[0];
                };
                """, label);
        control.click();
        // window.missed is undefined after a click that loads another page.
        return !Boolean.TRUE.equals(driver.executeScript("return window.missed"));
    }

    /** Clicks a button, then the button with the same label in the confirmation dialog. */
    void clickAndConfirm(String label) {
        click(label);
        awaitText("dialog.confirm", label);
        click(label);
    }

    WebElement findControl(String label) {
        String scope = driver.findElements(By.tagName("dialog")).isEmpty() ? "" : "//dialog[last()]";
        return driver.findElement(By.xpath(scope + "//*[self::button or self::a][not(@disabled)][.='" + label + "']"));
    }

    void typeInto(String selector, CharSequence... keys) {
        awaitPage().untilAsserted(() -> findElement(selector).sendKeys(keys));
    }

    void pressKeys(CharSequence... keys) {
        driver.switchTo().activeElement().sendKeys(keys);
    }

    WebElement findElement(String selector) {
        return driver.findElement(By.cssSelector(selector));
    }

    void awaitText(String selector, String... expectedTexts) {
        awaitPage()
                .untilAsserted(() -> assertThat(findElement(selector).getText()).contains(expectedTexts));
    }

    void awaitCount(String selector, int expectedCount) {
        awaitPage()
                .untilAsserted(
                        () -> assertThat(countElements(selector)).as(selector).isEqualTo(expectedCount));
    }

    int countElements(String selector) {
        return driver.findElements(By.cssSelector(selector)).size();
    }

    /** Returns whether the element's full height is inside the viewport. */
    boolean isInViewport(String selector) {
        return (Boolean) driver.executeScript(
                "const box = arguments[0].getBoundingClientRect(); return box.top >= 0 && box.bottom <= innerHeight",
                findElement(selector));
    }

    static ConditionFactory awaitPage() {
        return await().pollInSameThread()
                .pollDelay(Duration.ZERO)
                .atMost(ActuatorTestApplication.TIMEOUT)
                .ignoreExceptionsInstanceOf(WebDriverException.class);
    }

    @Override
    public void close() {
        driver.quit();
    }
}
