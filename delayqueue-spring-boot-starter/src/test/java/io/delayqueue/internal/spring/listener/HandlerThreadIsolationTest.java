package io.delayqueue.internal.spring.listener;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueInterceptor;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.Delivery;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.spring.TestApplications;
import io.delayqueue.spring.TestApplications.RecordingHandler;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.i18n.LocaleContextHolder;
import org.springframework.format.datetime.standard.DateTimeContext;
import org.springframework.format.datetime.standard.DateTimeContextHolder;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.mock.web.MockHttpServletRequest;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.security.authentication.TestingAuthenticationToken;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/** Verifies that a handler runs on its worker thread, and leaves no thread-local state behind. */
class HandlerThreadIsolationTest {

    @Retention(RetentionPolicy.RUNTIME)
    @interface CustomAsync {}

    @EnableAsync(annotation = CustomAsync.class)
    static class AsyncConfiguration {}

    abstract static class AbstractHandler implements DelayQueueHandler<String> {
        @Override
        public String queueCode() {
            return "q";
        }

        @Override
        public void execute(String payload, Delivery delivery) {}
    }

    static class AsyncMethodHandler extends AbstractHandler {
        @Async
        @Override
        public void execute(String payload, Delivery delivery) {}
    }

    static class InheritedAsyncHandler extends AsyncMethodHandler {
        @Override
        public void execute(String payload, Delivery delivery) {}
    }

    @Async
    static class AsyncClassHandler extends AbstractHandler {}

    interface AsyncHandlerInterface extends DelayQueueHandler<String> {
        @Async
        @Override
        void execute(String payload, Delivery delivery);
    }

    static class AsyncInterfaceHandler extends AbstractHandler implements AsyncHandlerInterface {}

    static class CustomAsyncHandler extends AbstractHandler {
        @CustomAsync
        @Override
        public void execute(String payload, Delivery delivery) {}
    }

    static class AsyncInterceptor implements DelayQueueInterceptor {
        @Async
        @Override
        public void aroundHandler(String queueCode, Delivery delivery, Invocation invocation) {}
    }

    @ParameterizedTest
    @ValueSource(
            classes = {
                AsyncMethodHandler.class,
                InheritedAsyncHandler.class,
                AsyncClassHandler.class,
                AsyncInterfaceHandler.class,
                CustomAsyncHandler.class,
                AsyncInterceptor.class
            })
    void asyncMethodFailsStartup(Class<?> beanClass) {
        assertThatExceptionOfType(DelayQueueSetupException.class)
                .isThrownBy(() -> TestApplications.createWithSharedRedis(AsyncConfiguration.class, beanClass)
                        .run())
                .withMessageContainingAll(beanClass.getSimpleName(), "is @Async", "concurrency");
    }

    static class ThreadLocalLeakingHandler extends RecordingHandler<String> {
        static final BlockingQueue<List<Object>> THREAD_LOCAL_SNAPSHOTS = new LinkedBlockingQueue<>();

        ThreadLocalLeakingHandler() {
            super("q");
        }

        @CustomAsync
        public void runUnrelatedTask() {}

        @Override
        public void execute(String payload, Delivery delivery) {
            THREAD_LOCAL_SNAPSHOTS.add(Arrays.asList(
                    delivery.attempt(),
                    SecurityContextHolder.getContext().getAuthentication(),
                    LocaleContextHolder.getLocaleContext(),
                    DateTimeContextHolder.getDateTimeContext(),
                    RequestContextHolder.getRequestAttributes(),
                    TransactionSynchronizationManager.getResourceMap().size()));
            SecurityContextHolder.getContext().setAuthentication(new TestingAuthenticationToken("admin", ""));
            LocaleContextHolder.setLocale(Locale.KOREA, true);
            DateTimeContextHolder.setDateTimeContext(new DateTimeContext());
            RequestContextHolder.setRequestAttributes(new ServletRequestAttributes(new MockHttpServletRequest()));
            if (delivery.attempt() == 1) {
                new DataSourceTransactionManager(new DriverManagerDataSource("jdbc:h2:mem:")).getTransaction(null);
            }
        }
    }

    @Test
    void threadLocalsAreResetPerAttemptAndLeakedTransactionFailsAttempt() throws Exception {
        try (ConfigurableApplicationContext context = TestApplications.createWithSharedRedis(
                        AsyncConfiguration.class, ThreadLocalLeakingHandler.class)
                .run("--delayqueue.defaults.concurrency=1", "--delayqueue.defaults.retry-delays=1ms")) {
            context.getBean(DelayQueueService.class).schedule("q", "x", Duration.ZERO);
            assertThat(ThreadLocalLeakingHandler.THREAD_LOCAL_SNAPSHOTS.poll(60, TimeUnit.SECONDS))
                    .containsExactly(1, null, null, null, null, 0);
            assertThat(ThreadLocalLeakingHandler.THREAD_LOCAL_SNAPSHOTS.poll(60, TimeUnit.SECONDS))
                    .containsExactly(2, null, null, null, null, 0);
        }
    }

    @Test
    void workersInheritNoThreadLocalsFromStartingOrSchedulingThread() throws Exception {
        InheritableThreadLocal<String> tenant = new InheritableThreadLocal<>();
        CompletableFuture<String> handlerTenant = new CompletableFuture<>();
        tenant.set("acme");
        try (ConfigurableApplicationContext context =
                TestApplications.createWithSharedRedis(AsyncConfiguration.class).run()) {
            context.getBean(DelayQueueEngine.class).handler(String.class, new AbstractHandler() {
                @Override
                public void execute(String payload, Delivery delivery) {
                    handlerTenant.complete(tenant.get());
                }
            });
            context.getBean(DelayQueueService.class).schedule("q", "x", Duration.ZERO);
            assertThat(handlerTenant.get(60, TimeUnit.SECONDS)).isNull();
        } finally {
            tenant.remove();
        }
    }
}
