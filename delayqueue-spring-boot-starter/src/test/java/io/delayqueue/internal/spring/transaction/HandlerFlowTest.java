package io.delayqueue.internal.spring.transaction;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueInterceptor;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueStore;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.GiveUpException;
import io.delayqueue.PostponeException;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.Store;
import io.delayqueue.testbed.SharedRedis;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.slf4j.MDC;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.event.EventListener;
import org.springframework.core.annotation.Order;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

/** Tests retries, postponement, events and interceptors in a Spring application with running consumers. */
class HandlerFlowTest {

    private final InvocationLog invocationLog = new InvocationLog();

    @AutoClose
    private final ConfigurableApplicationContext context = ShopApplication.createBuilder(
                    SharedRedis.getInstance().getAddress())
            .sources(HandlerConfiguration.class)
            .initializers(applicationContext ->
                    applicationContext.getBeanFactory().registerSingleton("invocationLog", invocationLog))
            .properties("delayqueue.defaults.retry-delays=10ms", "delayqueue.defaults.retry-jitter=0%")
            .run();

    private final DelayQueueService service = context.getBean(DelayQueueService.class);
    private final DelayQueueEngine engine = context.getBean(DelayQueueEngine.class);
    private final ShopApplication.OrderRepository orderRepository =
            context.getBean(ShopApplication.OrderRepository.class);
    private final TransactionTemplate transactionTemplate =
            new TransactionTemplate(context.getBean(CommitHookTransactionManager.class));

    static final class InvocationLog {
        final List<String> attempts = new CopyOnWriteArrayList<>();
        final List<String> interceptorCalls = new CopyOnWriteArrayList<>();
        final BlockingQueue<DelayQueueEvent> events = new LinkedBlockingQueue<>();
        volatile BiConsumer<String, Delivery> handlerAction = (payload, delivery) -> {};
    }

    static class NonTransactionalHandler implements DelayQueueHandler<String> {
        private final InvocationLog invocationLog;

        NonTransactionalHandler(InvocationLog invocationLog) {
            this.invocationLog = invocationLog;
        }

        @Override
        public String queueCode() {
            return "non-transactional";
        }

        @Override
        public void execute(String payload, Delivery delivery) {
            invocationLog.attempts.add(payload + " " + delivery.attempt());
            invocationLog.handlerAction.accept(payload, delivery);
        }
    }

    static class TransactionalHandler extends NonTransactionalHandler {
        TransactionalHandler(InvocationLog invocationLog) {
            super(invocationLog);
        }

        @Override
        public String queueCode() {
            return "transactional";
        }

        @Override
        @Transactional
        public void execute(String payload, Delivery delivery) {
            super.execute(payload, delivery);
        }
    }

    record TenantInterceptor(String name, InvocationLog invocationLog) implements DelayQueueInterceptor {
        @Override
        public DelayedMessage beforeSchedule(String queueCode, DelayedMessage message) {
            return message.header(name, String.valueOf(MDC.get("tenant")));
        }

        @Override
        public void aroundHandler(String queueCode, Delivery delivery, Invocation handler) throws Exception {
            invocationLog.interceptorCalls.add(
                    name + " " + TransactionSynchronizationManager.isActualTransactionActive());
            try (MDC.MDCCloseable mdcScope =
                    MDC.putCloseable(name, delivery.headers().get(name))) {
                handler.proceed();
            }
        }
    }

    static class HandlerConfiguration {
        private final InvocationLog invocationLog;

        HandlerConfiguration(InvocationLog invocationLog) {
            this.invocationLog = invocationLog;
        }

        @Bean
        DelayQueueHandler<String> nonTransactionalHandler() {
            return new NonTransactionalHandler(invocationLog);
        }

        @Bean
        DelayQueueHandler<String> transactionalHandler() {
            return new TransactionalHandler(invocationLog);
        }

        @Bean
        @Order(2)
        DelayQueueInterceptor innerInterceptor() {
            return new TenantInterceptor("inner", invocationLog);
        }

        @Bean
        @Order(1)
        DelayQueueInterceptor outerInterceptor() {
            return new TenantInterceptor("outer", invocationLog);
        }

        @EventListener
        void onEvent(DelayQueueEvent event) {
            invocationLog.events.add(event);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"non-transactional", "transactional"})
    void publishesRetryEventThenDeadEvent(String queueCode) throws InterruptedException {
        RuntimeException error = new IllegalStateException("The partner is down");
        invocationLog.handlerAction = (payload, delivery) -> {
            throw error;
        };

        service.schedule(queueCode, DelayedMessage.of("a").id("id"));

        assertThat(awaitNextEvent())
                .isEqualTo(new DelayQueueEvent.Retry(queueCode, "id", 1, Duration.ofMillis(10), error));
        assertThat(awaitNextEvent()).isEqualTo(new DelayQueueEvent.Dead(queueCode, "id", 2, error));
    }

