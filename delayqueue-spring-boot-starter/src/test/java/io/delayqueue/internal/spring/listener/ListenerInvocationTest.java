package io.delayqueue.internal.spring.listener;

import static java.time.Duration.ZERO;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.delayqueue.Batch;
import io.delayqueue.DelayQueueBatchHandler;
import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.GiveUpException;
import io.delayqueue.MessageSummary;
import io.delayqueue.spring.DelayQueueDeadListener;
import io.delayqueue.spring.DelayQueueListener;
import io.delayqueue.spring.TestApplications;
import io.delayqueue.spring.TestApplications.RecordingHandler;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import kotlin.Unit;
import kotlin.coroutines.Continuation;
import kotlinx.coroutines.future.FutureKt;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.context.event.EventListener;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import reactor.core.publisher.Mono;

/** Tests the invocation of listener methods and batch handler beans against a real Redis. */
class ListenerInvocationTest {

    record Order(String id) {}

    private static final Order ORDER = new Order("42");
    private static final BlockingQueue<Object> RECORDED_VALUES = new LinkedBlockingQueue<>();
    private static final BlockingQueue<DelayQueueEvent> EVENTS = new LinkedBlockingQueue<>();
    private static ConfigurableApplicationContext context;
    private static DelayQueueService service;

    abstract static class GenericListener<T> {
        @DelayQueueListener("inherited")
        void onList(List<T> payload) {
            RECORDED_VALUES.add(payload);
        }
    }

    static class ShopListeners extends GenericListener<Order> {
        @DelayQueueListener("${shop.queue}")
        @Transactional
        void cancelOrder(Delivery delivery, Order order) {
            RECORDED_VALUES.add(
                    List.of(order, delivery.id(), TransactionSynchronizationManager.isActualTransactionActive()));
        }

        @DelayQueueListener("count")
        int failWithIoException(long number) throws IOException {
            throw new IOException("disk " + number);
        }

        @DelayQueueDeadListener("count")
        @Transactional
        void onDeadNumber(long number, Delivery delivery, String error) {
            RECORDED_VALUES.add(List.of(
                    number, delivery.id(), error, TransactionSynchronizationManager.isActualTransactionActive()));
        }

        @DelayQueueListener("batch")
        void indexOrders(Batch<Order> batch) {
            RECORDED_VALUES.add(batch.payloads());
            batch.fail(1, new GiveUpException("bad row"));
        }

        @DelayQueueDeadListener("batch")
        void onDeadOrder(Order order) {
            RECORDED_VALUES.add(order);
        }

        @DelayQueueDeadListener("bean")
        void onDeadText(String text, String error) {
            RECORDED_VALUES.add(text + ": " + error);
        }
    }

    static class AsyncListeners {
        @DelayQueueListener("stage")
        CompletionStage<Void> handleWithCompletionStage(Order order) {
            return createRecordedFuture();
        }

        @DelayQueueListener("mono")
        Mono<Void> handleWithMono(Order order) {
            return Mono.fromFuture(AsyncListeners::createRecordedFuture);
        }

        /**
         * The compiled form of {@code suspend fun handleWithCoroutine(order: Order) = createRecordedFuture().await()}.
         */
        @DelayQueueListener("suspend")
        Object handleWithCoroutine(Order order, Continuation<? super Unit> continuation) {
            return FutureKt.await(AsyncListeners.<Unit>createRecordedFuture(), continuation);
        }

        @DelayQueueListener("slow-mono")
        Mono<Void> handleWithSlowMono(Order order) {
            return handleWithMono(order);
        }

        @DelayQueueListener("slow-suspend")
        Object handleWithSlowCoroutine(Order order, Continuation<? super Unit> continuation) {
            return handleWithCoroutine(order, continuation);
        }

        private static <T> CompletableFuture<T> createRecordedFuture() {
            CompletableFuture<T> future = new CompletableFuture<>();
            RECORDED_VALUES.add(future);
            return future;
        }
    }

    public interface Greeter {
        void greet(String name);
    }

    static class BatchHandlerBean implements DelayQueueBatchHandler<Order> {
        @Override
        public String queueCode() {
            return "batch-bean";
        }

        @Override
        public void execute(Batch<Order> batch) {
            batch.fail(0, new GiveUpException("no"));
        }

        @Override
        @Transactional
        public void onDead(Order order, Delivery delivery, String error) {
            RECORDED_VALUES.add(order);
        }
    }

    @EnableTransactionManagement(proxyTargetClass = true)
    @Import({ShopListeners.class, AsyncListeners.class, BatchHandlerBean.class})
    static class ListenerConfiguration {
        @Bean
        PlatformTransactionManager transactionManager() {
            return new DataSourceTransactionManager(new DriverManagerDataSource("jdbc:h2:mem:"));
        }

        @Bean
        Greeter jdkProxyListener() {
            return (Greeter) new ProxyFactory(new Greeter() {
                        @Override
                        @DelayQueueListener("greeting")
                        public void greet(String name) {
                            RECORDED_VALUES.add(name);
                        }
                    })
                    .getProxy();
        }

