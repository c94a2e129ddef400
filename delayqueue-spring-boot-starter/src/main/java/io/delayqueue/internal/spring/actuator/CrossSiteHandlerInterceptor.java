package io.delayqueue.internal.spring.actuator;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import lombok.RequiredArgsConstructor;
import org.springframework.http.HttpHeaders;
import org.springframework.http.MediaType;
import org.springframework.http.server.PathContainer;
import org.springframework.security.web.csrf.CsrfToken;
import org.springframework.web.servlet.HandlerInterceptor;
import org.springframework.web.servlet.HandlerMapping;

/** Applies the {@link CrossSiteRequestPolicy} on Spring MVC. */
@RequiredArgsConstructor
public final class CrossSiteHandlerInterceptor implements HandlerInterceptor {

    private final CrossSiteRequestPolicy policy;

    @Override
    public boolean preHandle(HttpServletRequest request, HttpServletResponse response, Object handler)
            throws IOException {
        if (!(request.getAttribute(HandlerMapping.BEST_MATCHING_PATTERN_ATTRIBUTE) instanceof String matchedPattern)
                || !policy.isEndpointPath(PathContainer.parsePath(matchedPattern))) {
            return true;
        }
        CrossSiteRequestPolicy.SECURITY_HEADERS.forEach(response::setHeader);
        String location = CrossSiteRequestPolicy.getRedirectLocation(request.getRequestURI());
        if (location != null) {
            response.setStatus(HttpServletResponse.SC_FOUND);
            response.setHeader(HttpHeaders.LOCATION, location);
            return false;
        }
        ClientErrorException clientError =
                CrossSiteRequestPolicy.validateRequest(request.getMethod(), request::getHeader);
        if (clientError != null) {
            response.setStatus(clientError.status);
            response.setContentType(MediaType.APPLICATION_JSON_VALUE);
            response.getOutputStream().write(ResponseFactory.serializeError(String.valueOf(clientError.getMessage())));
            return false;
        }
        // The attribute name is a literal, so that CsrfToken is loaded only if Spring Security is present.
        Object csrfToken = request.getAttribute("org.springframework.security.web.csrf.CsrfToken");
        if (csrfToken != null && CrossSiteRequestPolicy.isCsrfTokenPath(request.getRequestURI())) {
            response.setHeader(CrossSiteRequestPolicy.CSRF_HEADER_NAME_HEADER, ((CsrfToken) csrfToken).getHeaderName());
            response.setHeader(CrossSiteRequestPolicy.CSRF_TOKEN_HEADER, ((CsrfToken) csrfToken).getToken());
        }
        return true;
    }
}
