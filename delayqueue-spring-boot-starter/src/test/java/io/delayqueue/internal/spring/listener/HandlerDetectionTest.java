package io.delayqueue.internal.spring.listener;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;
import static org.awaitility.Awaitility.await;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.Delivery;
import io.delayqueue.GiveUpException;
import io.delayqueue.TypedQueue;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.spring.recurring.RecurringAutoConfiguration;
import io.delayqueue.spring.DelayQueueDeadListener;
import io.delayqueue.spring.DelayQueueListener;
import io.delayqueue.spring.Recurring;
import io.delayqueue.spring.TestApplications;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.framework.ProxyFactoryBean;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.beans.factory.ObjectFactory;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.beans.factory.config.AbstractFactoryBean;
import org.springframework.beans.factory.config.SetFactoryBean;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Lazy;
import org.springframework.context.annotation.Scope;
import org.springframework.context.annotation.ScopedProxyMode;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.context.support.SimpleThreadScope;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.test.util.ReflectionTestUtils;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.interceptor.TransactionInterceptor;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.Assert;

/** Tests that each kind of handler runs, with its advice, however its bean is declared. */
class HandlerDetectionTest {

    private static final List<Invocation> INVOCATIONS = new CopyOnWriteArrayList<>();
    private static final List<String> CREATED_BEAN_NAMES = new CopyOnWriteArrayList<>();

    public record Order(String id) {}

    record Invocation(String kind, Object instance, boolean transactional) {}

    /** Does not reveal the handlers, whose annotations and handler interface are on the implementation. */
    public interface Shop<T> {
        void onOrder(T order);

        void onDeadOrder(T order);

        void runJob();
    }

    @Transactional
    static class DefaultShop implements Shop<Order>, DelayQueueHandler<String> {
        @Override
        @DelayQueueListener("listener")
        public void onOrder(Order order) {
            recordInvocation("listener");
            throw new GiveUpException("rejected");
        }

        @Override
        @DelayQueueDeadListener("listener")
        public void onDeadOrder(Order order) {
            recordInvocation("dead listener");
        }

        @Override
        @Recurring(name = "job", every = "1h")
        public void runJob() {
            recordInvocation("job");
        }

        @Override
        public String queueCode() {
            return "handler";
        }

        @Override
        public void execute(String payload, Delivery delivery) {
            recordInvocation("handler");
        }

        private void recordInvocation(String kind) {
            INVOCATIONS.add(new Invocation(kind, this, TransactionSynchronizationManager.isActualTransactionActive()));
        }
    }

    @ImportAutoConfiguration(RecurringAutoConfiguration.class)
    static class BaseConfiguration {
        @Bean
        PlatformTransactionManager transactionManager() {
            return new DataSourceTransactionManager(new DriverManagerDataSource("jdbc:h2:mem:"));
        }
    }

    @EnableTransactionManagement
    static class JdkProxies {}

    @EnableTransactionManagement(proxyTargetClass = true)
    static class CglibProxies {}

    static class InterfaceBean {
        @Bean
        Shop<Order> shop() {
            return new DefaultShop();
        }
    }

    static class LazyInterfaceBean {
        @Bean
        @Lazy
        Shop<Order> shop() {
            return new DefaultShop();
        }
    }

    static class LazyObjectBean {
        @Bean
        @Lazy
        static Object shop() {
            return createShop();
        }

        private static Shop<Order> createShop() {
            return new DefaultShop();
        }
    }

    static class PrototypeBean {
        @Bean
        @Scope("prototype")
        Shop<Order> shop() {
            return new DefaultShop();
        }
    }

    static class InterfaceFactoryBean extends AbstractFactoryBean<Shop<Order>> {
        @Override
        public Class<?> getObjectType() {
            return Shop.class;
        }

        @Override
        protected Shop<Order> createInstance() {
            return new DefaultShop();
        }
    }

    static class LazyUntypedFactoryBean {
        @Bean
        @Lazy
        FactoryBean<?> shop() {
            return new InterfaceFactoryBean();
        }
    }

    static class ProxyFactoryBeanProduct {
        @Bean
        ProxyFactoryBean shop(TransactionInterceptor transactionInterceptor) {
            ProxyFactoryBean factoryBean = new ProxyFactoryBean();
            factoryBean.setTarget(new DefaultShop());
            factoryBean.setInterfaces(Shop.class, DelayQueueHandler.class);
            factoryBean.addAdvice(transactionInterceptor);
            return factoryBean;
        }
    }

    /** Has the annotation for which Spring Cloud's {@code @RefreshScope} is an alias. */
    static class RefreshScopedInterfaceBean {
        @Bean
        @Scope(scopeName = "refresh", proxyMode = ScopedProxyMode.TARGET_CLASS)
        Shop<Order> shop() {
            return new DefaultShop();
        }
    }

