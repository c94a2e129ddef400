package io.delayqueue.internal.spring.actuator;

import java.util.HashSet;
import java.util.Set;
import lombok.Getter;
import lombok.Setter;
import org.springframework.boot.actuate.endpoint.Show;
import org.springframework.boot.context.properties.ConfigurationProperties;

/** Configuration properties of the Actuator endpoint, in addition to Spring Boot's {@code access}. */
@Getter
@Setter
@ConfigurationProperties("management.endpoint.delayqueue")
public final class DelayQueueEndpointProperties {

    /** When to show payloads, headers and error text. */
    private Show showValues = Show.NEVER;

    /** Roles that may write, and that see values when show-values is when-authorized. When empty, no role is needed. */
    private Set<String> roles = new HashSet<>();
}
