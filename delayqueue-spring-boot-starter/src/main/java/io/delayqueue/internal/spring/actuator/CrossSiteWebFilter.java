package io.delayqueue.internal.spring.actuator;

import java.net.URI;
import lombok.RequiredArgsConstructor;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.MediaType;
import org.springframework.http.server.PathContainer;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.security.web.server.csrf.CsrfToken;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;

/** Applies the {@link CrossSiteRequestPolicy} on WebFlux. The filter is unordered, so it runs after Spring Security. */
@RequiredArgsConstructor
public final class CrossSiteWebFilter implements WebFilter {

    private final CrossSiteRequestPolicy policy;

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        ServerHttpRequest request = exchange.getRequest();
        ServerHttpResponse response = exchange.getResponse();
        PathContainer path = request.getPath().pathWithinApplication();
        if (!policy.isEndpointPath(path)) {
            return chain.filter(exchange);
        }
        CrossSiteRequestPolicy.SECURITY_HEADERS.forEach(response.getHeaders()::set);
        String location = CrossSiteRequestPolicy.getRedirectLocation(path.value());
        if (location != null) {
            response.setStatusCode(HttpStatus.FOUND);
            response.getHeaders().setLocation(URI.create(location));
            return response.setComplete();
        }
        // HTTP/2 has no Host header.
        ClientErrorException clientError = CrossSiteRequestPolicy.validateRequest(
                request.getMethod().name(),
                headerName -> headerName.equals("Host")
                        ? request.getURI().getRawAuthority()
                        : request.getHeaders().getFirst(headerName));
        if (clientError != null) {
            response.setStatusCode(HttpStatusCode.valueOf(clientError.status));
            response.getHeaders().setContentType(MediaType.APPLICATION_JSON);
            return response.writeWith(Mono.just(response.bufferFactory()
                    .wrap(ResponseFactory.serializeError(String.valueOf(clientError.getMessage())))));
        }
        // The attribute name is a literal, so that CsrfToken is loaded only if Spring Security is present.
        Mono<?> csrfTokenMono = exchange.getAttribute("org.springframework.security.web.server.csrf.CsrfToken");
        if (csrfTokenMono == null || !CrossSiteRequestPolicy.isCsrfTokenPath(path.value())) {
            return chain.filter(exchange);
        }
        return csrfTokenMono
                .doOnNext(csrfToken -> {
                    response.getHeaders()
                            .set(
                                    CrossSiteRequestPolicy.CSRF_HEADER_NAME_HEADER,
                                    ((CsrfToken) csrfToken).getHeaderName());
                    response.getHeaders()
                            .set(CrossSiteRequestPolicy.CSRF_TOKEN_HEADER, ((CsrfToken) csrfToken).getToken());
                })
                .then(Mono.defer(() -> chain.filter(exchange)));
    }
}