    @Scope(scopeName = "refresh", proxyMode = ScopedProxyMode.TARGET_CLASS)
    static class RefreshScopedComponent extends DefaultShop {}

    static class RefreshScopedBeanWithoutProxy {
        @Bean
        @Scope("refresh")
        Object shop() {
            return new DefaultShop();
        }
    }

    static class TenantScopedBean {
        @Bean
        @Scope(scopeName = "tenant", proxyMode = ScopedProxyMode.INTERFACES)
        Runnable job() {
            return new Runnable() {
                @Override
                @Recurring(name = "job", every = "1h")
                public void run() {
                    INVOCATIONS.add(new Invocation("job", this, false));
                }
            };
        }
    }

    static class OtherLazyBeans {
        @Bean
        @Lazy
        Object report() {
            CREATED_BEAN_NAMES.add("report");
            return new StringBuilder();
        }

        @Bean
        @Lazy
        FactoryBean<Set<Object>> tags() {
            CREATED_BEAN_NAMES.add("tags");
            return new SetFactoryBean();
        }

        @Bean
        @Lazy
        Runnable disabledJob() {
            CREATED_BEAN_NAMES.add("disabledJob");
            return new Runnable() {
                @Override
                @Recurring(cron = Recurring.OFF)
                public void run() {}
            };
        }
    }

    static class UnpredictableBean {
        private final Supplier<Shop<Order>> shopSupplier = DefaultShop::new;

        @Bean
        @Lazy
        Shop<Order> shop() {
            return shopSupplier.get();
        }
    }

    static class BeansThatExposeShop {
        @Bean
        Object eagerShop(@Qualifier("shop") Object shop) {
            return shop;
        }

        @Bean
        @Scope("prototype")
        Object selectedShop(@Qualifier("shop") Object shop) {
            return shop;
        }

        @Bean
        @Lazy
        Object proxiedShop(@Qualifier("shop") Object shop) {
            ProxyFactory proxyFactory = new ProxyFactory();
            proxyFactory.setInterfaces(Shop.class);
            proxyFactory.setTarget(shop);
            return proxyFactory.getProxy();
        }
    }

    static class TypedQueueConsumer {
        TypedQueueConsumer(TypedQueue<Order> queue) {
            assertThat(queue.queueCode()).isEqualTo("listener");
        }
    }

    @BeforeEach
    void clearRecordedValues() {
        INVOCATIONS.clear();
        CREATED_BEAN_NAMES.clear();
    }

    static Stream<List<Class<?>>> listApplications() {
        return Stream.of(
                List.of(InterfaceBean.class, JdkProxies.class),
                List.of(LazyInterfaceBean.class, JdkProxies.class, TypedQueueConsumer.class),
                List.of(LazyObjectBean.class, CglibProxies.class),
                List.of(PrototypeBean.class, JdkProxies.class),
                List.of(InterfaceFactoryBean.class, JdkProxies.class),
                List.of(LazyUntypedFactoryBean.class, CglibProxies.class),
                List.of(ProxyFactoryBeanProduct.class, JdkProxies.class));
    }

    @ParameterizedTest
    @MethodSource("listApplications")
    void everyHandlerRunsAndOtherLazyBeansAreNotCreated(List<Class<?>> sources) {
        try (ConfigurableApplicationContext context = TestApplications.createWithSharedRedis(
                        sources.toArray(Class<?>[]::new))
                .sources(BaseConfiguration.class, OtherLazyBeans.class)
                .run()) {
            sendMessagesAndAwaitInvocations(context, "listener", "dead listener", "handler", "job");
            assertThat(CREATED_BEAN_NAMES).isEmpty();
            assertThat(context.getBean("disabledJob")).isNotNull();
        }
    }

    @Test
    void everyHandlerRunsWithGlobalLazyInitialization() {
        try (ConfigurableApplicationContext context = TestApplications.createWithSharedRedis(
                        BaseConfiguration.class, InterfaceBean.class, JdkProxies.class, OtherLazyBeans.class)
                .lazyInitialization(true)
                .run()) {
            sendMessagesAndAwaitInvocations(context, "listener", "dead listener", "handler", "job");
            assertThat(CREATED_BEAN_NAMES).isEmpty();
        }
    }

