package io.delayqueue.internal.spring.listener;

import com.zaxxer.hikari.HikariDataSource;
import io.delayqueue.Batch;
import io.delayqueue.DelayQueueBatchHandler;
import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.Delivery;
import io.delayqueue.spring.DelayQueueDeadListener;
import io.delayqueue.spring.DelayQueueListener;
import io.delayqueue.spring.Recurring;
import io.delayqueue.spring.admin.AdminAutoConfiguration;
import io.delayqueue.spring.transaction.TransactionAutoConfiguration;
import java.io.FileNotFoundException;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.sql.DataSource;
import kotlin.ResultKt;
import lombok.RequiredArgsConstructor;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.event.EventListener;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;

/** A handler of each kind, on H2. Each runs the {@link Work} that a test has set for its queue. */
@EnableAsync
@ImportAutoConfiguration({TransactionAutoConfiguration.class, AdminAutoConfiguration.class})
class TransactionalApplication {

    final Map<String, Work> workByQueueCode = new ConcurrentHashMap<>();
    final List<DelayQueueEvent> events = new CopyOnWriteArrayList<>();

    interface Work {
        void run() throws Exception;
    }

    /** Declares the methods, so that a JDK proxy has them. */
    interface Listeners {
        void handleWithSpringAnnotation(String payload) throws Exception;

        void handleWithJakartaAnnotation(String payload) throws Exception;

        void handleBatch(Batch<String> batch) throws Exception;

        void handleWithoutThrowsClause(String payload);

        CompletableFuture<Void> handleWithFuture(String payload);

        CompletableFuture<Void> handleAsync(String payload) throws Exception;

        void handleBeforeDeadListener(String payload) throws Exception;

        void handleDeadLetter(String payload) throws Exception;

        void runJob() throws Exception;

        void handleWithNoRollbackFor(String payload) throws Exception;

        void handleWithDontRollbackOn(String payload) throws Exception;

        void handleUntilTimeout(String payload) throws Exception;

        void handleUntilExemptTimeout(String payload) throws Exception;

        void handleUntilLeaseLoss(String payload) throws Exception;

        void handleUntilShutdown(String payload) throws Exception;

        void handleInNewTransaction(String payload) throws Exception;

        void handleWithSupports(String payload) throws Exception;

        void handleWithoutTransaction(String payload) throws Exception;
    }

    private void runWork(String queueCode) throws Exception {
        workByQueueCode.getOrDefault(queueCode, () -> {}).run();
    }

    @EventListener
    void recordEvent(DelayQueueEvent event) {
        events.add(event);
    }

    @Bean
    HikariDataSource dataSource() {
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl("jdbc:h2:mem:" + UUID.randomUUID());
        return pool;
    }

    @Bean
    JdbcTemplate jdbcTemplate(DataSource dataSource) {
        JdbcTemplate jdbc = new JdbcTemplate(dataSource);
        jdbc.execute("create table entry (id int primary key, label varchar)");
        return jdbc;
    }

    @Bean
    Listeners listeners() {
        return new AnnotatedListeners();
    }

    @Bean
    DelayQueueHandler<String> handlerBean() {
        return new TransactionalHandler("bean");
    }

    @Bean
    DelayQueueBatchHandler<String> batchHandlerBean() {
        return new TransactionalBatchHandler();
    }

    /** Returns a transactional proxy that is not a bean. */
    DelayQueueHandler<?> createUnregisteredHandler(ApplicationContext context) {
        return (DelayQueueHandler<?>)
                context.getAutowireCapableBeanFactory().initializeBean(new TransactionalHandler("manual"), "manual");
    }

    @RequiredArgsConstructor
    class TransactionalHandler implements DelayQueueHandler<String> {
        private final String queueCode;

        @Override
        public String queueCode() {
            return queueCode;
        }

        @Override
        @Transactional
        public void execute(String payload, Delivery delivery) throws Exception {
            runWork(queueCode);
        }
    }

