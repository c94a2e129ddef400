package io.delayqueue.internal.spring.transaction.log;

import static io.delayqueue.internal.spring.transaction.log.LogApplication.QUEUE_CODE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariDataSource;
import io.delayqueue.internal.spring.telemetry.Boot4HealthIndicator;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import javax.sql.DataSource;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.health.contributor.Status;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.r2dbc.connection.R2dbcTransactionManager;
import org.springframework.r2dbc.connection.lookup.AbstractRoutingConnectionFactory;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.jta.JtaTransactionManager;
import org.springframework.transaction.reactive.TransactionalOperator;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.TransactionTemplate;
import reactor.core.publisher.Mono;

/** Tests which log, if any, records and resolves a transaction when there are several databases. */
class LogSelectionTest {

    @AutoClose
    private final LogDatabase first = LogDatabase.startH2();

    @AutoClose
    private final LogDatabase second = LogDatabase.startH2();

    private final String table = first.createLogTable(LogDatabase.createUniqueName());
    private final JdbcTransactionManager firstManager = new JdbcTransactionManager(first.createDataSource());
    private final JdbcTransactionManager secondManager = new JdbcTransactionManager(second.createDataSource());

    /** Like the managers of MongoDB and JMS, it has no JDBC connection. */
    @SuppressWarnings("serial")
    static class NonJdbcTransactionManager extends AbstractPlatformTransactionManager {
        @Override
        protected Object doGetTransaction() {
            return new Object();
        }

        @Override
        protected void doBegin(Object transaction, TransactionDefinition definition) {}

        @Override
        protected void doCommit(DefaultTransactionStatus status) {}

        @Override
        protected void doRollback(DefaultTransactionStatus status) {}
    }

    @Test
    void rowIsInDatabaseOfInnermostTransaction() {
        second.createLogTable(table);
        try (LogApplication application = LogApplication.start(table, firstManager, secondManager)) {
            new TransactionTemplate(firstManager)
                    .executeWithoutResult(status -> commitCall(application, secondManager));
            assertRowCounts(0, 1);

            commitCall(application, firstManager);
            assertRowCounts(1, 1);
        }
    }

    @Test
    void transactionsWithoutLogStillCommit() {
        List<PlatformTransactionManager> managers = List.of(secondManager, new NonJdbcTransactionManager());
        JtaTransactionManager jtaManager =
                new JtaTransactionManager(com.arjuna.ats.jta.TransactionManager.transactionManager());
        JdbcTransactionManager unreachableManager =
                new JdbcTransactionManager(new DriverManagerDataSource("jdbc:h2:mem:absent;IFEXISTS=TRUE"));
        try (LogApplication application = LogApplication.start(
                table, firstManager, managers.get(0), managers.get(1), jtaManager, unreachableManager)) {
            for (PlatformTransactionManager manager : managers) {
                new TransactionTemplate(firstManager).executeWithoutResult(status -> commitCall(application, manager));
            }
            new TransactionTemplate(jtaManager).executeWithoutResult(status -> {
                new JdbcTemplate(firstManager.getDataSource()).execute("select 1");
                application.schedule("jta");
            });
            commitCall(application, new JdbcTransactionManager(firstManager.getDataSource()));

            assertThat(first.countLogRows(table)).isZero();
            assertThat(application.drainQueue()).hasSize(4);
        }
    }

    @Test
    void lazyRoutingDataSourceUsesLogOfItsTarget() {
        second.createLogTable(table);
        AtomicReference<String> tenant = new AtomicReference<>();
        AbstractRoutingDataSource routing = new AbstractRoutingDataSource() {
            @Override
            protected Object determineCurrentLookupKey() {
                return tenant.get();
            }
        };
        routing.setTargetDataSources(Map.of("first", first.createDataSource(), "second", second.createDataSource()));
        routing.afterPropertiesSet();
        JdbcTransactionManager manager = new JdbcTransactionManager(new LazyConnectionDataSourceProxy(routing));
        try (LogApplication application = LogApplication.start(table, manager)) {
            tenant.set("second");
            commitCall(application, manager);

            assertRowCounts(0, 1);
        }
    }

    @Test
    void unknownTargetOfCustomRouterIsNotLogged() {
        second.createLogTable(table);
        DelegatingDataSource router = new DelegatingDataSource(first.createDataSource());
        JdbcTransactionManager manager = new JdbcTransactionManager(router);
        try (LogApplication application = LogApplication.start(table, manager)) {
            router.setTargetDataSource(second.createDataSource());
            commitCall(application, manager);

            assertRowCounts(0, 0);
        }
    }

