package io.delayqueue.internal.spring.actuator;

import lombok.RequiredArgsConstructor;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.SecurityContext;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.boot.actuate.endpoint.web.annotation.WebEndpoint;
import org.springframework.lang.Nullable;

/**
 * The Actuator endpoint {@code /actuator/delayqueue}. Message ids may contain any character, so they are passed as
 * parameters, never as path segments. All parameters are strings, because Actuator does not report why a type
 * conversion failed.
 */
@WebEndpoint(id = "delayqueue", defaultAccess = Access.READ_ONLY)
@RequiredArgsConstructor
@SuppressWarnings("deprecation") // Spring Boot 3.5 recognizes an optional parameter only by Spring's @Nullable.
public final class DelayQueueEndpoint {

    static final EndpointId ID = EndpointId.of("delayqueue");

    private final ReadOperations readOperations;
    private final WriteOperations writeOperations;
    private final DashboardResources dashboardResources;
    private final PermissionResolver permissionResolver;

    @ReadOperation
    public WebEndpointResponse<byte[]> getOverview(SecurityContext security, @Nullable String queue) {
        return ResponseFactory.createResponse(
                permissionResolver.resolvePermissions(security).showsValues(), () -> readOperations.getOverview(queue));
    }

    @ReadOperation
    public WebEndpointResponse<byte[]> getView(
            SecurityContext security,
            @Selector String name,
            @Nullable String queue,
            @Nullable String id,
            @Nullable String ref,
            @Nullable String from,
            @Nullable String until,
            @Nullable String error,
            @Nullable String cause,
            @Nullable String prefix,
            @Nullable String cursor,
            @Nullable String limit,
            @Nullable String interval,
            @Nullable String intervals,
            @Nullable String ends) {
        if (name.equals("dashboard")) {
            return dashboardResources.serveIndexPage();
        }
        PermissionResolver.UserPermissions permissions = permissionResolver.resolvePermissions(security);
        if (name.equals("access")) {
            return ResponseFactory.createResponse(false, () -> permissions);
        }
        RequestParameters parameters = new RequestParameters(permissions.showsValues())
                .put("queue", queue)
                .put("id", id)
                .put("ref", ref)
                .put("from", from)
                .put("until", until)
                .put("error", error)
                .put("cause", cause)
                .put("prefix", prefix)
                .put("cursor", cursor)
                .put("limit", limit)
                .put("interval", interval)
                .put("intervals", intervals)
                .put("ends", ends);
        return ResponseFactory.createResponse(
                parameters.isShowingValues(), () -> readOperations.readView(name, parameters));
    }

    /** Serves a dashboard file. Also matches a trailing slash, so that {@link CrossSiteRequestPolicy} can redirect. */
    @ReadOperation
    public WebEndpointResponse<byte[]> getDashboardFile(
            @Selector(match = Selector.Match.ALL_REMAINING) String... path) {
        return dashboardResources.serveFile(String.join("/", path));
    }

    @WriteOperation
    public WebEndpointResponse<byte[]> executeOperation(
            SecurityContext security,
            @Selector String name,
            @Nullable String queue,
            @Nullable String id,
            @Nullable String group,
            @Nullable String to,
            @Nullable String selection,
            @Nullable String spread,
            @Nullable String cursor) {
        PermissionResolver.UserPermissions permissions = permissionResolver.resolvePermissions(security);
        if (!permissions.writable()) {
            return ResponseFactory.createErrorResponse(403, new ClientErrorException(403, permissions.whyReadOnly()));
        }
        RequestParameters parameters = new RequestParameters(permissions.showsValues())
                .put("queue", queue)
                .put("id", id)
                .put("group", group)
                .put("to", to)
                .put("selection", selection)
                .put("spread", spread)
                .put("cursor", cursor);
        return ResponseFactory.createResponse(
                false, () -> writeOperations.executeOperation(name, parameters, security.getPrincipal()));
    }
}
