package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.RateLimit;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.redis.RedisStore;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ExpiryAndDebounceTest extends AbstractRedisTest {

    private final DelayQueueAdmin admin = new StoreAdmin(new RedisStore(redis.getClient()).admin());

    @Test
    void expiredMessagesConsumeNoPermitsAndLeaveNoData() {
        DelayQueueService service = startProducer();
        DelayedMessage overdueMessage = DelayedMessage.of("old").at(Instant.EPOCH);
        service.scheduleAll(QUEUE_CODE, Collections.nCopies(500, overdueMessage.expireAfter(HOUR)));
        service.scheduleAll(QUEUE_CODE, Collections.nCopies(500, overdueMessage));
        service.schedule(QUEUE_CODE, DelayedMessage.of("fresh"));
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE);

        startConsumer(createSettingsBuilder().rateLimit(new RateLimit(1, HOUR)).expireAfter(HOUR), handler);

        awaitNoMessageKeys();
        assertThat(handler.getPayloads()).containsExactly("fresh");
        await().untilAsserted(
                        () -> assertThat(events).hasSize(1000).allMatch(DelayQueueEvent.Expired.class::isInstance));
    }

    @Test
    void messageExpiresWhileWaitingForWorker() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> handlerLatch.await());
        DelayQueueService service =
                startConsumer(createSettingsBuilder(), handler).service();
        service.schedule(QUEUE_CODE, DelayedMessage.of("slow"));
        handler.awaitMessages(1);
        service.schedule(QUEUE_CODE, DelayedMessage.of("late").expireAfter(ofMillis(50)));

        awaitRedisTimeElapsed(ofMillis(60));
        handlerLatch.countDown();

        awaitNoMessageKeys();
        assertThat(handler.getPayloads()).containsExactly("slow");
    }

    @Test
    void firstScheduleFromAnyProducerSetsMaxWaitDeadline() {
        DelayedMessage debouncedMessage =
                DelayedMessage.of("edit").id("doc").after(HOUR.multipliedBy(2)).maxWait(HOUR);
        List<DelayQueueService> producers = List.of(startProducer(), startProducer(), startProducer());
        producers.get(0).schedule(QUEUE_CODE, debouncedMessage);
        Instant maxWaitDeadline = getDueTime("doc");
        awaitRedisTimeElapsed(ofMillis(5));

        IntStream.range(0, 300)
                .mapToObj(i -> producers.get(i % 3).scheduleAsync(QUEUE_CODE, debouncedMessage))
                .toList()
                .forEach(CompletableFuture::join);
        assertThat(getDueTime("doc"))
                .isEqualTo(maxWaitDeadline)
                .isBefore(Instant.now().plus(HOUR).plus(Duration.ofMinutes(1)));

        producers.get(1).cancel(QUEUE_CODE, "doc");
        producers.get(2).schedule(QUEUE_CODE, debouncedMessage);
        assertThat(getDueTime("doc")).isAfter(maxWaitDeadline);
    }

    @Test
    void payloadReplacedAfterMaxWaitAndExpiryHavePassedIsDelivered() {
        Duration expiry = Duration.ofSeconds(2);
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE);
        DelayQueueService service = startConsumer(createSettingsBuilder().expireAfter(expiry), handler)
                .service();
        service.cancel(QUEUE_CODE, "doc");
        admin.pause(QUEUE_CODE);
        service.schedule(
                QUEUE_CODE, DelayedMessage.of("first").id("doc").after(HOUR).maxWait(ofMillis(1)));
        awaitRedisTimeElapsed(expiry.plusMillis(10));

        service.schedule(
                QUEUE_CODE, DelayedMessage.of("latest").id("doc").after(HOUR).maxWait(ofMillis(1)));
        admin.resume(QUEUE_CODE);

        handler.awaitMessages(1);
        assertThat(handler.getPayloads()).containsExactly("latest");
    }

    private Instant getDueTime(String id) {
        return admin.find(QUEUE_CODE, id).get(0).dueAt();
    }
}