    @Transactional
    class TransactionalBatchHandler implements DelayQueueBatchHandler<String> {
        @Override
        public String queueCode() {
            return "batch-bean";
        }

        @Override
        public void execute(Batch<String> batch) throws Exception {
            runWork("batch-bean");
        }
    }

    class AnnotatedListeners implements Listeners {

        @Async
        @Override
        @DelayQueueListener("async")
        @Transactional
        public CompletableFuture<Void> handleAsync(String payload) throws Exception {
            runWork("async");
            return CompletableFuture.completedFuture(null);
        }

        @Override
        @DelayQueueListener("spring")
        @Transactional
        public void handleWithSpringAnnotation(String payload) throws Exception {
            runWork("spring");
        }

        @Override
        @DelayQueueListener("jakarta")
        @jakarta.transaction.Transactional
        public void handleWithJakartaAnnotation(String payload) throws Exception {
            runWork("jakarta");
        }

        @Override
        @DelayQueueListener("batch")
        @Transactional
        public void handleBatch(Batch<String> batch) throws Exception {
            runWork("batch");
        }

        @Override
        @DelayQueueListener("undeclared")
        @Transactional
        public void handleWithoutThrowsClause(String payload) {
            try {
                runWork("undeclared");
            } catch (Exception e) {
                // Throws a checked exception that the method does not declare, as Kotlin code does.
                ResultKt.throwOnFailure(ResultKt.createFailure(e));
            }
        }

        @Override
        @DelayQueueListener("future")
        @Transactional
        public CompletableFuture<Void> handleWithFuture(String payload) {
            try {
                runWork("future");
                return CompletableFuture.completedFuture(null);
            } catch (Exception e) {
                return CompletableFuture.failedFuture(e);
            }
        }

        @Override
        @DelayQueueListener("dead")
        @Transactional
        public void handleBeforeDeadListener(String payload) throws Exception {
            runWork("dead");
        }

        @Override
        @DelayQueueDeadListener("dead")
        @Transactional
        public void handleDeadLetter(String payload) throws Exception {
            runWork("on-dead");
        }

        @Override
        @Recurring(name = "job", every = "1h")
        @Transactional
        public void runJob() throws Exception {
            runWork("job");
        }

        @Override
        @DelayQueueListener("exempt")
        @Transactional(noRollbackFor = FileNotFoundException.class)
        public void handleWithNoRollbackFor(String payload) throws Exception {
            runWork("exempt");
        }

        @Override
        @DelayQueueListener("jakarta-exempt")
        @jakarta.transaction.Transactional(dontRollbackOn = FileNotFoundException.class)
        public void handleWithDontRollbackOn(String payload) throws Exception {
            runWork("jakarta-exempt");
        }

        @Override
        @DelayQueueListener("timeout")
        @Transactional
        public void handleUntilTimeout(String payload) throws Exception {
            runWork("timeout");
        }

        @Override
        @DelayQueueListener("exempt-timeout")
        @Transactional(noRollbackFor = InterruptedException.class)
        public void handleUntilExemptTimeout(String payload) throws Exception {
            runWork("exempt-timeout");
        }

        @Override
        @DelayQueueListener("lease")
        @Transactional
        public void handleUntilLeaseLoss(String payload) throws Exception {
            runWork("lease");
        }

        @Override
        @DelayQueueListener("shutdown")
        @Transactional
        public void handleUntilShutdown(String payload) throws Exception {
            runWork("shutdown");
        }

        @Override
        @DelayQueueListener("requires-new")
        @Transactional(propagation = Propagation.REQUIRES_NEW)
        public void handleInNewTransaction(String payload) throws Exception {
            runWork("requires-new");
        }

        @Override
        @DelayQueueListener("supports")
        @Transactional(propagation = Propagation.SUPPORTS)
        public void handleWithSupports(String payload) throws Exception {
            runWork("supports");
        }

        @Override
        @DelayQueueListener("plain")
        public void handleWithoutTransaction(String payload) throws Exception {
            runWork("plain");
        }
    }
}
