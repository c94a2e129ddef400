package io.delayqueue.internal.spring.transaction;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.delayqueue.Delivery;
import io.delayqueue.spring.DelayQueueListener;
import io.delayqueue.spring.ReactiveDelayQueueService;
import io.delayqueue.spring.TestApplications;
import io.delayqueue.spring.transaction.TransactionAutoConfiguration;
import io.delayqueue.testbed.DatabaseServer;
import io.r2dbc.spi.ConnectionFactories;
import io.r2dbc.spi.ConnectionFactory;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.dao.DataAccessException;
import org.springframework.r2dbc.connection.R2dbcTransactionManager;
import org.springframework.r2dbc.core.DatabaseClient;
import org.springframework.transaction.reactive.TransactionalOperator;
import reactor.core.publisher.Mono;

/** Tests the commit failures of a real R2DBC driver, whose callbacks run on Netty's event loops. */
@Tag("slow")
class PostgresReactiveTransactionTest {

    static class RecordingListener {

        private final Map<String, Boolean> inDoubtByPayload = new ConcurrentHashMap<>();

        @DelayQueueListener("orders")
        void recordDelivery(String payload, Delivery delivery) {
            inDoubtByPayload.put(payload, delivery.inDoubt());
        }
    }

    @Test
    void onlyCommittedAndUnknownTransactionsAreDelivered() {
        try (DatabaseServer server = DatabaseServer.startPostgres("fsync=off");
                ConfigurableApplicationContext context = TestApplications.createWithSharedRedis(
                                TransactionAutoConfiguration.class, RecordingListener.class)
                        .run("--delayqueue.transactions.in-doubt-after=1s")) {
            ReactiveDelayQueueService service = context.getBean(ReactiveDelayQueueService.class);
            ConnectionFactory connectionFactory = ConnectionFactories.get(
                    server.getJdbcUrl().replaceFirst("jdbc:(.*://)(.*)\\?user=(.*)&password=(.*)", "r2dbc:$1$3:$4@$2"));
            DatabaseClient database = DatabaseClient.create(connectionFactory);
            TransactionalOperator operator =
                    TransactionalOperator.create(new R2dbcTransactionManager(connectionFactory));
            database.sql("create table orders (id int unique deferrable initially deferred)")
                    .then()
                    .block();
            Mono<Void> insert = database.sql("insert into orders values (1)").then();
            Mono<Void> swallowedError = database.sql("select 1 / 0").then().onErrorComplete();
            Mono<Void> disconnect = database.sql("select pg_terminate_backend(pg_backend_pid())")
                    .then()
                    .onErrorComplete();

            operator.transactional(insert.then(service.schedule("orders", "committed", Duration.ZERO)))
                    .block();
            assertThatThrownBy(operator.transactional(
                            insert.then(service.schedule("orders", "deferred constraint", Duration.ZERO)))::block)
                    .isInstanceOf(DataAccessException.class);
            assertThatThrownBy(operator.transactional(
                            swallowedError.then(service.schedule("orders", "swallowed error", Duration.ZERO)))::block)
                    .isInstanceOf(DataAccessException.class);
            assertThatThrownBy(operator.transactional(service.schedule("orders", "disconnected", Duration.ZERO)
                            .then(disconnect))::block)
                    .isInstanceOf(RuntimeException.class);

            Map<String, Boolean> inDoubtByPayload = context.getBean(RecordingListener.class).inDoubtByPayload;
            await().atMost(Duration.ofSeconds(60)).until(() -> inDoubtByPayload.containsKey("disconnected"));
            assertThat(inDoubtByPayload).isEqualTo(Map.of("committed", false, "disconnected", true));
        }
    }
}
