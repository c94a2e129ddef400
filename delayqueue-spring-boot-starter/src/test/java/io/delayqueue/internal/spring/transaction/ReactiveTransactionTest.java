package io.delayqueue.internal.spring.transaction;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_NESTED;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_NOT_SUPPORTED;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_REQUIRED;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_REQUIRES_NEW;

import io.delayqueue.DelayQueueException;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.Outcome;
import io.delayqueue.ScheduleResult;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.spring.DelayQueueListener;
import io.delayqueue.spring.ReactiveDelayQueueService;
import io.delayqueue.spring.TestApplications;
import io.delayqueue.spring.transaction.TransactionAutoConfiguration;
import io.delayqueue.testbed.RedisServer;
import io.r2dbc.spi.Connection;
import io.r2dbc.spi.ConnectionFactories;
import io.r2dbc.spi.ConnectionFactory;
import io.r2dbc.spi.R2dbcNonTransientResourceException;
import io.r2dbc.spi.R2dbcRollbackException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.r2dbc.connection.DelegatingConnectionFactory;
import org.springframework.r2dbc.connection.R2dbcTransactionManager;
import org.springframework.r2dbc.core.DatabaseClient;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.reactive.TransactionSynchronization;
import org.springframework.transaction.reactive.TransactionSynchronizationManager;
import org.springframework.transaction.reactive.TransactionalOperator;
import org.springframework.transaction.support.DefaultTransactionDefinition;
import org.springframework.transaction.support.TransactionTemplate;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Schedulers;

/** Tests {@link ReactiveDelayQueueService} with R2DBC transactions on H2. */
class ReactiveTransactionTest {

    private static final String QUEUE_CODE = "orders";
    private static final Duration HOUR = Duration.ofHours(1);
    private static final Mono<Void> FAILURE = Mono.error(() -> new IllegalStateException("business failure"));
    private static final Map<String, Boolean> IN_DOUBT_BY_ID = new ConcurrentHashMap<>();

    private static volatile Function<Mono<Void>, Mono<Void>> commitDecorator = Function.identity();
    private static RedisServer redis;
    private static ConfigurableApplicationContext context;

    private final ReactiveDelayQueueService service = context.getBean(ReactiveDelayQueueService.class);
    private final DatabaseClient database = DatabaseClient.create(context.getBean(ConnectionFactory.class));
    private final String id = UUID.randomUUID().toString();
    private final String otherId = id + "-other";

    @EnableTransactionManagement
    @ImportAutoConfiguration(TransactionAutoConfiguration.class)
    static class Application {

        @Bean
        ConnectionFactory connectionFactory() {
            return new DelegatingConnectionFactory(
                    ConnectionFactories.get("r2dbc:h2:mem:///reactive?options=DB_CLOSE_DELAY=-1")) {
                @Override
                public Mono<Connection> create() {
                    return super.create().map(ReactiveTransactionTest::decorateCommit);
                }
            };
        }

        @Bean
        R2dbcTransactionManager transactionManager(ConnectionFactory connectionFactory) {
            return new R2dbcTransactionManager(connectionFactory);
        }

        @Bean
        OrderService orderService() {
            return new OrderService();
        }
    }

    static class OrderService {

        @Transactional
        public <T> Mono<T> runInTransaction(Mono<T> work) {
            return work;
        }

        @DelayQueueListener(QUEUE_CODE)
        public void recordDelivery(String payload, Delivery delivery) {
            IN_DOUBT_BY_ID.put(payload, delivery.inDoubt());
        }
    }

    @BeforeAll
    static void startApplication() {
        redis = RedisServer.start();
        context = TestApplications.createWithSharedRedis(Application.class)
                .run(
                        "--spring.data.redis.host=" + redis.getHost(),
                        "--spring.data.redis.port=" + redis.getPort(),
                        "--delayqueue.transactions.in-doubt-after=1s");
        DatabaseClient.create(context.getBean(ConnectionFactory.class))
                .sql("create table orders (id varchar primary key)")
                .then()
                .block();
    }

    @AfterAll
    static void stopApplication() {
        context.close();
        redis.close();
    }

    @AfterEach
    void resetCommitDecorator() {
        commitDecorator = Function.identity();
    }

    @Test
    void callsActAtSubscriptionOutsideTransaction() {
        Mono<ScheduleResult> call = schedule(id);
        assertThat(isWaiting(id)).isFalse();

        assertThat(call.block().outcome()).isEqualTo(Outcome.CREATED);
        assertThat(service.reschedule(QUEUE_CODE, id, HOUR).block()).isEqualTo(Outcome.RESCHEDULED);
        assertThat(service.reschedule(QUEUE_CODE, id, Instant.now().plus(HOUR)).block())
                .isEqualTo(Outcome.RESCHEDULED);
        assertThat(service.cancel(QUEUE_CODE, id).block()).isEqualTo(Outcome.CANCELLED);
        assertThat(service.scheduleAll(QUEUE_CODE, List.of(createMessage(id))).block())
                .containsExactly(new ScheduleResult(id, Outcome.CREATED));
    }