        @Bean
        RecordingHandler<String> failingHandler() {
            return new RecordingHandler<>("bean") {
                @Override
                public void execute(String payload, Delivery delivery) {
                    throw new GiveUpException("never");
                }
            };
        }

        @EventListener
        void recordEvent(DelayQueueEvent event) {
            EVENTS.add(event);
        }
    }

    @BeforeAll
    static void startApplication() {
        context = TestApplications.createWithSharedRedis(ListenerConfiguration.class)
                .run(
                        "--shop.queue=orders",
                        "--delayqueue.defaults.retry-delays=1h",
                        "--delayqueue.defaults.concurrency=2",
                        "--delayqueue.queues.count.retry-delays=1ms",
                        "--delayqueue.queues.slow-mono.timeout=1s",
                        "--delayqueue.queues.slow-suspend.timeout=1s");
        service = context.getBean(DelayQueueService.class);
    }

    @AfterEach
    void clearRecordedValues() {
        RECORDED_VALUES.clear();
    }

    @AfterAll
    static void stopApplication() {
        context.close();
    }

    private static Object awaitRecordedValue() throws InterruptedException {
        return RECORDED_VALUES.poll(60, TimeUnit.SECONDS);
    }

    private static DelayQueueEvent.Retry awaitRetryEvent(String queueCode) {
        return await().atMost(Duration.ofSeconds(60))
                .until(
                        () -> EVENTS.stream()
                                .filter(event -> event.queueCode().equals(queueCode))
                                .findFirst(),
                        firstEvent -> firstEvent.isPresent())
                .map(DelayQueueEvent.Retry.class::cast)
                .orElseThrow();
    }

    @Test
    void listenerReceivesPayloadThroughProxy() throws Exception {
        service.schedule("orders", DelayedMessage.of(ORDER).id("a"));
        assertThat(awaitRecordedValue()).isEqualTo(List.of(ORDER, "a", true));
        service.schedule("inherited", List.of(ORDER), ZERO);
        assertThat(awaitRecordedValue()).isEqualTo(List.of(ORDER));
        service.schedule("greeting", "Ann", ZERO);
        assertThat(awaitRecordedValue()).isEqualTo("Ann");
    }

    @Test
    void deadListenerReceivesPayloadAndUnwrappedError() throws Exception {
        service.schedule("count", DelayedMessage.of(7L).id("b"));
        assertThat((List<?>) awaitRecordedValue()).satisfies(recordedArguments -> {
            assertThat(List.of(recordedArguments.get(0), recordedArguments.get(1), recordedArguments.get(3)))
                    .isEqualTo(List.of(7L, "b", true));
            assertThat(recordedArguments.get(2)).asString().startsWith("java.io.IOException: disk 7");
        });
        service.schedule("bean", "text", ZERO);
        assertThat(awaitRecordedValue()).asString().startsWith("text: ").contains("never");
    }

    @Test
    void batchMessagesFailIndividually() throws Exception {
        List<Order> orders = Stream.of("a", "b", "c").map(Order::new).toList();
        service.queue("batch", Order.class).scheduleAll(orders, (order, message) -> message.id(order.id()));
        assertThat(awaitRecordedValue()).isEqualTo(orders);
        assertThat(awaitRecordedValue()).isEqualTo(orders.get(1));

        service.schedule("batch-bean", ORDER, ZERO);
        assertThat(awaitRecordedValue()).isEqualTo(ORDER);
    }

    @ParameterizedTest
    @ValueSource(strings = {"stage", "mono", "suspend"})
    void asyncResultIsSettledOnCompletion(String queueCode) throws Exception {
        service.schedule(queueCode, DelayedMessage.of(ORDER).id("fails"));
        CompletableFuture<?> failingFuture = (CompletableFuture<?>) awaitRecordedValue();
        service.schedule(queueCode, DelayedMessage.of(ORDER).id("works"));
        CompletableFuture<?> succeedingFuture = (CompletableFuture<?>) awaitRecordedValue();
        assertThat(service.find(queueCode, "works")).map(MessageSummary::state).contains(MessageSummary.State.RUNNING);

        succeedingFuture.complete(null);
        await().atMost(Duration.ofSeconds(60))
                .until(() -> service.find(queueCode, "works").isEmpty());
        assertThat(service.find(queueCode, "fails")).map(MessageSummary::state).contains(MessageSummary.State.RUNNING);

        failingFuture.completeExceptionally(new IOException("late"));
        assertThat(awaitRetryEvent(queueCode).error())
                .isInstanceOf(IOException.class)
                .hasMessage("late");
    }

    @ParameterizedTest
    @ValueSource(strings = {"slow-mono", "slow-suspend"})
    void timeoutCancelsAsyncResult(String queueCode) throws Exception {
        service.schedule(queueCode, ORDER, ZERO);
        CompletableFuture<?> future = (CompletableFuture<?>) awaitRecordedValue();
        assertThat(awaitRetryEvent(queueCode).attempt()).isOne();
        await().atMost(Duration.ofSeconds(60)).until(future::isCancelled);
    }
}
