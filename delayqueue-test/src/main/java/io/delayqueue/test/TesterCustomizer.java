package io.delayqueue.test;

import io.delayqueue.PayloadCodec;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.test.memory.MemoryStore;
import io.delayqueue.test.memory.VirtualClock;
import java.time.Clock;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.test.context.ContextConfigurationAttributes;
import org.springframework.test.context.ContextCustomizer;
import org.springframework.test.context.ContextCustomizerFactory;
import org.springframework.test.context.MergedContextConfiguration;
import org.springframework.test.context.TestContextAnnotationUtils;

/**
 * Implements {@link AutoConfigureDelayQueueTester}: registers the in-memory store and the tester, and replaces system
 * clocks. As a record, it lets tests with equal attributes share a cached context.
 */
record TesterCustomizer(@Nullable Instant startAt, boolean keepRedis) implements ContextCustomizer {
    /** The customizer registers itself under this name, by which {@link NoRedisFilter} detects the annotation. */
    static final String BEAN_NAME = TesterCustomizer.class.getName();

    Instant resolveStartTime() {
        return startAt != null ? startAt : Instant.now();
    }

    @Override
    public void customizeContext(ConfigurableApplicationContext context, MergedContextConfiguration configuration) {
        ConfigurableListableBeanFactory beanFactory = context.getBeanFactory();
        MemoryStore store = new MemoryStore(new VirtualClock(resolveStartTime()));
        DelayQueueTester tester = new DelayQueueTester(
                store,
                () -> beanFactory.getBean(DelayQueueEngine.class),
                () -> beanFactory.getBean(PayloadCodec.class),
                context.getClassLoader());
        beanFactory.registerSingleton(BEAN_NAME, this);
        BeanDefinitionRegistry registry = (BeanDefinitionRegistry) beanFactory;
        RootBeanDefinition storeDefinition = new RootBeanDefinition(MemoryStore.class, () -> store);
        storeDefinition.setPrimary(true);
        registry.registerBeanDefinition("delayQueueMemoryStore", storeDefinition);
        registry.registerBeanDefinition(
                "delayQueueTester", new RootBeanDefinition(DelayQueueTester.class, () -> tester));
        beanFactory.addBeanPostProcessor(new BeanPostProcessor() {
            @Override
            public Object postProcessAfterInitialization(Object bean, String beanName) {
                return bean instanceof Clock clock
                                && Clock.system(clock.getZone()).equals(clock)
                        ? store.getClock().withZone(clock.getZone())
                        : bean;
            }
        });
        // Nothing can crash between the hold and the release, and a test slice may have no database.
        context.getEnvironment()
                .getPropertySources()
                .addFirst(new MapPropertySource(BEAN_NAME, Map.of("delayqueue.transactions.log-table", "")));
        if (!keepRedis) {
            context.addBeanFactoryPostProcessor(NoRedisFilter::makeRedissonClientsLazy);
        }
    }

    static final class Factory implements ContextCustomizerFactory {
        @Override
        public @Nullable ContextCustomizer createContextCustomizer(
                Class<?> testClass, List<ContextConfigurationAttributes> attributes) {
            AutoConfigureDelayQueueTester annotation =
                    TestContextAnnotationUtils.findMergedAnnotation(testClass, AutoConfigureDelayQueueTester.class);
            return annotation == null
                    ? null
                    : new TesterCustomizer(parseStartTime(annotation.startAt()), annotation.keepRedis());
        }

        private static @Nullable Instant parseStartTime(String startAt) {
            try {
                return startAt.isBlank()
                        ? null
                        : OffsetDateTime.parse(startAt.strip()).toInstant();
            } catch (DateTimeParseException e) {
                throw new IllegalArgumentException(
                        "startAt must be a time with an offset, such as 2030-03-01T09:00:00Z, but is '" + startAt + "'",
                        e);
            }
        }
    }
}
