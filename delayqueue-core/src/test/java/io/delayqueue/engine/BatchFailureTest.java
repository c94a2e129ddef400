package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.GiveUpException;
import io.delayqueue.GroupOrder;
import io.delayqueue.PostponeException;
import io.delayqueue.RateLimit;
import io.delayqueue.Repeat;
import io.delayqueue.RetryAfterException;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests what happens to the messages of a batch whose handler throws. */
class BatchFailureTest extends AbstractBatchTest {

    @Test
    void retryAfterAppliesToWholeBatchInOneCall() {
        List<String> ids = scheduleDueMessages(100);

        startConsumer(createSettingsBuilder(), batch -> {
            throw new RetryAfterException(HOUR);
        });

        await().until(() -> events.size() == 100);
        assertThat(events).extracting("attempt", "delay").containsOnly(tuple(1, HOUR));
        assertThat(batches).containsExactly(ids);
    }

    @Test
    void allWorkersShareMessagesOfFailedBatchAndCancelledOneDoesNotRun() {
        List<String> ids = scheduleDueMessages(100);
        DelayQueueService service = startProducer();
        CountDownLatch busyWorkers = new CountDownLatch(16);

        startConsumer(createSettingsBuilder().concurrency(16).retryDelays(List.of()), batch -> {
            if (batch.payloads().size() > 1) {
                service.cancel(QUEUE_CODE, ids.get(50));
                throw new IOException("bad row");
            }
            busyWorkers.countDown();
            handlerLatch.await();
        });

        await().until(() -> busyWorkers.getCount() == 0);
        assertThat(getQueueCounts().running()).isEqualTo(16);
        handlerLatch.countDown();
        awaitNoMessageKeys();
        assertThat(batches).hasSize(100);
        assertThat(attemptsById.remove(ids.get(50))).containsExactly(1);
        assertThat(attemptsById.values()).containsOnly(List.of(1, 1));
        assertThat(events).isEmpty();
    }

    @Test
    void occurrenceOfFailedBatchRunsAgainAfterNextFireTime() {
        Duration interval = Duration.ofSeconds(1);
        List<Instant> fireTimes = new CopyOnWriteArrayList<>();
        DelayQueueService service = startProducer();
        service.schedule(QUEUE_CODE, DelayedMessage.of("other"));
        service.schedule(
                QUEUE_CODE,
                DelayedMessage.of("series")
                        .id("series")
                        .repeat(Repeat.every(interval).times(1)));

        startConsumer(createSettingsBuilder(), batch -> {
            int index = batch.payloads().indexOf("series");
            if (index >= 0) {
                fireTimes.add(batch.delivery(index).scheduledFor());
            }
            if (batch.payloads().size() > 1) {
                awaitRedisTimeElapsed(interval);
                throw new IOException("bad row");
            }
        });

        await().until(() -> service.find(QUEUE_CODE, "series").isEmpty());
        // A finished series is remembered until a cancel.
        service.cancel(QUEUE_CODE, "series");
        awaitNoMessageKeys();
        assertThat(fireTimes).hasSize(2).containsOnly(fireTimes.get(0));
    }

    @Test
    void messagesOfFailedBatchNeedNewPermits() {
        List<String> ids = scheduleDueMessages(5);

        startConsumer(createSettingsBuilder().batchWait(HOUR).rateLimit(new RateLimit(5, HOUR)), batch -> {
            throw new IOException("bad row");
        });

        await().until(() -> !batches.isEmpty() && getQueueCounts().waiting() == 5);
        awaitRedisTimeElapsed(ofMillis(200));
        assertThat(batches).containsExactly(ids);
    }

    @Test
    void batchesOfOneDoNotWait() {
        scheduleDueMessages(3);

        startConsumer(createSettingsBuilder().batchSize(3).batchWait(HOUR), batch -> {
            if (batch.payloads().size() > 1) {
                throw new IOException("bad row");
            }
        });

        awaitNoMessageKeys();
        assertThat(batches).extracting(List::size).containsExactly(3, 1, 1, 1);
    }

    @ParameterizedTest
    @EnumSource
    void messagesOfFailedBatchKeepOrderInTheirGroups(GroupOrder groupOrder) {
        startProducer()
                .scheduleAll(
                        QUEUE_CODE,
                        List.of("a1", "b1", "a2", "b2").stream()
                                .map(id -> DelayedMessage.of(id).group(id.substring(0, 1)))
                                .toList());

        startConsumer(createSettingsBuilder().concurrency(1).groupOrder(groupOrder), batch -> {
            if (batches.size() == 1) {
                throw new IOException("bad row");
            }
        });

        awaitNoMessageKeys();
        List<String> payloads = batches.stream().flatMap(List::stream).toList();
        assertThat(payloads).filteredOn(id -> id.startsWith("a")).containsExactly("a1", "a1", "a2");
        assertThat(payloads).filteredOn(id -> id.startsWith("b")).containsExactly("b1", "b1", "b2");
    }

    @ParameterizedTest
    @ValueSource(strings = {"exception", "postponement", "timeout", "shutdown"})
    void errorPassedToFailStands(String batchResult) {
        List<String> ids = scheduleDueMessages(3);
        GiveUpException rowError = new GiveUpException("bad row");
        CountDownLatch rowFailed = new CountDownLatch(1);

        DelayQueueEngine engine = startConsumer(
                createSettingsBuilder().timeout(batchResult.equals("timeout") ? ofMillis(500) : HOUR), batch -> {
                    if (batches.size() == 1) {
                        batch.fail(0, rowError);
                        rowFailed.countDown();
                        switch (batchResult) {
                            case "exception" -> throw new IOException("rolled back");
                            case "postponement" -> throw new PostponeException(ofMillis(1));
                            default -> handlerLatch.await();
                        }
                    }
                });
        await().until(() -> rowFailed.getCount() == 0);
        if (batchResult.equals("shutdown")) {
            engine.stop(ofMillis(2200)).join();
            startConsumer(createSettingsBuilder(), batch -> {});
        }

        awaitSettled(1);
        await().untilAsserted(() ->
                assertThat(events).contains(new DelayQueueEvent.Dead(QUEUE_CODE, ids.get(0), 1, rowError)));
        assertThat(attemptsById.get(ids.get(0))).containsExactly(1);
        assertThat(attemptsById.get(ids.get(1))).containsExactly(1, batchResult.equals("shutdown") ? 2 : 1);
    }
}
