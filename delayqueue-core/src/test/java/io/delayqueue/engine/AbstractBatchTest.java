package io.delayqueue.engine;

import io.delayqueue.Batch;
import io.delayqueue.DelayQueueBatchHandler;
import io.delayqueue.DelayedMessage;
import io.delayqueue.QueueSettings;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;

/** Base class whose batch handler records each batch, and the attempt numbers of each message. */
abstract class AbstractBatchTest extends AbstractRedisTest {

    final List<List<String>> batches = new CopyOnWriteArrayList<>();
    final Map<String, List<Integer>> attemptsById = new ConcurrentHashMap<>();

    interface BatchAction {
        void run(Batch<String> batch) throws Exception;
    }

    @BeforeEach
    void clearRecordedBatches() {
        batches.clear();
        attemptsById.clear();
    }

    DelayQueueBatchHandler<String> createBatchHandler(BatchAction action) {
        return new DelayQueueBatchHandler<>() {
            @Override
            public String queueCode() {
                return QUEUE_CODE;
            }

            @Override
            public void execute(Batch<String> batch) throws Exception {
                for (int i = 0; i < batch.payloads().size(); i++) {
                    attemptsById
                            .computeIfAbsent(batch.delivery(i).id(), id -> new CopyOnWriteArrayList<>())
                            .add(batch.delivery(i).attempt());
                }
                batches.add(batch.payloads());
                action.run(batch);
            }
        };
    }

    DelayQueueEngine startConsumer(QueueSettings.QueueSettingsBuilder settings, BatchAction action) {
        return startEngine(createEngineBuilder(redis.getClient())
                .defaults(settings.build())
                .handler(String.class, createBatchHandler(action)));
    }

    /** Schedules messages that are due immediately and returns their ids. Each payload equals the id. */
    List<String> scheduleDueMessages(int messageCount) {
        List<String> ids =
                IntStream.range(0, messageCount).mapToObj("m%04d"::formatted).toList();
        startProducer()
                .scheduleAll(
                        QUEUE_CODE,
                        ids.stream().map(id -> DelayedMessage.of(id).id(id)).toList());
        return ids;
    }

    void awaitSettled(int expectedDeadCount) {
        await().until(() -> getQueueCounts().waiting() + getQueueCounts().running() == 0
                && getQueueCounts().dead() == expectedDeadCount);
    }

    /** Returns how many messages have been passed to the handler. */
    int countDeliveries() {
        return batches.stream().mapToInt(List::size).sum();
    }
}
