package io.delayqueue.spring.telemetry;

import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.spring.telemetry.Boot3HealthIndicatorFactoryBean;
import io.delayqueue.internal.spring.telemetry.Boot4HealthIndicator;
import io.delayqueue.internal.spring.telemetry.QueueMetricsRegistrar;
import io.delayqueue.internal.spring.telemetry.TracingEngineCustomizer;
import io.delayqueue.spring.DelayQueueAutoConfiguration;
import io.delayqueue.spring.EngineCustomizer;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.tracing.Tracer;
import io.micrometer.tracing.propagation.Propagator;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnExpression;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.health.autoconfigure.contributor.ConditionalOnEnabledHealthIndicator;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.ImportRuntimeHints;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.util.ClassUtils;

/** Configures metrics, tracing and the health indicator, each if its library is on the classpath. */
@AutoConfiguration(after = DelayQueueAutoConfiguration.class)
@ConditionalOnBooleanProperty(name = "delayqueue.enabled", matchIfMissing = true)
public final class TelemetryAutoConfiguration {
    static final String HEALTH_INDICATOR_BEAN_NAME = "delayqueueHealthIndicator";

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(MeterRegistry.class)
    static final class MetricsConfiguration {
        /** Ordered first, so that an application's {@link EngineCustomizer} can replace the meter. */
        @Bean
        @Order(Ordered.HIGHEST_PRECEDENCE)
        QueueMetricsRegistrar delayQueueMetrics(
                ObjectProvider<MeterRegistry> registryProvider, ApplicationContext context) {
            return new QueueMetricsRegistrar(registryProvider, context);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(Tracer.class)
    static final class TracingConfiguration {
        /** Ordered first, so that the application's interceptors run inside the span. */
        @Bean
        @Order(Ordered.HIGHEST_PRECEDENCE)
        EngineCustomizer delayQueueTracing(
                ObjectProvider<Tracer> tracerProvider, ObjectProvider<Propagator> propagatorProvider) {
            return new TracingEngineCustomizer(tracerProvider, propagatorProvider);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = Boot3HealthIndicatorFactoryBean.INDICATOR_CLASS_NAME)
    @ImportRuntimeHints(Boot3HealthIndicatorFactoryBean.HealthRuntimeHints.class)
    static final class Boot3HealthConfiguration {
        @Bean(HEALTH_INDICATOR_BEAN_NAME)
        @ConditionalOnMissingBean(name = HEALTH_INDICATOR_BEAN_NAME)
        @ConditionalOnExpression("${management.health.delayqueue.enabled:${management.health.defaults.enabled:true}}")
        static Boot3HealthIndicatorFactoryBean<?> delayQueueHealth(ObjectProvider<DelayQueueEngine> engineProvider) {
            return new Boot3HealthIndicatorFactoryBean<>(
                    ClassUtils.resolveClassName(Boot3HealthIndicatorFactoryBean.INDICATOR_CLASS_NAME, null),
                    engineProvider);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(HealthIndicator.class)
    static final class Boot4HealthConfiguration {
        @Bean(HEALTH_INDICATOR_BEAN_NAME)
        @ConditionalOnMissingBean(name = HEALTH_INDICATOR_BEAN_NAME)
        @ConditionalOnEnabledHealthIndicator("delayqueue")
        HealthIndicator delayQueueHealth(DelayQueueEngine engine) {
            return new Boot4HealthIndicator(engine);
        }
    }
}