    @Test
    void invalidInputIsAnErrorSignal() {
        Mono<ScheduleResult> call = service.schedule(QUEUE_CODE, null, HOUR);

        assertThatThrownBy(call::block).isInstanceOf(IllegalArgumentException.class);
        assertThatThrownBy(transact(service.cancel("", id))::block).isInstanceOf(IllegalArgumentException.class);
    }

    @Test
    void messageExistsOnlyAfterCommit() {
        Mono<Boolean> work = schedule(id)
                .doOnNext(result -> assertThat(result.outcome()).isEqualTo(Outcome.DEFERRED))
                .then(insertOrder())
                .then(service.find(QUEUE_CODE, id).hasElement());

        assertThat(context.getBean(OrderService.class).runInTransaction(work).block())
                .isFalse();

        assertThat(isWaiting(id)).isTrue();
        assertThat(hasOrder()).isTrue();
    }

    @Test
    void errorRollsBackCancelAndScheduleAll() {
        schedule(id).block();
        Mono<Void> work = service.cancel(QUEUE_CODE, id)
                .then(service.scheduleAll(QUEUE_CODE, List.of(createMessage(otherId))))
                .then(insertOrder())
                .then(FAILURE);

        assertThatThrownBy(context.getBean(OrderService.class).runInTransaction(work)::block)
                .hasMessage("business failure");

        assertThat(isWaiting(id)).isTrue();
        assertThat(isWaiting(otherId)).isFalse();
        assertThat(hasOrder()).isFalse();
    }

    @Test
    void cancellationRollsBack() {
        Sinks.Empty<Void> scheduled = Sinks.empty();
        Sinks.Empty<Void> completed = Sinks.empty();
        Mono<Void> registration = registerSynchronization(new TransactionSynchronization() {
            @Override
            public Mono<Void> afterCompletion(int status) {
                return Mono.fromRunnable(completed::tryEmitEmpty);
            }
        });
        Disposable subscription = transact(registration
                        .then(schedule(id))
                        .doOnNext(result -> scheduled.tryEmitEmpty())
                        .then(Mono.never()))
                .subscribe();
        scheduled.asMono().block();

        subscription.dispose();

        completed.asMono().block();
        assertThat(isWaiting(id)).isFalse();
    }

    @Test
    void concurrentCallsJoinOneTransaction() {
        String queueCode = "concurrent";
        transact(Flux.range(0, 200)
                        .flatMap(index ->
                                service.schedule(queueCode, index, HOUR).subscribeOn(Schedulers.parallel()))
                        .then())
                .block();

        assertThat(context.getBean(DelayQueueEngine.class).count(queueCode).waiting())
                .isEqualTo(200);
    }

    @Test
    void requiresNewAndNotSupportedAreIndependentOfOuterRollback() {
        for (int propagation : List.of(PROPAGATION_REQUIRES_NEW, PROPAGATION_NOT_SUPPORTED)) {
            Mono<Void> work = schedule(id)
                    .then(transact(propagation, schedule(otherId + propagation)))
                    .then(schedule(otherId))
                    .then(FAILURE);

            transact(work).onErrorComplete().block();

            assertThat(Stream.of(id, otherId, otherId + propagation).filter(this::isWaiting))
                    .containsExactly(otherId + propagation);
        }
    }

    @Test
    void innerRollbackUndoesOnlyInnerCalls() {
        for (int propagation : List.of(PROPAGATION_REQUIRES_NEW, PROPAGATION_NESTED)) {
            Mono<Void> failedInner =
                    transact(propagation, schedule(otherId).then(FAILURE)).onErrorComplete();

            transact(failedInner.then(schedule(id + propagation)).then(failedInner))
                    .block();

            assertThat(isWaiting(id + propagation)).isTrue();
            assertThat(isWaiting(otherId)).isFalse();
        }
    }

    @Test
    void callsFromCommitCallbacksTakeEffectInOrder() {
        Mono<Void> registration = registerSynchronization(new TransactionSynchronization() {
            @Override
            public Mono<Void> beforeCommit(boolean readOnly) {
                return service.cancel(QUEUE_CODE, id).then(schedule(otherId)).then();
            }

            @Override
            public Mono<Void> afterCommit() {
                return schedule(otherId)
                        .doOnNext(result -> assertThat(result.outcome()).isEqualTo(Outcome.REPLACED))
                        .then();
            }
        });

        transact(registration.then(schedule(id))).block();
        assertThat(isWaiting(id)).isFalse();

        // Here the transaction's first call is the one in beforeCommit.
        service.cancel(QUEUE_CODE, otherId)
                .then(schedule(id))
                .then(transact(registration))
                .block();
        assertThat(isWaiting(id)).isFalse();
    }

