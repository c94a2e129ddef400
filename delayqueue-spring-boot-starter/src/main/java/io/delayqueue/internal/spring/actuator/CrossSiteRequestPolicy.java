package io.delayqueue.internal.spring.actuator;

import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.http.server.PathContainer;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;

/**
 * The endpoint's browser security rules: security headers, rejection of cross-site writes, and exposure of the CSRF
 * token. Actuator operations cannot read or set HTTP headers, so {@link CrossSiteHandlerInterceptor} and
 * {@link CrossSiteWebFilter} apply the rules.
 */
public final class CrossSiteRequestPolicy {

    static final Map<String, String> SECURITY_HEADERS = Map.of(
            "Content-Security-Policy",
            "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none';"
                    + " form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
            "X-Content-Type-Options",
            "nosniff",
            "Cache-Control",
            "no-store");

    /** This header and {@link #CSRF_TOKEN_HEADER} are set on {@code /access} if Spring Security provides a token. */
    static final String CSRF_HEADER_NAME_HEADER = "X-Delayqueue-Csrf-Header";

    static final String CSRF_TOKEN_HEADER = "X-Delayqueue-Csrf-Token";

    private static final Pattern JSON_CONTENT_TYPE_PATTERN =
            Pattern.compile("(?i)application/([\\w.-]+\\+)?json\\s*(;.*)?");

    private final SingletonSupplier<Optional<PathPattern>> endpointPathPattern;

    public CrossSiteRequestPolicy(ObjectProvider<PathMappedEndpoints> endpoints) {
        // Resolved lazily: an eager lookup would instantiate every endpoint during handler mapping creation.
        endpointPathPattern = SingletonSupplier.of(() -> Optional.ofNullable(endpoints.getIfAvailable())
                .map(mappedEndpoints -> mappedEndpoints.getPath(DelayQueueEndpoint.ID))
                .map(endpointPath -> PathPatternParser.defaultInstance.parse(endpointPath + "/**")));
    }

    boolean isEndpointPath(PathContainer path) {
        return endpointPathPattern
                .obtain()
                .filter(pattern -> pattern.matches(path))
                .isPresent();
    }

    static boolean isCsrfTokenPath(String path) {
        return path.endsWith("/access");
    }

    /**
     * Returns the redirect target if {@code path} is the dashboard page with a trailing slash, otherwise null. The
     * slash would break the page's relative URLs.
     */
    static @Nullable String getRedirectLocation(String path) {
        return path.endsWith("/dashboard/") ? "../dashboard" : null;
    }

    /** Returns the error to respond with, or null if the request is allowed. */
    static @Nullable ClientErrorException validateRequest(
            String httpMethod, Function<String, @Nullable String> headerLookup) {
        if (!httpMethod.equals("POST")) {
            return null;
        }
        if (isCrossSite(headerLookup)) {
            return new ClientErrorException(
                    403, "Writes from another site are rejected. A proxy must forward Host or X-Forwarded-Host");
        }
        // Browsers, including old ones, send a JSON content type cross-origin only after a CORS preflight.
        String contentType = Objects.toString(headerLookup.apply("Content-Type"), "");
        return JSON_CONTENT_TYPE_PATTERN.matcher(contentType).matches()
                ? null
                : new ClientErrorException(415, "A write requires Content-Type: application/json");
    }

    /** Falls back to {@code Origin}, because browsers send {@code Sec-Fetch-Site} only to HTTPS and localhost. */
    private static boolean isCrossSite(Function<String, @Nullable String> headerLookup) {
        String fetchSite = headerLookup.apply("Sec-Fetch-Site");
        String origin = headerLookup.apply("Origin");
        if (fetchSite != null) {
            return !fetchSite.equals("same-origin");
        }
        return origin != null
                && Stream.of("Host", "X-Forwarded-Host")
                        .map(headerLookup)
                        .noneMatch(origin.replaceFirst("^https?://", "")::equalsIgnoreCase);
    }
}
