package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.delayqueue.ConsumerStatus;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.DelayedMessage;
import io.delayqueue.GiveUpException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class RuntimeHandlerRegistrationTest extends AbstractRedisTest {

    private static List<Thread> findThreadsByPrefix(String prefix) {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().startsWith(prefix))
                .toList();
    }

    @Test
    void addingAndRemovingHandlerDoesNotAffectOtherQueues() {
        RecordingHandler blockingHandler =
                new RecordingHandler(QUEUE_CODE, (payload, delivery) -> handlerLatch.await());
        DelayQueueEngine engine = startConsumer(createSettingsBuilder(), blockingHandler);
        engine.service().schedule(QUEUE_CODE, "x", Duration.ZERO);
        engine.service().schedule("tenant", "early", Duration.ZERO);
        blockingHandler.awaitMessages(1);

        RecordingHandler addedHandler = new RecordingHandler("tenant");
        engine.handler(String.class, addedHandler);
        addedHandler.awaitMessages(1);
        assertThat(engine.status()).extracting(ConsumerStatus::queueCode).containsExactly(QUEUE_CODE, "tenant");

        engine.removeHandler("tenant").join();
        engine.service().schedule("tenant", "late", Duration.ZERO);
        await().until(() -> findThreadsByPrefix("delayqueue-tenant").isEmpty());
        assertThat(engine.status()).extracting(ConsumerStatus::queueCode).containsExactly(QUEUE_CODE);
        assertThat(engine.count("tenant").waiting()).isEqualTo(1);

        RecordingHandler replacementHandler = new RecordingHandler("tenant");
        engine.handler(String.class, replacementHandler);
        assertThat(replacementHandler.awaitMessages(1))
                .extracting(RecordingHandler.ReceivedMessage::payload)
                .containsExactly("late");
        handlerLatch.countDown();
        awaitNoMessageKeys();
        assertThat(blockingHandler.getReceivedMessages()).hasSize(1);
        assertThat(events).isEmpty();
    }

    @Test
    void handlerCanRemoveItselfAndCompletesCurrentAttempt() {
        DelayQueueEngine engine = startEngine(createEngineBuilder(redis.getClient()));
        CompletableFuture<CompletableFuture<Void>> removalFuture = new CompletableFuture<>();
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            removalFuture.complete(engine.removeHandler(QUEUE_CODE));
            handlerLatch.await();
        });
        engine.service().scheduleAll(QUEUE_CODE, Collections.nCopies(3, DelayedMessage.of("x")));
        engine.handler(String.class, handler);
        handler.awaitMessages(1);
        assertThat(removalFuture.join()).isNotDone();

        handlerLatch.countDown();
        removalFuture.join().join();

        assertThat(List.of(getQueueCounts().waiting(), getQueueCounts().running()))
                .containsExactly(2L, 0L);
        assertThat(engine.removeHandler(QUEUE_CODE)).isDone();
    }

    @Test
    void secondHandlerIsRejectedAndFirstKeepsRunning() {
        RecordingHandler firstHandler = new RecordingHandler(QUEUE_CODE);
        DelayQueueEngine engine = startConsumer(createSettingsBuilder(), firstHandler);

        assertThatExceptionOfType(DelayQueueSetupException.class)
                .isThrownBy(() -> engine.handler(String.class, new RecordingHandler(QUEUE_CODE)))
                .withMessageContaining("'orders' has two handlers");

        engine.service().schedule(QUEUE_CODE, "x", Duration.ZERO);
        firstHandler.awaitMessages(1);
    }

    @Test
    void handlerAboveLimitOf5000IsRejectedWithQueueCode() {
        try (DelayQueueEngine engine = createEngineBuilder(redis.getClient()).build()) {
            IntStream.range(0, 5000).forEach(i -> engine.handler(String.class, new RecordingHandler("q" + i)));

            assertThatExceptionOfType(DelayQueueSetupException.class)
                    .isThrownBy(() -> engine.handler(String.class, new RecordingHandler("over-limit")))
                    .withMessageContainingAll("'over-limit'", "5,000");

            engine.removeHandler("q0").join();
            engine.handler(String.class, new RecordingHandler("over-limit"));
            assertThat(engine.status()).hasSize(5000);
        }
    }

    @Test
    @Tag("slow")
    void idleWorkerAndEventThreadsTerminate() {
        EngineBuilder builder = createEngineBuilder(redis.getClient())
                .defaults(createSettingsBuilder().concurrency(4).build());
        CountDownLatch allRunningLatch = new CountDownLatch(200);
        for (int i = 0; i < 50; i++) {
            builder.handler(String.class, new RecordingHandler("idle" + i, (payload, delivery) -> {
                allRunningLatch.countDown();
                allRunningLatch.await();
                throw new GiveUpException("non-retryable");
            }));
        }
        DelayQueueService service = startEngine(builder).service();
        IntStream.range(0, 200).forEach(i -> service.schedule("idle" + i / 4, "x", Duration.ZERO));
        await().until(() -> events.size() == 200);

        await().pollInterval(ofMillis(500))
                .until(() -> findThreadsByPrefix("delayqueue-idle").size() == 50);

        service.schedule("idle0", "x", Duration.ZERO);
        await().until(() -> events.size() == 201);
    }
}
