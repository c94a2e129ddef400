package io.delayqueue.internal.spring.listener;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.verify;
import static org.mockito.Mockito.when;

import io.delayqueue.DelayQueueService;
import io.delayqueue.Outcome;
import io.delayqueue.TypedQueue;
import io.delayqueue.spring.DelayQueueDeadListener;
import io.delayqueue.spring.DelayQueueListener;
import io.delayqueue.spring.QueueCode;
import io.delayqueue.spring.TestApplications;
import io.delayqueue.spring.TestApplications.RecordingHandler;
import io.delayqueue.spring.transaction.TransactionAutoConfiguration;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.aot.generate.GenerationContext;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.predicate.RuntimeHintsPredicates;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.transaction.support.TransactionTemplate;

class TypedQueueFactoryBeanTest {

    private static final Duration ONE_HOUR = Duration.ofHours(1);

    record Order(String id) {}

    sealed interface Event {}

    record Paid(Reason reason) implements Event {}

    sealed interface Reason {}

    record Late() implements Reason {}

    record Report() {}

    /** Injects a queue whose code can be resolved only from this same handler bean. */
    static class OrderHandler extends RecordingHandler<Order> {
        final TypedQueue<Order> orderQueue;

        OrderHandler(TypedQueue<Order> orderQueue) {
            super("orders");
            this.orderQueue = orderQueue;
        }
    }

    static class ShopService {
        @QueueCode("${reports:reports}")
        final TypedQueue<Report> fieldAnnotatedQueue;

        @Autowired
        TypedQueue<List<Order>> listQueue;

        @Autowired
        @QueueCode("events")
        TypedQueue<Paid> subtypeQueue;

        @Autowired
        ObjectProvider<TypedQueue<Event>> eventQueueProvider;

        @Autowired
        List<Object> allBeans;

        ShopService(TypedQueue<Report> fieldAnnotatedQueue, TypedQueue<Event> eventQueue) {
            this.fieldAnnotatedQueue = fieldAnnotatedQueue;
            eventQueue.schedule(
                    new Paid(new Late()), message -> message.id("early").after(ONE_HOUR));
        }

        @DelayQueueListener("lists")
        void onList(List<Order> orders) {}

        @DelayQueueListener("events")
        void onEvent(Event event) {}

        @DelayQueueDeadListener("events")
        void onDeadEvent(Event event) {}
    }

    @ImportAutoConfiguration(TransactionAutoConfiguration.class)
    static class TransactionConfiguration {}

    @Test
    void queueIsInjectedByTypeOrCodeAndJoinsTransactions() throws Exception {
        try (ConfigurableApplicationContext context = TestApplications.createWithSharedRedis(
                        OrderHandler.class, ShopService.class, TransactionConfiguration.class)
                .run()) {
            ShopService shop = context.getBean(ShopService.class);
            TypedQueue<Order> orderQueue = context.getBean(OrderHandler.class).orderQueue;
            assertThat(Stream.of(
                            orderQueue,
                            shop.fieldAnnotatedQueue,
                            shop.listQueue,
                            shop.subtypeQueue,
                            shop.eventQueueProvider.getObject()))
                    .extracting(TypedQueue::queueCode)
                    .containsExactly("orders", "reports", "lists", "events", "events");
            assertThat(shop.subtypeQueue.find("early")).isPresent();

            TypedQueue<Order> queueFromService =
                    context.getBean(DelayQueueService.class).queue("orders", Order.class);
            orderQueue.schedule(
                    new Order("0"), message -> message.id("existing").after(ONE_HOUR));
            TransactionTemplate transactionTemplate = new TransactionTemplate(
                    new DataSourceTransactionManager(new DriverManagerDataSource("jdbc:h2:mem:")));
            transactionTemplate.executeWithoutResult(status -> {
                orderQueue.schedule(
                        new Order("1"), message -> message.id("rolled-back").after(ONE_HOUR));
                assertThat(queueFromService.cancelAsync("existing")).isCompletedWithValue(Outcome.DEFERRED);
                assertThat(orderQueue.rescheduleAsync("existing", Duration.ZERO))
                        .isCompletedWithValue(Outcome.DEFERRED);
                assertThat(orderQueue.find("existing")).isPresent();
                status.setRollbackOnly();
            });
            assertThat(orderQueue.find("rolled-back")).isEmpty();
            assertThat(orderQueue.find("existing")).isPresent();

            transactionTemplate.executeWithoutResult(
                    status -> queueFromService.schedule(new Order("2"), Duration.ZERO));
            assertThat(context.getBean(OrderHandler.class).awaitNextPayload()).isEqualTo(new Order("2"));

            assertThat(context.getBeanDefinitionNames())
                    .allSatisfy(
                            beanName -> assertThat(context.getBean(beanName)).isNotNull());
            assertThat(shop.allBeans).noneMatch(TypedQueue.class::isInstance);
        }
    }

    static class MockBeansConfiguration {
        @Bean
        DelayQueueService mockService() {
            return mock();
        }

        @Bean
        TypedQueue<Order> mockQueue() {
            return mock();
        }
    }

    record QueueClient(
            TypedQueue<Order> unqualifiedQueue,
            @QueueCode("archive") TypedQueue<Order> qualifiedQueue) {}

    @Test
    void userDefinedServiceAndQueueBeansAreUsed() {
        try (ConfigurableApplicationContext context = TestApplications.createWithSharedRedis(
                        MockBeansConfiguration.class, QueueClient.class)
                .run()) {
            QueueClient client = context.getBean(QueueClient.class);
            assertThat(client.unqualifiedQueue()).isSameAs(context.getBean("mockQueue"));
            client.qualifiedQueue().cancel("7");
            verify(context.getBean(DelayQueueService.class)).cancel("archive", "7");
        }
    }

    @Test
    void aotHintsIncludeListenerMethodsAndPayloadTypes() throws Exception {
        try (ConfigurableApplicationContext context = TestApplications.createWithSharedRedis(
                        OrderHandler.class, ShopService.class)
                .run()) {
            RuntimeHints hints = new RuntimeHints();
            GenerationContext generationContext = mock();
            when(generationContext.getRuntimeHints()).thenReturn(hints);
            new HandlerHintsAotProcessor()
                    .processAheadOfTime(context.getBeanFactory())
                    .applyTo(generationContext, null);

            for (Class<?> type : List.of(Order.class, Report.class, Paid.class, Late.class)) {
                assertThat(RuntimeHintsPredicates.reflection().onType(type))
                        .as(type.getName())
                        .accepts(hints);
            }
            for (String methodName : List.of("onEvent", "onDeadEvent")) {
                assertThat(RuntimeHintsPredicates.reflection().onMethodInvocation(ShopService.class, methodName))
                        .accepts(hints);
            }
        }
    }
}
