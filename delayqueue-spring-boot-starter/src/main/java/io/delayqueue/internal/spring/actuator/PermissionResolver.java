package io.delayqueue.internal.spring.actuator;

import lombok.RequiredArgsConstructor;
import org.springframework.boot.actuate.endpoint.SecurityContext;
import org.springframework.boot.actuate.endpoint.Show;

/** Determines whether a user may call write operations, and see payloads, headers and error text. */
@RequiredArgsConstructor
final class PermissionResolver {

    private final DelayQueueEndpointProperties properties;
    private final boolean unrestricted;

    /** The response body of {@code /access}; {@code whyReadOnly} is empty if the user may write. */
    record UserPermissions(boolean writable, boolean showsValues, String whyReadOnly) {}

    UserPermissions resolvePermissions(SecurityContext securityContext) {
        String readOnlyReason = getReadOnlyReason(securityContext);
        return new UserPermissions(
                readOnlyReason.isEmpty(),
                properties.getShowValues().isShown(securityContext, properties.getRoles()),
                readOnlyReason);
    }

    private String getReadOnlyReason(SecurityContext securityContext) {
        if (!unrestricted) {
            return "To allow repairs, set management.endpoint.delayqueue.access=unrestricted.";
        }
        return properties.getRoles().isEmpty() || Show.WHEN_AUTHORIZED.isShown(securityContext, properties.getRoles())
                ? ""
                : "Repairs need a signed-in user with one of the roles in management.endpoint.delayqueue.roles.";
    }
}