    @ParameterizedTest
    @ValueSource(
            classes = {
                RefreshScopedInterfaceBean.class,
                RefreshScopedComponent.class,
                RefreshScopedBeanWithoutProxy.class
            })
    void refreshedInstanceReceivesNextMessage(Class<?> source) throws Exception {
        // On the class path, Spring Cloud would add its listeners and auto-configurations to every test's context.
        URL[] jars = {
            Path.of("target/spring-cloud/spring-cloud-context.jar").toUri().toURL()
        };
        try (URLClassLoader classLoader = new URLClassLoader(jars, getClass().getClassLoader())) {
            Class<?> scopeClass = classLoader.loadClass("org.springframework.cloud.context.scope.refresh.RefreshScope");
            try (ConfigurableApplicationContext context = TestApplications.createWithSharedRedis(
                            BaseConfiguration.class, source, JdkProxies.class)
                    .initializers((GenericApplicationContext newContext) -> newContext.registerBean(scopeClass))
                    .run()) {
                Object firstInstance =
                        sendMessagesAndAwaitInvocations(context, "listener", "dead listener", "handler", "job");
                INVOCATIONS.clear();

                ReflectionTestUtils.invokeMethod(context.getBean(scopeClass), "refreshAll");

                assertThat(sendMessagesAndAwaitInvocations(context, "listener", "dead listener", "handler"))
                        .isNotSameAs(firstInstance);
                assertThat(INVOCATIONS).extracting(Invocation::instance).doesNotContain(firstInstance);
            }
        }
    }

    @Test
    void handlerRunsInScopeThatIsInactiveAtStartup() {
        Thread startupThread = Thread.currentThread();
        SimpleThreadScope scope = new SimpleThreadScope() {
            @Override
            public Object get(String name, ObjectFactory<?> objectFactory) {
                Assert.state(!Thread.currentThread().equals(startupThread), "The thread has no tenant");
                return super.get(name, objectFactory);
            }
        };
        try (ConfigurableApplicationContext context = TestApplications.createWithSharedRedis(
                        BaseConfiguration.class, TenantScopedBean.class)
                .initializers(newContext -> newContext.getBeanFactory().registerScope("tenant", scope))
                .run()) {
            await().atMost(Duration.ofSeconds(60)).until(() -> !INVOCATIONS.isEmpty());
        }
    }

    @Test
    void creationOfHandlerBeanThatWasUnknownAtStartupFails() {
        try (ConfigurableApplicationContext context =
                TestApplications.createWithSharedRedis(UnpredictableBean.class).run()) {
            assertThatException()
                    .isThrownBy(() -> context.getBean("shop"))
                    .havingRootCause()
                    .isInstanceOf(DelayQueueSetupException.class)
                    .withMessageContainingAll("'shop'", "would never run", "Declare HandlerDetectionTest.DefaultShop");
        }
    }

    @ParameterizedTest
    @ValueSource(classes = {JdkProxies.class, CglibProxies.class})
    void beanThatExposesHandlerBeanIsNoSecondHandler(Class<?> proxyConfiguration) {
        try (ConfigurableApplicationContext context = TestApplications.createWithSharedRedis(
                        BaseConfiguration.class, InterfaceBean.class, BeansThatExposeShop.class, proxyConfiguration)
                .run()) {
            assertThat(context.getBean("selectedShop")).isInstanceOf(Shop.class);
            assertThat(context.getBean("proxiedShop")).isInstanceOf(Shop.class);
            sendMessagesAndAwaitInvocations(context, "listener", "dead listener", "handler", "job");
        }
    }

    @Test
    void handlerBeanThatIsDefinedAtRunTimeCanBeRegisteredWithEngine() {
        try (ConfigurableApplicationContext context =
                TestApplications.createWithSharedRedis(BaseConfiguration.class).run()) {
            ((GenericApplicationContext) context).registerBean("shop", DefaultShop.class);
            context.getBean(DelayQueueEngine.class).handler(String.class, context.getBean(DefaultShop.class));
            context.getBean(DelayQueueService.class).schedule("handler", "text", Duration.ZERO);
            await().atMost(Duration.ofSeconds(60)).until(() -> !INVOCATIONS.isEmpty());
        }
    }

    /** Verifies that each invocation was transactional, and returns the instance that received the first. */
    private static Object sendMessagesAndAwaitInvocations(
            ConfigurableApplicationContext context, String... expectedKinds) {
        DelayQueueService service = context.getBean(DelayQueueService.class);
        service.schedule("listener", new Order("42"), Duration.ZERO);
        service.schedule("handler", "text", Duration.ZERO);
        await().atMost(Duration.ofSeconds(60))
                .untilAsserted(() ->
                        assertThat(INVOCATIONS).extracting(Invocation::kind).containsExactlyInAnyOrder(expectedKinds));
        assertThat(INVOCATIONS).allMatch(Invocation::transactional);
        return INVOCATIONS.get(0).instance();
    }
}
