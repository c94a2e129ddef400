package io.delayqueue.internal.spring.transaction.log;

import static org.awaitility.Awaitility.await;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.QueueCounts;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.spring.ReactiveDelayQueueService;
import io.delayqueue.spring.TestApplications;
import io.delayqueue.spring.transaction.TransactionAutoConfiguration;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.support.GenericApplicationContext;

/** A running application with a transaction log. Applications with the same table name share their queues. */
record LogApplication(ConfigurableApplicationContext context) implements AutoCloseable {

    static final String QUEUE_CODE = "orders";
    static final Duration TIMEOUT = Duration.ofSeconds(40);

    static LogApplication start(String tableName, Object... beans) {
        return new LogApplication(createBuilder(tableName, beans).run());
    }

    static SpringApplicationBuilder createBuilder(String tableName, Object... beans) {
        return TestApplications.createWithSharedRedis(TransactionAutoConfiguration.class)
                .logStartupInfo(false)
                .properties(
                        "delayqueue.key-prefix=log" + tableName.hashCode(),
                        "delayqueue.transactions.in-doubt-after=1s",
                        "delayqueue.transactions.log-table=" + tableName)
                .initializers((GenericApplicationContext context) -> {
                    for (int i = 0; i < beans.length; i++) {
                        registerBean(context, "bean" + i, beans[i].getClass(), beans[i]);
                    }
                });
    }

    private static <T> void registerBean(GenericApplicationContext context, String name, Class<T> type, Object bean) {
        context.registerBean(name, type, () -> type.cast(bean));
    }

    DelayQueueEngine getEngine() {
        return context.getBean(DelayQueueEngine.class);
    }

    DelayQueueService getService() {
        return context.getBean(DelayQueueService.class);
    }

    ReactiveDelayQueueService getReactiveService() {
        return context.getBean(ReactiveDelayQueueService.class);
    }

    void schedule(String payload) {
        getService().schedule(QUEUE_CODE, DelayedMessage.of(payload).id(payload));
    }

    List<String> drainQueue() {
        List<String> payloads = startConsumer();
        awaitEmptyQueue();
        return payloads;
    }

    void awaitEmptyQueue() {
        await().atMost(TIMEOUT).until(() -> getEngine().count(QUEUE_CODE).equals(QueueCounts.EMPTY));
    }

    /** Returns a live list of the delivered payloads, with " in doubt" appended if flagged. */
    List<String> startConsumer() {
        List<String> payloads = new CopyOnWriteArrayList<>();
        getEngine().handler(String.class, new DelayQueueHandler<String>() {
            @Override
            public String queueCode() {
                return QUEUE_CODE;
            }

            @Override
            public void execute(String payload, Delivery delivery) {
                payloads.add(delivery.inDoubt() ? payload + " in doubt" : payload);
            }
        });
        return payloads;
    }

    @Override
    public void close() {
        context.close();
    }
}
