package io.delayqueue.internal.spring.actuator;

import static io.delayqueue.internal.spring.actuator.ActuatorTestApplication.ENABLE_SECURITY;
import static io.delayqueue.internal.spring.actuator.ActuatorTestApplication.EXPOSE_ENDPOINT;
import static io.delayqueue.internal.spring.actuator.ActuatorTestApplication.SHOW_VALUES;
import static io.delayqueue.internal.spring.actuator.ActuatorTestApplication.UNRESTRICTED_ACCESS;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayedMessage;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.spring.admin.AdminAutoConfiguration;
import io.delayqueue.testbed.RedisServer;
import java.io.IOException;
import java.net.CookieManager;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.actuate.autoconfigure.endpoint.EndpointAutoConfiguration;
import org.springframework.boot.actuate.endpoint.SecurityContext;
import org.springframework.boot.actuate.endpoint.jmx.JmxEndpointsSupplier;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.convert.ApplicationConversionService;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.WebApplicationContextRunner;

class DelayQueueEndpointTest {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    static final String QUEUE_REQUEST_BODY = "{\"queue\":\"orders\"}";

    final CookieManager cookieManager = new CookieManager();
    final HttpClient httpClient = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .cookieHandler(cookieManager)
            .build();
    final Map<String, String> headers = new HashMap<>();
    String baseUrl;

