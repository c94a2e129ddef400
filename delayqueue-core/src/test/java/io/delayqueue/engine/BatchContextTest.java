package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueInterceptor;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests that a batch runs only under the context of its own messages. Each payload is its message's tenant. */
class BatchContextTest extends AbstractBatchTest {

    private static final ThreadLocal<String> CURRENT_TENANT = new ThreadLocal<>();

    private final List<String> mismatches = new CopyOnWriteArrayList<>();

    private static class TenantInterceptor implements DelayQueueInterceptor {
        @Override
        public void aroundHandler(String queueCode, Delivery delivery, Invocation handler) throws Exception {
            CURRENT_TENANT.set(delivery.headers().get("tenant"));
            handler.proceed();
        }
    }

    private interface LambdaInterceptor extends DelayQueueInterceptor {
        @Override
        void aroundHandler(String queueCode, Delivery delivery, Invocation handler) throws Exception;
    }

    private static class BatchInterceptor implements DelayQueueInterceptor {
        @Override
        public void aroundBatch(String queueCode, List<Delivery> deliveries, Invocation handler) throws Exception {
            handler.proceed();
        }
    }

    @BeforeEach
    void clearMismatches() {
        mismatches.clear();
    }

    private static DelayQueueInterceptor createInterceptor(String kind) {
        DelayQueueInterceptor target = new TenantInterceptor();
        return switch (kind) {
            case "lambda" -> (LambdaInterceptor) target::aroundHandler;
            case "proxy" ->
                (DelayQueueInterceptor) Proxy.newProxyInstance(
                        BatchContextTest.class.getClassLoader(),
                        new Class<?>[] {DelayQueueInterceptor.class},
                        (proxy, method, args) -> method.invoke(target, args));
            default -> target;
        };
    }

    private static DelayedMessage createMessage(int index, String tenant) {
        DelayedMessage message = DelayedMessage.of(tenant).id("m%04d".formatted(index));
        // Neither the order of headers nor a trace header may split a batch.
        return index % 2 == 0
                ? message.header("tenant", tenant).header("region", "eu").header("traceparent", "t" + index)
                : message.header("X-B3-TraceId", "t" + index)
                        .header("region", "eu")
                        .header("tenant", tenant);
    }

    private void scheduleMessages(int messageCount, IntFunction<DelayedMessage> messageFactory) {
        startProducer()
                .scheduleAll(
                        QUEUE_CODE,
                        IntStream.range(0, messageCount)
                                .mapToObj(messageFactory)
                                .toList());
    }

    private void startConsumer(BatchAction action, DelayQueueInterceptor... interceptors) {
        EngineBuilder builder = createEngineBuilder(redis.getClient())
                .defaults(createSettingsBuilder().concurrency(1).build())
                .handler(String.class, createBatchHandler(batch -> {
                    batch.payloads().stream()
                            .filter(tenant -> !tenant.equals(CURRENT_TENANT.get()))
                            .forEach(mismatches::add);
                    action.run(batch);
                }));
        List.of(interceptors).forEach(builder::interceptor);
        startEngine(builder);
    }

    @ParameterizedTest
    @ValueSource(strings = {"class", "lambda", "proxy"})
    void interleavedTenantsFormOneBatchEach(String interceptorKind) {
        scheduleMessages(150, index -> createMessage(index, "tenant-" + index % 3));

        startConsumer(batch -> {}, new BatchInterceptor(), createInterceptor(interceptorKind));

        awaitNoMessageKeys();
        assertThat(mismatches).isEmpty();
        assertThat(batches).extracting(List::size).containsExactly(50, 50, 50);
    }

    @Test
    void groupedMessagesRunUnderOwnTenant() {
        scheduleMessages(
                60, index -> createMessage(index, "tenant-" + index % 3).group("group-" + index % 10));

        startConsumer(batch -> {}, new TenantInterceptor());

        awaitNoMessageKeys();
        assertThat(mismatches).isEmpty();
        assertThat(countDeliveries()).isEqualTo(60);
    }

    @Test
    void tenantsShareBatchIfEveryInterceptorOverridesAroundBatch() {
        scheduleMessages(9, index -> createMessage(index, "tenant-" + index));

        startConsumer(batch -> {}, new BatchInterceptor() {});

        awaitNoMessageKeys();
        assertThat(batches).hasSize(1);
    }

    @Test
    void onlyOneTenantIsClaimedForOneWorker() {
        scheduleMessages(200, index -> createMessage(index, "tenant-" + index));
        CompletableFuture<Long> runningCount = new CompletableFuture<>();

        startConsumer(batch -> runningCount.complete(getQueueCounts().running()), new TenantInterceptor());

        await().until(runningCount::isDone);
        assertThat(runningCount).isCompletedWithValue(1L);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void batchesOfOneMessageNeedNoRoundTripEach(boolean grouped) {
        scheduleMessages(
                2000,
                index -> grouped ? createMessage(index, "a").group("g") : createMessage(index, "tenant-" + index));
        AtomicLong maxRunningCount = new AtomicLong();

        // One sample in 50 keeps the mean handler duration low, which prefetch requires.
        startConsumer(
                batch -> maxRunningCount.accumulateAndGet(
                        batches.size() % 50 == 0 ? getQueueCounts().running() : 0, Math::max),
                new TenantInterceptor());

        awaitNoMessageKeys();
        assertThat(mismatches).isEmpty();
        assertThat(batches).hasSize(2000);
        // Full batches of 100 allow a prefetch of at most 5 invocations.
        assertThat(maxRunningCount).hasValueGreaterThan(12);
    }
}