    @Test
    void routingConnectionFactoryIsNotLogged() {
        second.createLogTable(table);
        AbstractRoutingConnectionFactory routing = new AbstractRoutingConnectionFactory() {
            @Override
            protected Mono<Object> determineCurrentLookupKey() {
                return Mono.deferContextual(context -> Mono.justOrEmpty(context.getOrEmpty("tenant")));
            }
        };
        routing.setDefaultTargetConnectionFactory(first.createConnectionFactory());
        routing.setTargetConnectionFactories(Map.of("second", second.createConnectionFactory()));
        routing.afterPropertiesSet();
        R2dbcTransactionManager manager = new R2dbcTransactionManager(routing);
        try (LogApplication application = LogApplication.start(table, manager)) {
            TransactionalOperator.create(manager)
                    .transactional(application.getReactiveService().schedule(QUEUE_CODE, "a", Duration.ZERO))
                    .contextWrite(context -> context.put("tenant", "second"))
                    .block();

            assertRowCounts(0, 0);
            assertThat(application.drainQueue()).containsExactly("a");
        }
    }

    @Test
    void currentSchemaDoesNotRedirectRow() {
        first.createJdbc().execute("create schema tenant");
        first.createLogTable("tenant." + table);
        try (HikariDataSource tenantPool = new HikariDataSource()) {
            tenantPool.setJdbcUrl(first.jdbcUrl());
            tenantPool.setSchema("TENANT");
            JdbcTransactionManager tenantManager = new JdbcTransactionManager(tenantPool);
            try (LogApplication application = LogApplication.start(table, tenantManager, firstManager)) {
                new TransactionTemplate(firstManager).executeWithoutResult(status -> {
                    new JdbcTemplate(firstManager.getDataSource()).execute("set schema tenant");
                    application.schedule("a");
                });
                assertThat(first.countLogRows("tenant." + table)).isZero();

                commitCall(application, tenantManager);

                assertThat(first.countLogRows(table)).isOne();
                assertThat(first.countLogRows("tenant." + table)).isOne();
            }
        }
    }

    @Test
    void consumerWithAnotherDatabaseLeavesResolutionToProducersApplication() {
        second.createLogTable(table);
        try (LogApplication consumer = LogApplication.start(table, secondManager)) {
            List<String> payloads = consumer.startConsumer();
            crashAfterCommit(first.createDataSource(), "first");
            crashAfterCommit(second.createDataSource(), "second");

            // The later hold times out later, so the consumer has seen both.
            await().atMost(LogApplication.TIMEOUT).until(() -> payloads.contains("second"));
            assertThat(consumer.getEngine().count(QUEUE_CODE).held()).isOne();

            try (LogApplication restartedProducer = LogApplication.start(table, firstManager)) {
                restartedProducer.awaitEmptyQueue();
            }
            assertThat(payloads).containsExactly("second", "first");
        }
    }

    @Test
    void logThatCannotBeReadShowsInHealth() {
        try (LogApplication application = LogApplication.start(table, firstManager)) {
            application.startConsumer();
            HealthIndicator indicator = new Boot4HealthIndicator(application.getEngine());
            try (CrashingProducer producer = new CrashingProducer(false)) {
                JdbcTransactionManager manager = new JdbcTransactionManager(producer.wrap(first.createDataSource()));
                LogApplication crashingApplication = producer.start(table, manager);
                assertThat(indicator.health().getStatus()).isEqualTo(Status.UP);
                first.createJdbc().update("delete from " + table);
                new TransactionTemplate(manager).executeWithoutResult(status -> {
                    crashingApplication.schedule("a");
                    producer.crashAtNextCommit();
                });
            }

            await().atMost(LogApplication.TIMEOUT)
                    .until(() -> indicator.health().getStatus().equals(Status.DOWN));
            assertThat(indicator.health().getDetails().get("transactionLog"))
                    .asString()
                    .contains("cannot prove a rollback");
            assertThat(application.getEngine().count(QUEUE_CODE).held()).isOne();
        }
    }

    private void crashAfterCommit(DataSource dataSource, String payload) {
        try (CrashingProducer producer = new CrashingProducer(true)) {
            JdbcTransactionManager manager = new JdbcTransactionManager(producer.wrap(dataSource));
            LogApplication application = producer.start(table, manager);
            new TransactionTemplate(manager).executeWithoutResult(status -> {
                application.schedule(payload);
                producer.crashAtNextCommit();
            });
        }
    }

    private static void commitCall(LogApplication application, PlatformTransactionManager manager) {
        new TransactionTemplate(manager)
                .executeWithoutResult(status -> application.schedule(LogDatabase.createUniqueName()));
    }

    private void assertRowCounts(int expectedInFirst, int expectedInSecond) {
        assertThat(List.of(first.countLogRows(table), second.countLogRows(table)))
                .containsExactly(expectedInFirst, expectedInSecond);
    }
}