    @ParameterizedTest
    @ValueSource(strings = {"non-transactional", "transactional"})
    void postponeKeepsAttemptCountAndGiveUpSkipsRetries(String queueCode) throws InterruptedException {
        GiveUpException giveUpException = new GiveUpException("The address does not exist");
        invocationLog.handlerAction = (payload, delivery) -> {
            throw invocationLog.attempts.size() <= 3 ? new PostponeException(Duration.ofMillis(10)) : giveUpException;
        };

        service.schedule(queueCode, DelayedMessage.of("a").id("id"));

        assertThat(awaitNextEvent()).isEqualTo(new DelayQueueEvent.Dead(queueCode, "id", 1, giveUpException));
        assertThat(invocationLog.attempts).containsExactly("a 1", "a 1", "a 1", "a 1");
        assertThat(engine.count(queueCode).dead()).isOne();
    }

    @Test
    void publishesLeaseLostEvent() throws InterruptedException {
        engine.stop(RecordingHandler.TIMEOUT).join();
        service.schedule("non-transactional", DelayedMessage.of("a").id("id"));
        await().atMost(RecordingHandler.TIMEOUT)
                .until(() -> engine.count("non-transactional").overdue() == 1);
        // Simulates a crashed instance: the claim is neither renewed nor settled.
        Partition partition = Store.unwrap(context.getBean(DelayQueueStore.class))
                .openQueue("non-transactional", 1)
                .join()
                .get(0);
        partition
                .settleAndClaim(IdempotencyToken.forNewClient(), List.of(), ClaimRequest.of(1, Duration.ofMillis(1)))
                .join();

        engine.start();

        assertThat(awaitNextEvent()).isEqualTo(new DelayQueueEvent.LeaseLost("non-transactional", "id", 1, false));
        awaitAttempts("a 2");
    }

    @Test
    void handlerRowsAndWritesApplyOnlyInCommittedAttempt() {
        invocationLog.handlerAction = (payload, delivery) -> {
            if (payload.equals("first")) {
                int invocationCount = invocationLog.attempts.size();
                orderRepository.insert("invocation " + invocationCount);
                service.schedule("non-transactional", "from invocation " + invocationCount, Duration.ZERO);
                if (invocationCount < 3) {
                    throw invocationCount == 1 ? new PostponeException(Duration.ZERO) : new IllegalStateException();
                }
            }
        };

        service.schedule("transactional", "first", Duration.ZERO);

        awaitAttempts("first 1", "first 1", "first 2", "from invocation 3 1");
        assertThat(orderRepository.findAllIds()).containsExactly("invocation 3");
    }

    @Test
    void transactionalHandlerSchedulesNextMessageWithSameId() {
        invocationLog.handlerAction = (payload, delivery) -> service.schedule(
                payload.equals("first") ? "transactional" : "unhandled",
                DelayedMessage.of("next").id(delivery.id()).ifAbsent());

        service.schedule("transactional", "first", Duration.ZERO);

        awaitAttempts("first 1", "next 1");
    }

    @Test
    void heldDueMessageWaitsForCommitWithoutBlockingOtherMessages() {
        invocationLog.handlerAction =
                (payload, delivery) -> invocationLog.attempts.add("visible orders " + orderRepository.findAllIds());
        context.getBean(CommitHookTransactionManager.class).interceptNextCommit(commit -> {
            engine.service().schedule("non-transactional", "later", Duration.ofMillis(200));
            awaitAttempts("later 1", "visible orders []");
            commit.run();
        });

        transactionTemplate.executeWithoutResult(status -> {
            orderRepository.insert("order");
            service.schedule("non-transactional", "order", Duration.ZERO);
        });

        awaitAttempts("later 1", "visible orders []", "order 1", "visible orders [order]");
    }

    @Test
    void interceptorsPropagateContextInOrderOutsideHandlerTransaction() {
        invocationLog.handlerAction =
                (payload, delivery) -> invocationLog.attempts.add(MDC.get("outer") + " " + MDC.get("inner"));

        transactionTemplate.executeWithoutResult(status -> {
            try (MDC.MDCCloseable mdcScope = MDC.putCloseable("tenant", "acme")) {
                service.schedule("transactional", "a", Duration.ZERO);
            }
        });

        awaitAttempts("a 1", "acme acme");
        assertThat(invocationLog.interceptorCalls).containsExactly("outer false", "inner false");
    }

    private DelayQueueEvent awaitNextEvent() throws InterruptedException {
        return invocationLog.events.poll(RecordingHandler.TIMEOUT.toSeconds(), SECONDS);
    }

    private void awaitAttempts(String... expectedAttempts) {
        await().atMost(RecordingHandler.TIMEOUT)
                .untilAsserted(() -> assertThat(invocationLog.attempts).containsExactly(expectedAttempts));
    }
}
