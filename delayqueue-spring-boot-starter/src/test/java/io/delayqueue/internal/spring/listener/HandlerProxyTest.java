package io.delayqueue.internal.spring.listener;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.spring.DelayQueueListener;
import io.delayqueue.spring.TestApplications;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;
import lombok.RequiredArgsConstructor;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.cache.concurrent.ConcurrentMapCacheManager;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.embedded.EmbeddedDatabaseBuilder;
import org.springframework.jdbc.datasource.embedded.EmbeddedDatabaseType;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.resilience.annotation.EnableResilientMethods;
import org.springframework.resilience.annotation.Retryable;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.transaction.TransactionManager;
import org.springframework.transaction.annotation.AnnotationTransactionAttributeSource;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.interceptor.TransactionInterceptor;

/** Verifies the rollback of failed attempts beside other advice, and that this advice is unaffected. */
class HandlerProxyTest {

    @AutoClose
    static final ConfigurableApplicationContext CONTEXT =
            TestApplications.createWithSharedRedis(Application.class).run("--delayqueue.defaults.retry-delays=none");

    private final JdbcTemplate jdbc = CONTEXT.getBean(JdbcTemplate.class);

    @EnableAsync
    @EnableCaching
    @EnableResilientMethods
    @EnableTransactionManagement
    static class Application {
        @Bean
        DataSource dataSource() {
            return new EmbeddedDatabaseBuilder()
                    .setType(EmbeddedDatabaseType.H2)
                    .generateUniqueName(true)
                    .build();
        }

        @Bean
        JdbcTemplate jdbcTemplate(DataSource dataSource) {
            JdbcTemplate jdbc = new JdbcTemplate(dataSource);
            jdbc.execute("create table entry (call_number int)");
            return jdbc;
        }

        @Bean
        TransactionManager transactionManager(DataSource dataSource) {
            return new JdbcTransactionManager(dataSource);
        }

        @Bean
        CacheManager cacheManager() {
            return new ConcurrentMapCacheManager();
        }

        @Bean
        RetryingListeners retryingListeners(JdbcTemplate jdbc) {
            return new RetryingListeners(jdbc);
        }

        @Bean
        AsyncListener frozenListener(JdbcTemplate jdbc, TransactionManager manager) {
            ProxyFactory factory = new ProxyFactory(new FrozenListener(jdbc));
            factory.addAdvice(new TransactionInterceptor(manager, new AnnotationTransactionAttributeSource()));
            factory.setFrozen(true);
            return (AsyncListener) factory.getProxy();
        }
    }

    @RequiredArgsConstructor
    static class RetryingListeners {
        private final JdbcTemplate jdbc;
        private final AtomicInteger callCount = new AtomicInteger();

        @DelayQueueListener("retry")
        @Retryable(delay = 0)
        @Transactional
        public void handle(String payload) throws IOException {
            failUntilThirdCall();
        }

        @Async
        @DelayQueueListener("async-retry")
        @Retryable(delay = 0)
        @Transactional
        public CompletableFuture<Void> handleAsync(String payload) throws IOException {
            failUntilThirdCall();
            return CompletableFuture.completedFuture(null);
        }

        @Cacheable("prices")
        @Transactional
        public int loadPrice() {
            return jdbc.update("insert into entry values (0)");
        }

        private void failUntilThirdCall() throws IOException {
            int callNumber = callCount.getAndIncrement() % 3 + 1;
            jdbc.update("insert into entry values (?)", callNumber);
            if (callNumber < 3) {
                throw new IOException("request rejected");
            }
        }
    }

    interface AsyncListener {
        @Async
        CompletableFuture<Void> handle(String payload) throws IOException;
    }

    private record FrozenListener(JdbcTemplate jdbc) implements AsyncListener {
        @Override
        @DelayQueueListener("frozen")
        @Transactional
        public CompletableFuture<Void> handle(String payload) throws IOException {
            jdbc.update("insert into entry values (1)");
            throw new IOException("request rejected");
        }
    }

    @BeforeEach
    void deleteRows() {
        jdbc.update("delete from entry");
    }

    private List<Integer> findCommittedRows() {
        return jdbc.queryForList("select call_number from entry order by call_number", Integer.class);
    }

    private static void schedule(String queueCode) {
        CONTEXT.getBean(DelayQueueService.class)
                .schedule(queueCode, DelayedMessage.of("x").id("a"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"retry", "async-retry"})
    void eachFailedCallOfRetryAdviceRollsBack(String queueCode) {
        schedule(queueCode);

        await().atMost(Duration.ofSeconds(30)).until(() -> findCommittedRows().contains(3));
        assertThat(findCommittedRows()).containsExactly(3);
    }

    @Test
    void asyncHandlerBehindFrozenProxyRollsBack() {
        schedule("frozen");

        await().atMost(Duration.ofSeconds(30))
                .until(() -> CONTEXT.getBean(DelayQueueService.class)
                        .find("frozen", "a")
                        .isEmpty());
        assertThat(findCommittedRows()).isEmpty();
    }

    @Test
    void callsByApplicationKeepRetryCachingAndSpringRollbackRules() throws IOException {
        RetryingListeners listeners = CONTEXT.getBean(RetryingListeners.class);

        listeners.handle("x");
        listeners.loadPrice();
        listeners.loadPrice();

        assertThat(findCommittedRows()).containsExactly(0, 1, 2, 3);
    }

    @Test
    void adviceHasSameOrderAsWithoutStarter() {
        try (var contextWithoutStarter = new AnnotationConfigApplicationContext(Application.class)) {
            assertThat(getSpringAdviceNames(CONTEXT)).hasSize(4).isEqualTo(getSpringAdviceNames(contextWithoutStarter));
        }
    }

    private static List<String> getSpringAdviceNames(ConfigurableApplicationContext context) {
        return Arrays.stream(((Advised) context.getBean(RetryingListeners.class)).getAdvisors())
                .map(advisor -> advisor.getAdvice().getClass().getName())
                .filter(HandlerDeclarations::isFrameworkClass)
                .toList();
    }
}
