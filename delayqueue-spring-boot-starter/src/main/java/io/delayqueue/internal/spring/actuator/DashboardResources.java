package io.delayqueue.internal.spring.actuator;

import io.delayqueue.internal.support.LogSanitizer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.core.io.ClassPathResource;
import org.springframework.core.io.support.PropertiesLoaderUtils;
import org.springframework.util.MimeType;

/** Serves the dashboard's files and the uPlot chart library. The files are outside the static resource locations. */
final class DashboardResources {

    private static final Pattern FILE_PATH_PATTERN = Pattern.compile("dashboard/[a-z-]+\\.(js|css|svg)");
    private static final Map<String, String> CONTENT_TYPES_BY_EXTENSION =
            Map.of("js", "text/javascript", "css", "text/css", "svg", "image/svg+xml");
    private static final Map<String, String> WEBJAR_FILE_NAMES_BY_PATH =
            Map.of("dashboard/uplot.js", "uPlot.esm.js", "dashboard/uplot.css", "uPlot.min.css");

    WebEndpointResponse<byte[]> serveIndexPage() {
        return createResponse(getClassPathResource("dashboard/index.html"), "text/html");
    }

    WebEndpointResponse<byte[]> serveFile(String path) {
        Matcher pathMatcher = FILE_PATH_PATTERN.matcher(path);
        String webJarFileName = WEBJAR_FILE_NAMES_BY_PATH.get(path);
        if (!pathMatcher.matches()
                || (webJarFileName == null && !getClassPathResource(path).exists())) {
            return ResponseFactory.createErrorResponse(
                    404, new ClientErrorException(404, "There is no " + LogSanitizer.quote(path)));
        }
        return createResponse(
                webJarFileName == null ? getClassPathResource(path) : getWebJarResource(webJarFileName),
                Objects.requireNonNull(CONTENT_TYPES_BY_EXTENSION.get(pathMatcher.group(1))));
    }

    private static ClassPathResource getClassPathResource(String path) {
        return new ClassPathResource(path, DashboardResources.class);
    }

    /** Locates a uPlot file. The WebJar path contains the version, which the application may have overridden. */
    private static ClassPathResource getWebJarResource(String fileName) {
        try {
            String version = PropertiesLoaderUtils.loadProperties(
                            getClassPathResource("/META-INF/maven/org.webjars.npm/uplot/pom.properties"))
                    .getProperty("version");
            return getClassPathResource("/META-INF/resources/webjars/uplot/" + version + "/dist/" + fileName);
        } catch (IOException e) {
            throw new UncheckedIOException("The dashboard needs org.webjars.npm:uplot on the class path", e);
        }
    }

    private static WebEndpointResponse<byte[]> createResponse(ClassPathResource resource, String contentType) {
        try {
            return new WebEndpointResponse<>(
                    resource.getContentAsByteArray(), MimeType.valueOf(contentType + ";charset=UTF-8"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