    @Test
    void rejectedCommitDiscardsAndCommitWithLostReplyIsInDoubt() {
        commitDecorator = commit -> Mono.error(new R2dbcRollbackException("serialization failure", "40001"));
        assertThatThrownBy(transact(service.schedule(QUEUE_CODE, otherId, Duration.ZERO))::block)
                .hasMessageContaining("serialization failure");

        commitDecorator =
                commit -> commit.then(Mono.error(new R2dbcNonTransientResourceException("reply lost", "08006")));
        assertThatThrownBy(transact(insertOrder().then(service.schedule(QUEUE_CODE, id, Duration.ZERO)))::block)
                .hasMessageContaining("reply lost");

        assertThat(hasOrder()).isTrue();
        await().atMost(Duration.ofSeconds(60)).until(() -> IN_DOUBT_BY_ID.containsKey(id));
        assertThat(IN_DOUBT_BY_ID).containsEntry(id, true).doesNotContainKey(otherId);
    }

    @Test
    void failedHoldRollsBackDatabase() {
        schedule(otherId).block();
        redis.executeCommand("CONFIG", "SET", "maxmemory", "1");
        try {
            assertThatThrownBy(transact(insertOrder().then(schedule(id)))::block)
                    .isInstanceOf(DelayQueueException.class);
        } finally {
            redis.executeCommand("CONFIG", "SET", "maxmemory", "0");
        }

        assertThat(hasOrder()).isFalse();
        assertThat(isWaiting(id)).isFalse();
    }

    @Test
    void callFollowsBlockingTransactionOfSubscribingThread() {
        TransactionTemplate template =
                new TransactionTemplate(new JdbcTransactionManager(new DriverManagerDataSource("jdbc:h2:mem:")));

        template.executeWithoutResult(status -> {
            schedule(otherId).block();
            status.setRollbackOnly();
        });
        template.executeWithoutResult(status ->
                service.scheduleAll(QUEUE_CODE, List.of(createMessage(id))).block());

        assertThat(isWaiting(id)).isTrue();
        assertThat(isWaiting(otherId)).isFalse();
    }

    @Test
    void asyncCallsOfInjectedServiceThrowOnlyOnEventLoop() {
        DelayQueueService blockingService = context.getBean(DelayQueueService.class);
        List<Supplier<?>> calls = List.of(
                () -> blockingService
                        .scheduleAsync(QUEUE_CODE, createMessage(id))
                        .join(),
                () -> blockingService.rescheduleAsync(QUEUE_CODE, id, HOUR).join(),
                () -> blockingService
                        .rescheduleAsync(QUEUE_CODE, id, Instant.now().plus(HOUR))
                        .join(),
                () -> blockingService.cancelAsync(QUEUE_CODE, id).join());

        for (Supplier<?> call : calls) {
            assertThatThrownBy(Mono.fromSupplier(call).subscribeOn(Schedulers.parallel())::block)
                    .isInstanceOf(IllegalStateException.class)
                    .hasMessageContainingAll("ReactiveDelayQueueService", "engine.service()");
            assertThat(call.get()).isNotNull();
        }
        DelayQueueService immediateService =
                context.getBean(DelayQueueEngine.class).service();
        assertThat(Mono.fromFuture(() -> immediateService.cancelAsync(QUEUE_CODE, id))
                        .subscribeOn(Schedulers.parallel())
                        .block())
                .isEqualTo(Outcome.NOT_FOUND);
    }

    private static Connection decorateCommit(Connection connection) {
        ProxyFactory proxyFactory = new ProxyFactory(Connection.class, (MethodInterceptor)
                invocation -> invocation.getMethod().getName().equals("commitTransaction")
                        ? commitDecorator.apply(Mono.defer(() -> Mono.from(connection.commitTransaction())))
                        : invocation.proceed());
        proxyFactory.setTarget(connection);
        return (Connection) proxyFactory.getProxy();
    }

    private static <T> Mono<T> transact(Mono<T> work) {
        return transact(PROPAGATION_REQUIRED, work);
    }

    private static <T> Mono<T> transact(int propagation, Mono<T> work) {
        return TransactionalOperator.create(
                        context.getBean(R2dbcTransactionManager.class), new DefaultTransactionDefinition(propagation))
                .transactional(work);
    }

    private static Mono<Void> registerSynchronization(TransactionSynchronization synchronization) {
        return TransactionSynchronizationManager.forCurrentTransaction()
                .doOnNext(manager -> manager.registerSynchronization(synchronization))
                .then();
    }

    private static DelayedMessage createMessage(String messageId) {
        return DelayedMessage.of(messageId).id(messageId).after(HOUR);
    }

    private Mono<ScheduleResult> schedule(String messageId) {
        return service.schedule(QUEUE_CODE, createMessage(messageId));
    }

    private boolean isWaiting(String messageId) {
        return service.find(QUEUE_CODE, messageId).blockOptional().isPresent();
    }

    private Mono<Void> insertOrder() {
        return database.sql("insert into orders values (:id)").bind("id", id).then();
    }

    private boolean hasOrder() {
        return database.sql("select id from orders where id = :id")
                .bind("id", id)
                .fetch()
                .first()
                .blockOptional()
                .isPresent();
    }
}
