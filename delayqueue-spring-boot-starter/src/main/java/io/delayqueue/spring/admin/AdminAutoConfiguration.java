package io.delayqueue.spring.admin;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.internal.spring.actuator.CrossSiteHandlerInterceptor;
import io.delayqueue.internal.spring.actuator.CrossSiteRequestPolicy;
import io.delayqueue.internal.spring.actuator.CrossSiteWebFilter;
import io.delayqueue.internal.spring.actuator.DelayQueueEndpoint;
import io.delayqueue.internal.spring.actuator.EndpointConfiguration;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.spring.DelayQueueAutoConfiguration;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.web.servlet.handler.MappedInterceptor;

/** Configures the admin API and, if the application exposes it, the Actuator endpoint with its dashboard. */
@AutoConfiguration(after = DelayQueueAutoConfiguration.class)
@ConditionalOnBooleanProperty(name = "delayqueue.enabled", matchIfMissing = true)
@ConditionalOnBean(RedisStore.class)
public final class AdminAutoConfiguration {

    @Bean
    @ConditionalOnMissingBean
    DelayQueueAdmin delayQueueAdmin(RedisStore store) {
        return new StoreAdmin(store.admin());
    }

    /** The endpoint requires the {@link CrossSiteRequestPolicy} interceptor, so it is not available on Jersey. */
    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass({ConditionalOnAvailableEndpoint.class, MappedInterceptor.class})
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    static final class WebMvcConfiguration {

        @Configuration(proxyBeanMethods = false)
        @ConditionalOnAvailableEndpoint(endpoint = DelayQueueEndpoint.class)
        @Import(EndpointConfiguration.class)
        static final class ExposedEndpointConfiguration {

            /** Unlike a servlet filter, a {@link MappedInterceptor} bean also applies on a separate management port. */
            @Bean
            MappedInterceptor delayQueueGuard(ObjectProvider<PathMappedEndpoints> endpoints) {
                return new MappedInterceptor(
                        null, new CrossSiteHandlerInterceptor(new CrossSiteRequestPolicy(endpoints)));
            }
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(ConditionalOnAvailableEndpoint.class)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
    static final class WebFluxConfiguration {

        @Configuration(proxyBeanMethods = false)
        @ConditionalOnAvailableEndpoint(endpoint = DelayQueueEndpoint.class)
        @Import(EndpointConfiguration.class)
        static final class ExposedEndpointConfiguration {

            @Bean
            CrossSiteWebFilter delayQueueGuard(ObjectProvider<PathMappedEndpoints> endpoints) {
                return new CrossSiteWebFilter(new CrossSiteRequestPolicy(endpoints));
            }
        }
    }
}
