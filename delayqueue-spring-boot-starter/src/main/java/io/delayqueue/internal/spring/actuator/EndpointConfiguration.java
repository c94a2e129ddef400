package io.delayqueue.internal.spring.actuator;

import io.delayqueue.DelayQueueAdmin;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.EndpointAccessResolver;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;

/** Defines the Actuator endpoint bean, for both Spring MVC and WebFlux. */
@Configuration(proxyBeanMethods = false)
@EnableConfigurationProperties(DelayQueueEndpointProperties.class)
public final class EndpointConfiguration {

    @Bean
    DelayQueueEndpoint delayQueueEndpoint(
            DelayQueueAdmin admin,
            DelayQueueEndpointProperties properties,
            EndpointAccessResolver accessResolver,
            Environment environment) {
        // The resolver applies max-permitted, but also grants access from defaults that were set for other endpoints.
        Access ownAccess = Binder.get(environment)
                .bind("management.endpoint.delayqueue.access", Access.class)
                .orElseGet(() -> Access.READ_ONLY);
        boolean unrestricted = ownAccess == Access.UNRESTRICTED
                && accessResolver.accessFor(DelayQueueEndpoint.ID, Access.READ_ONLY) == Access.UNRESTRICTED;
        return new DelayQueueEndpoint(
                new ReadOperations(admin),
                new WriteOperations(admin),
                new DashboardResources(),
                new PermissionResolver(properties, unrestricted));
    }
}
