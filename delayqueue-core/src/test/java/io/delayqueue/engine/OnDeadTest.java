package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.Batch;
import io.delayqueue.DeadFilter;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueBatchHandler;
import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueInterceptor;
import io.delayqueue.DelayQueueMeter;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.GiveUpException;
import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.QueueCounts;
import io.delayqueue.QueueSettings;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.PoisonCheck;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.ChildJvm;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class OnDeadTest extends AbstractRedisTest {

    private static final Instant SCHEDULED_FOR = Instant.parse("2020-02-29T12:00:00Z");
    private static final DelayedMessage MESSAGE =
            DelayedMessage.of("order 7").id("a").header("tenant", "t").at(SCHEDULED_FOR);

    private final List<DeadLetterCallback> callbacks = new CopyOnWriteArrayList<>();

    private record DeadLetterCallback(String payload, Delivery delivery, String error) {}

    /** Fails every message, and forwards the arguments of {@code onDead} to {@code onDeadAction}. */
    private record FailingHandler(Consumer<DeadLetterCallback> onDeadAction) implements DelayQueueHandler<String> {
        @Override
        public String queueCode() {
            return QUEUE_CODE;
        }

        @Override
        public void execute(String payload, Delivery delivery) throws IOException {
            throw new IOException("request rejected");
        }

        @Override
        public void onDead(String payload, Delivery delivery, String error) {
            onDeadAction.accept(new DeadLetterCallback(payload, delivery, error));
        }
    }

    /**
     * Runs a consumer in a child JVM, which blocks at a crash point until the test kills it.
     *
     * @param args the Redis address, and the crash point relative to {@code onDead}: "before", "inside" or "after"
     */
    public static void main(String[] args) {
        Consumer<String> blockAtCrashPoint = crashPoint -> {
            if (crashPoint.equals(args[1])) {
                System.out.println("reached " + crashPoint);
                new Semaphore(0).acquireUninterruptibly();
            }
        };
        AtomicInteger invocationCount = new AtomicInteger();
        DelayQueueEngine.builder(new RedisStore(ChildJvmClientFactory.createClient(args[0])))
                .defaults(createSettingsBuilder()
                        .lease(ofMillis(1000))
                        .retryDelays(List.of())
                        .build())
                .handler(String.class, new FailingHandler(callback -> blockAtCrashPoint.accept("inside")))
                .interceptor(new DelayQueueInterceptor() {
                    @Override
                    public void aroundHandler(String queueCode, Delivery delivery, Invocation invocation)
                            throws Exception {
                        blockAtCrashPoint.accept(invocationCount.incrementAndGet() == 2 ? "before" : "");
                        invocation.proceed();
                        blockAtCrashPoint.accept("after");
                    }
                })
                .build()
                .start();
    }

    @BeforeEach
    void clearCallbacks() {
        callbacks.clear();
    }

    private DelayQueueEngine startConsumer(
            QueueSettings.QueueSettingsBuilder settings, Consumer<DeadLetterCallback> onDeadAction) {
        return startEngine(createEngineBuilder(redis.getClient())
                .defaults(settings.build())
                .handler(String.class, new FailingHandler(onDeadAction)));
    }

    private void awaitOnlyDeadLetters(int expectedDeadCount) {
        await().until(() ->
                getQueueCounts().equals(new QueueCounts(0, 0, 0, 0, expectedDeadCount, Duration.ZERO, false)));
    }

    private void assertOnDeadCalledOnce(int expectedAttempt, String expectedError) {
        awaitOnlyDeadLetters(1);
        assertThat(callbacks).hasSize(1);
        Delivery delivery = callbacks.get(0).delivery();
        assertThat(List.of(
                        callbacks.get(0).payload(),
                        delivery.id(),
                        delivery.headers(),
                        delivery.scheduledFor(),
                        delivery.attempt()))
                .containsExactly("order 7", "a", Map.of("tenant", "t"), SCHEDULED_FOR, expectedAttempt);
        assertThat(callbacks.get(0).error()).contains(expectedError);
    }

    @Test
    void onDeadIsCalledOnceAfterLastRetry() {
        startConsumer(createSettingsBuilder().retryDelays(List.of(ofMillis(1), ofMillis(1))), callbacks::add)
                .service()
                .schedule(QUEUE_CODE, MESSAGE);

        assertOnDeadCalledOnce(3, "java.io.IOException: request rejected");
    }

    @ParameterizedTest
    @ValueSource(strings = {"before", "inside", "after"})
    void onDeadIsCalledOnOtherInstanceAfterJvmKill(String crashPoint) {
        startProducer().schedule(QUEUE_CODE, MESSAGE);
        try (ChildJvm childJvm = ChildJvm.start(OnDeadTest.class, redis.getAddress(), crashPoint)) {
            childJvm.awaitLine("reached " + crashPoint);
            assertThat(getQueueCounts().dead()).isEqualTo(1);
            childJvm.kill();
        }

        startConsumer(createSettingsBuilder(), callbacks::add);

        assertOnDeadCalledOnce(1, "request rejected");
    }

    @Test
    void onDeadIsCalledForPoisonMessage() {
        startProducer().schedule(QUEUE_CODE, MESSAGE);
        PartitionClient crashingClient = new PartitionClient(Retrier.retryAndWait(
                        () -> Store.unwrap(new RedisStore(redis.getClient())).openQueue(QUEUE_CODE, null))
                .get(0));
        for (int crashNumber = 1; crashNumber <= 5; crashNumber++) {
            ClaimedMessage claim = crashingClient.claim(1, ofMillis(1)).get(0);
            if (crashNumber > 2) {
                PoisonCheck poisonCheck =
                        new PoisonCheck(crashNumber - 3, crashNumber - 3, true, crashingClient.currentTimeMillis(), 0);
                crashingClient.settle(Settlement.of(claim, Disposition.START_POISON_CHECK, DueTime.NOW)
                        .withAttemptHistory(claim.attemptHistory().withPoisonCheck(poisonCheck)));
            }
            await().until(() ->
                    !crashingClient.recoverExpired().recoveredMessages().isEmpty());
        }

        startConsumer(createSettingsBuilder(), callbacks::add);

        assertOnDeadCalledOnce(5, "Poison message: its lease expired in 3 isolated attempts");
    }

    private DelayQueueAdmin createAdmin() {
        return new StoreAdmin(new RedisStore(redis.getClient()).admin());
    }

    /** Makes every entry due until {@code condition} holds. The callback's key is binary, so this needs a script. */
    private void skipRetryDelaysUntil(Callable<Boolean> condition) {
        await().until(() -> {
            redis.executeCommand(
                    "EVAL",
                    "for _, key in ipairs(redis.call('ZRANGE', KEYS[1], 0, -1)) do redis.call('ZADD', KEYS[1], 0, key) end",
                    "1",
                    "delayqueue:{orders}:waiting");
            wakeConsumers();
            return condition.call();
        });
    }

    private void recordAndFail(DeadLetterCallback callback) {
        callbacks.add(callback);
        throw new GiveUpException("the refund failed");
    }

    @Test
    void failingOnDeadIsRetriedOnDefaultDelaysAndDeadLetterShowsFinalError() {
        List<DelayQueueMeter.Finding> findings = new CopyOnWriteArrayList<>();
        DelayQueueAdmin admin = createAdmin();
        int expectedCallCount = 1 + QueueSettings.DEFAULTS.retryDelays().size();
        startEngine(createEngineBuilder(redis.getClient())
                        .defaults(createSettingsBuilder().retryDelays(List.of()).build())
                        .meter(new DelayQueueMeter() {
                            @Override
                            public void found(String queueCode, Finding finding, int count) {
                                findings.add(finding);
                            }
                        })
                        .handler(String.class, new FailingHandler(this::recordAndFail)))
                .service()
                .schedule(QUEUE_CODE, MESSAGE);
        await().until(() -> events.size() >= 2);
        assertThat(admin.dead(QUEUE_CODE, DeadFilter.ALL, null, 1)
                        .messages()
                        .get(0)
                        .onDeadFailure())
                .isNull();

        skipRetryDelaysUntil(() -> events.size() == 1 + expectedCallCount);

        awaitOnlyDeadLetters(1);
        assertThat(callbacks)
                .hasSize(expectedCallCount)
                .allMatch(callback -> callback.error().contains("request rejected"));
        assertThat(callbacks)
                .extracting(callback -> callback.delivery().attempt())
                .containsOnly(1);
        assertThat(events.subList(1, events.size())).allMatch(DelayQueueEvent.Failed.class::isInstance);
        assertThat(findings).containsOnlyOnce(DelayQueueMeter.Finding.ON_DEAD_EXHAUSTED);
        MessageSummary deadLetter =
                admin.dead(QUEUE_CODE, DeadFilter.ALL, null, 1).messages().get(0);
        assertThat(deadLetter.error()).contains("request rejected");
        assertThat(deadLetter.onDeadFailure().error()).contains("the refund failed");
        assertThat(admin.read(QUEUE_CODE, "a", deadLetter.ref())
                        .orElseThrow()
                        .summary()
                        .onDeadFailure())
                .isEqualTo(deadLetter.onDeadFailure());
    }

    @Test
    void unreadablePayloadFailsCallbackWithoutCallingOnDead() {
        startConsumer(createSettingsBuilder().retryDelays(List.of()), callbacks::add);

        startProducer()
                .schedule(
                        QUEUE_CODE, DelayedMessage.of(Map.of("not", "a string")).id("a"));

        skipRetryDelaysUntil(
                () -> events.size() == 2 + QueueSettings.DEFAULTS.retryDelays().size());
        awaitOnlyDeadLetters(1);
        assertThat(callbacks).isEmpty();
        assertThat(createAdmin().find(QUEUE_CODE, "a").get(0).onDeadFailure().error())
                .contains("IllegalArgumentException");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void replayCancelsPendingCallback(boolean callbackRunning) {
        Semaphore resumeSignal = new Semaphore(callbackRunning ? 0 : 1);
        DelayQueueAdmin admin = createAdmin();
        startConsumer(createSettingsBuilder().retryDelays(List.of()), callback -> {
                    callbacks.add(callback);
                    resumeSignal.acquireUninterruptibly();
                    throw new IllegalStateException("transient failure");
                })
                .service()
                .schedule(QUEUE_CODE, MESSAGE);
        await().until(() -> callbackRunning ? callbacks.size() == 1 : events.size() == 2);
        admin.pause(QUEUE_CODE);

        admin.replay(admin.selectDead(QUEUE_CODE, DeadFilter.ALL), Duration.ZERO);
        resumeSignal.release();

        assertThat(admin.cancel(QUEUE_CODE, "a")).isEqualTo(Outcome.CANCELLED);
        awaitNoMessageKeys();
    }

    @Test
    void onDeadIsRetriedAfterCancelAndPurge() {
        Semaphore resumeSignal = new Semaphore(0);
        DelayQueueService service = startConsumer(createSettingsBuilder().retryDelays(List.of()), callback -> {
                    callbacks.add(callback);
                    if (callbacks.size() == 1) {
                        resumeSignal.acquireUninterruptibly();
                        throw new IllegalStateException("transient failure");
                    }
                })
                .service();
        service.schedule(QUEUE_CODE, MESSAGE);
        await().until(() -> callbacks.size() == 1);

        Outcome cancelOutcome = service.cancel(QUEUE_CODE, "a");
        DelayQueueAdmin admin = new StoreAdmin(new RedisStore(redis.getClient()).admin());
        admin.purge(admin.selectDead(QUEUE_CODE, DeadFilter.ALL));
        resumeSignal.release();

        assertThat(cancelOutcome).isEqualTo(Outcome.NOT_FOUND);
        awaitNoMessageKeys();
        assertThat(callbacks).hasSize(2);
    }

    @Test
    void batchHandlerOnDeadIsCalledForEachDeadLetter() {
        List<String> ids = IntStream.range(0, 300).mapToObj(i -> "m" + i).toList();
        startProducer()
                .scheduleAll(QUEUE_CODE, ids.stream().map(DelayedMessage::of).toList());

        startEngine(createEngineBuilder(redis.getClient()).handler(String.class, new DelayQueueBatchHandler<String>() {
            @Override
            public String queueCode() {
                return QUEUE_CODE;
            }

            @Override
            public void execute(Batch<String> batch) {
                for (int i = 0; i < batch.payloads().size(); i++) {
                    batch.fail(
                            i,
                            new GiveUpException("rejected " + batch.payloads().get(i)));
                }
            }

            @Override
            public void onDead(String payload, Delivery delivery, String error) {
                callbacks.add(new DeadLetterCallback(payload, delivery, error));
            }
        }));

        awaitOnlyDeadLetters(300);
        assertThat(callbacks)
                .allMatch(callback -> callback.error().endsWith("rejected " + callback.payload()))
                .extracting(DeadLetterCallback::payload)
                .containsExactlyInAnyOrderElementsOf(ids);
    }
}