    @Test
    void adminBeanRequiresNeitherActuatorNorExposure() {
        WebApplicationContextRunner runner = new WebApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(AdminAutoConfiguration.class))
                .withBean(RedisStore.class, () -> new RedisStore(REDIS.getClient()));
        for (WebApplicationContextRunner contextRunner : List.of(
                runner,
                runner.withPropertyValues(EXPOSE_ENDPOINT)
                        .withClassLoader(new FilteredClassLoader("org.springframework.boot.actuate")))) {
            contextRunner.run(context -> assertThat(context)
                    .hasSingleBean(DelayQueueAdmin.class)
                    .doesNotHaveBean("delayQueueEndpoint")
                    .doesNotHaveBean("delayQueueGuard"));
        }
    }

    @Test
    void accessDefaultForAllEndpointsAllowsNoWriteOverHttpOrJmx() throws Exception {
        try (ActuatorTestApplication app = new ActuatorTestApplication(
                REDIS.getPort(),
                "management.endpoints.enabled-by-default=true",
                "management.endpoints.web.exposure.include=*",
                "management.endpoints.jmx.exposure.include=*",
                "spring.jmx.enabled=true")) {
            baseUrl = app.getUrl("/actuator/delayqueue");
            assertErrorResponse(post("/pause", QUEUE_REQUEST_BODY), 403, UNRESTRICTED_ACCESS);
            assertThat(app.getCounts().paused()).isFalse();
            assertThat(app.context.getBean(JmxEndpointsSupplier.class).getEndpoints())
                    .extracting(endpoint -> endpoint.getEndpointId().toString())
                    .contains("health")
                    .doesNotContain("delayqueue");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "endpoints.enabled-by-default=true, false",
        "endpoints.access.default=unrestricted, false",
        "endpoint.delayqueue.enabled=true, false",
        "endpoint.delayqueue.access=read-only endpoints.access.default=unrestricted, false",
        "endpoint.delayqueue.access=unrestricted endpoints.access.max-permitted=read-only, false",
        "endpoint.delayqueue.access=unrestricted endpoints.access.default=none, true",
        "endpoint.delayqueue.access=UNRESTRICTED, true",
        "endpoint.delayqueue.access=none endpoints.access.default=unrestricted,",
        "endpoints.access.default=none,"
    })
    void onlyOwnAccessPropertyAllowsWrites(String managementProperties, Boolean expectedWritable) {
        new WebApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(AdminAutoConfiguration.class, EndpointAutoConfiguration.class))
                .withBean(RedisStore.class, () -> new RedisStore(REDIS.getClient()))
                .withInitializer(
                        context -> context.getEnvironment().setConversionService(new ApplicationConversionService()))
                .withPropertyValues(EXPOSE_ENDPOINT)
                .withPropertyValues(Stream.of(managementProperties.split(" "))
                        .map(property -> "management." + property)
                        .toArray(String[]::new))
                .run(context -> {
                    if (expectedWritable == null) {
                        assertThat(context).doesNotHaveBean(DelayQueueEndpoint.class);
                    } else {
                        // An allowed request fails on its missing parameter.
                        assertThat(context.getBean(DelayQueueEndpoint.class)
                                        .executeOperation(
                                                SecurityContext.NONE, "pause", null, null, null, null, null, null, null)
                                        .getStatus())
                                .isEqualTo(expectedWritable ? 400 : 403);
                    }
                });
    }

    @Test
    void exposedEndpointIsReadOnlyAndHidesValuesByDefault() throws Exception {
        try (ActuatorTestApplication app =
                new ActuatorTestApplication(REDIS.getPort(), "management.endpoints.web.exposure.include=*")) {
            baseUrl = app.getUrl("/actuator/delayqueue");
            app.createDeadLetters(Stream.of("a", "b", "c")
                    .map(id -> DelayedMessage.of("s3cret").id(id).header("card", "s3cret"))
                    .toList());
            await().atMost(ActuatorTestApplication.TIMEOUT)
                    .until(() -> get("").body().contains("FAILING"));
            assertThat(get("").body() + parseOkResponse(get("/dead-causes?queue=orders")))
                    .doesNotContain("s3cret");

            String ref =
                    parseOkResponse(get("/find?id=a")).at("/messages/0/ref").asText();
            for (String path : List.of("/find?id=a", "/dead?queue=orders", "/message?queue=orders&id=a&ref=" + ref)) {
                assertThat(get(path).body()).contains("\"DEAD\"").doesNotContain("s3cret", "card", "rejected");
            }
            assertErrorResponse(get("/dead?queue=orders&error=s3"), 403, "show-values");
            assertErrorResponse(get("/dead-count?queue=orders&error=s3"), 403, "show-values");
            assertThat(parseOkResponse(get("/access")).get("writable").asBoolean())
                    .isFalse();
            assertThat(post("/pause", QUEUE_REQUEST_BODY).statusCode()).isEqualTo(405);
            assertThat(app.getCounts().paused()).isFalse();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"servlet", "reactive"})
    void worksOnManagementPortWithCustomPaths(String webApplicationType) throws Exception {
        try (ActuatorTestApplication app = new ActuatorTestApplication(
                REDIS.getPort(),
                EXPOSE_ENDPOINT,
                UNRESTRICTED_ACCESS,
                SHOW_VALUES,
                "spring.main.web-application-type=" + webApplicationType,
                "management.server.port=0",
                "management.server.address=127.0.0.1",
                "management.server.base-path=/manage",
                "management.endpoints.web.path-mapping.delayqueue=queues",
                "spring.jackson.property-naming-strategy=SNAKE_CASE")) {
            baseUrl = app.getUrl("/manage/actuator/queues");
            assertServesDashboard();
            assertRejectsCrossSiteWrites(app);
            assertBadRequestsReportCause();
            assertReplayAndRunNowSucceed(app);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"servlet", "reactive"})
    void worksWithSpringSecurityAndContextPath(String webApplicationType) throws Exception {
        try (ActuatorTestApplication app = new ActuatorTestApplication(
                REDIS.getPort(),
                EXPOSE_ENDPOINT,
                UNRESTRICTED_ACCESS,
                ENABLE_SECURITY,
                "spring.main.web-application-type=" + webApplicationType,
                "server.servlet.context-path=/shop",
                "spring.webflux.base-path=/shop",
                "management.endpoint.delayqueue.roles=OPS",
                "management.endpoint.delayqueue.show-values=when-authorized")) {
            baseUrl = app.getUrl("/shop/actuator/delayqueue");
            assertThat(get("/dashboard").statusCode()).isIn(302, 401);

            signIn("ada");
            assertServesDashboard();
            assertThat(post("/pause", QUEUE_REQUEST_BODY).statusCode()).isIn(302, 401, 403);

            signIn("bob");
            assertThat(parseOkResponse(fetchAccessAndStoreCsrfToken()).toString())
                    .contains("\"writable\":false", "\"showsValues\":false");
            assertErrorResponse(post("/pause", QUEUE_REQUEST_BODY), 403, "roles");
            assertThat(parseOkResponse(get("")).at("/queues/0/counts/paused").asText())
                    .isEqualTo("false");

            signIn("ada");
            assertThat(parseOkResponse(fetchAccessAndStoreCsrfToken()).toString())
                    .contains("\"writable\":true", "\"showsValues\":true");
            parseOkResponse(post("/pause", QUEUE_REQUEST_BODY));
            assertThat(app.getCounts().paused()).isTrue();
        }
    }

    private void signIn(String username) {
        cookieManager.getCookieStore().removeAll();
        headers.put(
                "Authorization", "Basic " + Base64.getEncoder().encodeToString((username + ":secret").getBytes(UTF_8)));
    }

    private HttpResponse<String> fetchAccessAndStoreCsrfToken() throws Exception {
        HttpResponse<String> accessResponse = get("/access");
        headers.put(
                accessResponse
                        .headers()
                        .firstValue(CrossSiteRequestPolicy.CSRF_HEADER_NAME_HEADER)
                        .orElseThrow(),
                accessResponse
                        .headers()
                        .firstValue(CrossSiteRequestPolicy.CSRF_TOKEN_HEADER)
                        .orElseThrow());
        return accessResponse;
    }

    private void assertServesDashboard() throws Exception {
        Map<String, String> contentTypesByPath = Map.of(
                "",
                "text/html",
                "/main.js",
                "text/javascript",
                "/uplot.js",
                "text/javascript",
                "/uplot.css",
                "text/css");
        for (Map.Entry<String, String> entry : contentTypesByPath.entrySet()) {
            HttpResponse<String> response = get("/dashboard" + entry.getKey());
            assertThat(response.statusCode()).isEqualTo(200);
            assertThat(response.headers().firstValue("Content-Type").orElseThrow())
                    .startsWith(entry.getValue());
            assertThat(response.headers().firstValue("Content-Security-Policy").orElseThrow())
                    .contains("default-src 'none'");
        }
        assertThat(get("/dashboard/").headers().firstValue("Location")).hasValue("../dashboard");
        assertErrorResponse(get("/dashboard/ReadOperations.class"), 404, "ReadOperations.class");
    }

    private void assertRejectsCrossSiteWrites(ActuatorTestApplication app) throws Exception {
        assertErrorResponse(post("/pause", QUEUE_REQUEST_BODY, "Sec-Fetch-Site", "same-site"), 403, "another site");
        assertErrorResponse(post("/pause", QUEUE_REQUEST_BODY, "Origin", "http://127.0.0.1:1"), 403, "another site");
        // Simulates a cross-site form submission from an old browser that sends neither Origin nor Sec-Fetch-Site.
        assertThat(post("/pause?queue=orders", "", "Content-Type", "text/plain").statusCode())
                .isEqualTo(415);
        HttpRequest.Builder requestWithoutContentType = HttpRequest.newBuilder(
                        URI.create(baseUrl + "/pause?queue=orders"))
                .POST(HttpRequest.BodyPublishers.noBody());
        assertThat(sendRequest(requestWithoutContentType).statusCode()).isEqualTo(415);
        assertThat(app.getCounts().paused()).isFalse();
        parseOkResponse(post("/pause", QUEUE_REQUEST_BODY, "Origin", app.getUrl("")));
        assertThat(parseOkResponse(get("")).at("/queues/0/counts/paused").asBoolean())
                .isTrue();
        parseOkResponse(post("/resume", QUEUE_REQUEST_BODY));
    }

    private void assertBadRequestsReportCause() throws Exception {
        assertErrorResponse(get("/waiting"), 400, "'queue' is missing");
        assertErrorResponse(get("/waiting?queue=ordres"), 404, "no queue 'ordres'");
        assertErrorResponse(get("/waiting?queue=orders&limit=many"), 400, "'limit' must be a whole number");
        assertErrorResponse(get("/dead?queue=orders&from=yesterday"), 400, "'from' must be a time");
        assertErrorResponse(get("/dead-count?queue=orders&id="), 400, "1 to 256");
        assertErrorResponse(get("/forecast?interval=1M"), 400, "M can mean minutes or months");
        assertErrorResponse(get("/forecast?interval=10"), 400, "with its unit");
        assertErrorResponse(get("/message?queue=orders&id=a&ref=timer"), 404, "no longer");
        assertErrorResponse(get("/deadd"), 404, "dead-count");
        assertErrorResponse(post("/purge", QUEUE_REQUEST_BODY), 400, "'selection' is missing");
        assertErrorResponse(post("/purge", "{\"selection\":\"b3JkZXJz.MQ\"}"), 400, "dead-count");
    }

    private void assertReplayAndRunNowSucceed(ActuatorTestApplication app) throws Exception {
        String id = "a/b, c?d=1&é+%";
        app.createDeadLetters(List.of(
                DelayedMessage.of("tea").id(id), DelayedMessage.of("milk").id("other")));
        String messageQuery = "queue=orders&id=" + URLEncoder.encode(id, UTF_8);
        JsonNode message = parseOkResponse(get("/message?" + messageQuery + "&ref="
                + parseOkResponse(get("/find?" + messageQuery))
                        .at("/messages/0/ref")
                        .asText()));
        assertThat(message.at("/summary/queueCode").asText()).isEqualTo("orders");
        assertThat(message.get("payload").asText()).isEqualTo("\"tea\"");
        assertThat(message.get("error").asText()).contains("rejected tea", "\tat ");

        app.getOrderHandler().succeeding = true;
        JsonNode deadCountResponse =
                parseOkResponse(get("/dead-count?queue=orders&error=rejected+tea&from=2020-01-01T00:00:00+02:00"));
        assertThat(deadCountResponse.get("count").asInt()).isEqualTo(1);
        assertThat(parseOkResponse(post("/replay", "{\"selection\":" + deadCountResponse.get("selection") + "}"))
                        .get("removed")
                        .asInt())
                .isEqualTo(1);

        app.getService().schedule("orders", DelayedMessage.of("x").id("42").after(Duration.ofDays(1)));
        assertThat(parseOkResponse(get("/forecast?interval=2d&intervals=1"))
                        .at("/counts/0")
                        .asInt())
                .isEqualTo(1);
        assertThat(parseOkResponse(post("/run-now", "{\"queue\":\"orders\",\"id\":42}"))
                        .get("outcome")
                        .asText())
                .isEqualTo("RESCHEDULED");
        await().atMost(ActuatorTestApplication.TIMEOUT)
                .untilAsserted(
                        () -> assertThat(app.getOrderHandler().handledIds).containsExactlyInAnyOrder(id, "42"));
    }

    private HttpResponse<String> get(String path) throws Exception {
        return sendRequest(HttpRequest.newBuilder(URI.create(baseUrl + path)));
    }

    private HttpResponse<String> post(String path, String body, String... headerNameAndValue) throws Exception {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(baseUrl + path))
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofString(body));
        return sendRequest(
                headerNameAndValue.length == 0
                        ? request
                        : request.setHeader(headerNameAndValue[0], headerNameAndValue[1]));
    }

    private HttpResponse<String> sendRequest(HttpRequest.Builder request) throws Exception {
        headers.forEach(request::header);
        return httpClient.send(request.build(), HttpResponse.BodyHandlers.ofString());
    }

    private static JsonNode parseOkResponse(HttpResponse<String> response) throws IOException {
        assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
        return new ObjectMapper().readTree(response.body());
    }

    private static void assertErrorResponse(HttpResponse<String> response, int expectedStatus, String expectedMessage) {
        assertThat(response.body()).contains(expectedMessage);
        assertThat(response.statusCode()).isEqualTo(expectedStatus);
    }
}
