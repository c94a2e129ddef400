package io.delayqueue.test;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.Batch;
import io.delayqueue.DelayQueueInterceptor;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.spring.DelayQueueListener;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.slf4j.MDC;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.context.annotation.Configuration;

/** Tests that the kit forms batches as production does. */
@SpringBootTest(
        properties = {
            "delayqueue.defaults.batch-size=4",
            "delayqueue.defaults.batch-wait=1m",
            "delayqueue.queues.sharded.partitions=4"
        })
@AutoConfigureDelayQueueTester
class BatchesTest {

    @Autowired
    DelayQueueTester tester;

    @Autowired
    DelayQueueService service;

    @Autowired
    Application application;

    @Configuration(proxyBeanMethods = false)
    @EnableAutoConfiguration
    static class Application implements DelayQueueInterceptor {
        /** Each batch, as its tenant followed by its payloads. */
        final List<String> batches = new CopyOnWriteArrayList<>();

        @Override
        public void aroundHandler(String queueCode, Delivery delivery, Invocation handler) throws Exception {
            MDC.put("tenant", delivery.headers().get("tenant"));
            handler.proceed();
        }

        @DelayQueueListener("sharded")
        void updateShardedRows(Batch<String> batch) {
            updateRows(batch);
        }

        @DelayQueueListener("rows")
        void updateRows(Batch<String> batch) {
            batches.add(MDC.get("tenant") + batch.payloads());
            if (batch.payloads().contains("bad")) {
                throw new IllegalStateException("bad row");
            }
        }
    }

    @BeforeEach
    void clearBatches() {
        application.batches.clear();
    }

    private void schedule(String tenant, String payload) {
        service.schedule("rows", DelayedMessage.of(payload).header("tenant", tenant));
    }

    @Test
    void incompleteBatchWaitsOnVirtualTime() {
        schedule("A", "1");
        assertThat(tester.advance(Duration.ofSeconds(59))).isZero();
        schedule("A", "2");

        assertThat(tester.advance(Duration.ofSeconds(1))).isEqualTo(2);
        assertThat(application.batches).containsExactly("A[1, 2]");
    }

    @Test
    void messagesOfSeveralPartitionsFillOneBatch() {
        List.of("1", "2", "3", "4")
                .forEach(id -> service.schedule(
                        "sharded", DelayedMessage.of("x").id(id).header("tenant", "A")));

        tester.runDue();

        assertThat(application.batches).containsExactly("A[x, x, x, x]");
    }

    @Test
    void eachTenantHasOwnBatch() {
        schedule("A", "1");
        schedule("B", "2");
        schedule("A", "3");
        schedule("C", "4");

        tester.advance(Duration.ofMinutes(1));

        assertThat(application.batches).containsExactly("A[1, 3]", "B[2]", "C[4]");
    }

    @Test
    void messagesOfFailedBatchRunAsBatchesOfOne() {
        List.of("1", "bad", "3", "4").forEach(payload -> schedule("A", payload));

        assertThat(tester.runDue()).isEqualTo(4);

        assertThat(application.batches).containsExactly("A[1, bad, 3, 4]", "A[1]", "A[bad]", "A[3]", "A[4]");
        assertThat(tester.waiting("rows")).hasSize(1);
    }
}
