package io.delayqueue.internal.spring.listener;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.delayqueue.ConsumerStatus;
import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueService;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.spring.DelayQueueListener;
import io.delayqueue.spring.TestApplications;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import kotlin.Unit;
import kotlin.coroutines.Continuation;
import kotlinx.coroutines.BuildersKt;
import kotlinx.coroutines.Dispatchers;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.event.EventListener;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

class AsyncListenerTimeoutTest {

    private static final Duration TIMEOUT = Duration.ofSeconds(60);
    private static final List<String> QUEUE_CODES = List.of("stage", "mono", "suspend");

    /** Each listener's work blocks on another thread and ignores interrupts, as a socket read does. */
    @Configuration(proxyBeanMethods = false)
    static class BlockingListeners {
        final CompletableFuture<Unit> workResult = new CompletableFuture<>();
        final List<DelayQueueEvent.Retry> retryEvents = new CopyOnWriteArrayList<>();

        @DelayQueueListener("stage")
        CompletionStage<Unit> handleWithCompletionStage(String payload) {
            return CompletableFuture.supplyAsync(workResult::join, task -> new Thread(task).start());
        }

        @DelayQueueListener("mono")
        Mono<Unit> handleWithMono(String payload) {
            return Mono.delay(Duration.ofMillis(1))
                    .then(Mono.fromCallable(workResult::join).subscribeOn(Schedulers.boundedElastic()));
        }

        /** The compiled form of {@code suspend fun handle(payload: String) = withContext(IO) { workResult.join() }}. */
        @DelayQueueListener("suspend")
        Object handleWithCoroutine(String payload, Continuation<? super Unit> continuation) {
            return BuildersKt.withContext(Dispatchers.getIO(), (scope, ignored) -> workResult.join(), continuation);
        }

        @EventListener
        void recordRetry(DelayQueueEvent.Retry event) {
            retryEvents.add(event);
        }
    }

    @Test
    void attemptFailsOnlyWhenItsAsyncWorkHasEnded() {
        try (ConfigurableApplicationContext context = TestApplications.createWithSharedRedis(BlockingListeners.class)
                .run("--delayqueue.defaults.timeout=2s", "--delayqueue.defaults.retry-delays=1h")) {
            BlockingListeners listeners = context.getBean(BlockingListeners.class);
            DelayQueueEngine engine = context.getBean(DelayQueueEngine.class);
            QUEUE_CODES.forEach(
                    queueCode -> context.getBean(DelayQueueService.class).schedule(queueCode, "x", Duration.ZERO));
            try {
                await().atMost(TIMEOUT)
                        .until(() -> !listeners.retryEvents.isEmpty()
                                || engine.status().stream()
                                                .mapToInt(ConsumerStatus::stuckHandlers)
                                                .sum()
                                        == 3);
                assertThat(listeners.retryEvents).isEmpty();
            } finally {
                listeners.workResult.complete(Unit.INSTANCE);
            }

            await().atMost(TIMEOUT).until(() -> listeners.retryEvents.size() == 3);
            assertThat(listeners.retryEvents).allMatch(event -> event.error() instanceof TimeoutException);
        }
    }

    @Test
    void scheduleHookIsRemovedWithLastSubscription() throws Exception {
        Runnable task = () -> {};
        AtomicReference<Runnable> trackedTask = new AtomicReference<>();

        MonoSubscription.subscribeAndAwait(Mono.fromCallable(() -> {
            assertThat(CompletableFuture.supplyAsync(
                                    () -> Schedulers.onSchedule(task), runnable -> new Thread(runnable).start())
                            .join())
                    .isSameAs(task);
            // A tracked task marks its thread, so an installed hook wraps each task that it schedules.
            trackedTask.set(Schedulers.onSchedule(
                    () -> assertThat(Schedulers.onSchedule(task)).isSameAs(task)));
            return Unit.INSTANCE;
        }));

        trackedTask.get().run();
    }
}
