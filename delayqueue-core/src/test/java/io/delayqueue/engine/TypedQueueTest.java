package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.fasterxml.jackson.core.type.TypeReference;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.DelayedMessage;
import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.TypedQueue;
import java.lang.reflect.Type;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Tests {@link TypedQueue}, {@code find}, and the asynchronous cancel and reschedule methods. */
class TypedQueueTest extends AbstractRedisTest {

    @Test
    void asyncWritesForSameIdPreserveOrder() {
        TypedQueue<String> queue = startProducer().queue(QUEUE_CODE, String.class);
        Instant newDueTime = Instant.now().plus(2, ChronoUnit.DAYS).truncatedTo(ChronoUnit.SECONDS);
        queue.scheduleAsync("x", message -> message.id("a").after(HOUR));
        queue.scheduleAsync("x", message -> message.id("b").after(HOUR));
        List<CompletableFuture<Outcome>> futures = List.of(
                queue.rescheduleAsync("a", newDueTime), queue.cancelAsync("b"), queue.rescheduleAsync("b", HOUR));

        assertThat(futures)
                .map(CompletableFuture::join)
                .containsExactly(Outcome.RESCHEDULED, Outcome.CANCELLED, Outcome.NOT_FOUND);
        assertThat(queue.find("a")).map(MessageSummary::dueAt).contains(newDueTime);
        assertThat(queue.find("b")).isEmpty();
        assertThatIllegalArgumentException().isThrownBy(() -> queue.cancelAsync(""));
        assertThatIllegalArgumentException().isThrownBy(() -> queue.find(null));
    }

    @Test
    void findReturnsWaitingAndRunningButNotCompletedMessages() {
        DelayQueueService service = startConsumer(
                        createSettingsBuilder(),
                        new RecordingHandler(QUEUE_CODE, (payload, delivery) -> handlerLatch.await()))
                .service();
        service.schedule(QUEUE_CODE, DelayedMessage.of("x").id("a").after(HOUR));
        assertThat(service.find(QUEUE_CODE, "a")).map(MessageSummary::state).contains(MessageSummary.State.WAITING);
        service.reschedule(QUEUE_CODE, "a", Duration.ZERO);
        await().until(() -> service.find(QUEUE_CODE, "a").orElseThrow().state() == MessageSummary.State.RUNNING);
        handlerLatch.countDown();
        await().until(() -> service.find(QUEUE_CODE, "a").isEmpty());
    }

    @Test
    void findDetectsPartitionCountChange() {
        DelayQueueService reader = startProducer();
        assertThat(reader.find(QUEUE_CODE, "a")).isEmpty();
        TypedQueue<Integer> writer = startEngine(createEngineBuilder(redis.getClient())
                        .defaults(createSettingsBuilder().partitions(4).build()))
                .service()
                .queue(QUEUE_CODE, Integer.class);
        List<Integer> numbers = IntStream.range(0, 20).boxed().toList();
        writer.scheduleAll(
                numbers, (number, message) -> message.id("id" + number).after(HOUR));
        assertThat(numbers)
                .allSatisfy(number ->
                        assertThat(reader.find(QUEUE_CODE, "id" + number)).isPresent());
    }

    @Test
    void queueTypeMustMatchHandlerTypeInEitherRegistrationOrder() {
        DelayQueueEngine engine = startEngine(createEngineBuilder(redis.getClient()));
        DelayQueueService service = engine.service();
        service.queue("first", Long.class);
        assertThatExceptionOfType(DelayQueueSetupException.class)
                .isThrownBy(() -> engine.handler(String.class, new RecordingHandler("first")))
                .withMessageContainingAll("TypedQueue<java.lang.Long>", "takes java.lang.String");

        Type numberListType = new TypeReference<List<Number>>() {}.getType();
        engine.handler(numberListType, new RecordingHandler(QUEUE_CODE));
        TypedQueue<List<Long>> longListQueue = service.queue(QUEUE_CODE, new TypeReference<List<Long>>() {}.getType());
        assertThat(longListQueue.schedule(List.of(1L), HOUR).outcome()).isEqualTo(Outcome.CREATED);
        for (Type incompatibleType :
                List.of(new TypeReference<List<String>>() {}.getType(), Object.class, Long.class)) {
            assertThatExceptionOfType(DelayQueueSetupException.class)
                    .isThrownBy(() -> service.queue(QUEUE_CODE, incompatibleType));
        }

        assertThatIllegalArgumentException().isThrownBy(() -> service.schedule(QUEUE_CODE, Map.of(), HOUR));
        engine.removeHandler(QUEUE_CODE).join();
        assertThat(service.schedule(QUEUE_CODE, Map.of(), HOUR).outcome()).isEqualTo(Outcome.CREATED);
    }
}
