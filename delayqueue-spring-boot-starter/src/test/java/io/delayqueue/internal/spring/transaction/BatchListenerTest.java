package io.delayqueue.internal.spring.transaction;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.delayqueue.Batch;
import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueInterceptor;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.GiveUpException;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.spring.DelayQueueListener;
import io.delayqueue.testbed.SharedRedis;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.event.EventListener;
import org.springframework.transaction.annotation.Transactional;

/** Tests a transactional batch listener, with a real transaction manager and proxied interceptors. */
class BatchListenerTest {

    @AutoClose
    private final ConfigurableApplicationContext context = ShopApplication.createBuilder(
                    SharedRedis.getInstance().getAddress())
            .sources(RowListener.class, RowService.class, InterceptorConfiguration.class)
            .properties("delayqueue.defaults.batch-size=3", "delayqueue.defaults.batch-wait=1h")
            .run();

    static class RowService {
        @Transactional
        public void updateRow(String row) {
            if (row.equals("bad")) {
                throw new IllegalArgumentException("There is no such row");
            }
        }
    }

    static class RowListener {
        private final List<List<String>> batches = new CopyOnWriteArrayList<>();
        private final List<DelayQueueEvent> events = new CopyOnWriteArrayList<>();
        private final RowService rowService;

        RowListener(RowService rowService) {
            this.rowService = rowService;
        }

        /** The failed inner call marks the transaction rollback-only, so its commit throws. */
        @DelayQueueListener("rows")
        @Transactional
        public void updateRows(Batch<String> batch) {
            batches.add(batch.payloads());
            for (int i = 0; i < batch.payloads().size(); i++) {
                try {
                    rowService.updateRow(batch.payloads().get(i));
                } catch (IllegalArgumentException e) {
                    batch.fail(i, new GiveUpException(e.getMessage()));
                }
            }
        }

        @EventListener
        public void onEvent(DelayQueueEvent event) {
            events.add(event);
        }

        public List<List<String>> getBatches() {
            return batches;
        }

        public List<DelayQueueEvent> getEvents() {
            return events;
        }
    }

    public static class BatchInterceptor implements DelayQueueInterceptor {
        @Override
        public void aroundBatch(String queueCode, List<Delivery> deliveries, Invocation handler) throws Exception {
            handler.proceed();
        }
    }

    static class InterceptorConfiguration {
        @Bean
        DelayQueueInterceptor jdkProxyInterceptor() {
            return (DelayQueueInterceptor) new ProxyFactory(new BatchInterceptor()).getProxy();
        }

        @Bean
        DelayQueueInterceptor subclassProxyInterceptor() {
            ProxyFactory proxyFactory = new ProxyFactory(new BatchInterceptor());
            proxyFactory.setProxyTargetClass(true);
            return (DelayQueueInterceptor) proxyFactory.getProxy();
        }
    }

    @Test
    void errorPassedToFailStandsWhenCommitThrowsAndHeadersDoNotSplitBatch() {
        RowListener listener = context.getBean(RowListener.class);

        context.getBean(DelayQueueService.class)
                .scheduleAll(
                        "rows",
                        Stream.of("a", "bad", "c")
                                .map(row -> DelayedMessage.of(row).id(row).header("tenant", row))
                                .toList());

        await().until(() ->
                listener.getBatches().size() == 3 && !listener.getEvents().isEmpty());
        assertThat(listener.getBatches())
                .containsExactlyInAnyOrder(List.of("a", "bad", "c"), List.of("a"), List.of("c"));
        assertThat(listener.getEvents())
                .singleElement()
                .isInstanceOfSatisfying(DelayQueueEvent.Dead.class, deadEvent -> {
                    assertThat(deadEvent.attempt()).isOne();
                    assertThat(deadEvent.error()).hasMessage("There is no such row");
                });
        assertThat(context.getBean(DelayQueueEngine.class).count("rows").dead()).isOne();
    }
}
