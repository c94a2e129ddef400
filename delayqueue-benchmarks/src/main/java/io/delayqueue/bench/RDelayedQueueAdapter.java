package io.delayqueue.bench;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;
import org.redisson.api.RBlockingDeque;
import org.redisson.api.RDelayedQueue;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.StringCodec;

/**
 * Runs workloads on Redisson's RDelayedQueue in its best case: StringCodec, no ids, no acknowledgement, and backlogs
 * that are due in insertion order.
 */
@SuppressWarnings("deprecation") // The deprecated class is what is measured.
final class RDelayedQueueAdapter implements QueueAdapter.InProcess {

    static final String NAME = "RDelayedQueue";

    private final RedissonClient client;
    private final RBlockingDeque<String> destinationDeque;
    private final RDelayedQueue<String> firstQueue;
    private final List<RDelayedQueue<String>> delayedQueues;

    RDelayedQueueAdapter(RedissonClient client) {
        this(client, List.of(DelayQueueAdapter.QUEUE));
    }

    /** {@link #createScheduleOperation} is round-robin over {@code queueCodes}; other workloads use the first. */
    RDelayedQueueAdapter(RedissonClient client, List<String> queueCodes) {
        this.client = client;
        this.destinationDeque = client.getBlockingDeque(queueCodes.get(0), StringCodec.INSTANCE);
        this.delayedQueues = queueCodes.stream()
                .map(queueCode -> createOfferOnlyQueue(client, queueCode))
                .toList();
        this.firstQueue = delayedQueues.get(0);
    }

    static RDelayedQueue<String> createOfferOnlyQueue(RedissonClient client, String queueCode) {
        RDelayedQueue<String> queue = client.getDelayedQueue(client.getBlockingDeque(queueCode, StringCodec.INSTANCE));
        // Stops the transfer task. Offers still work, and runWithTransferTask starts a new task.
        queue.destroy();
        return queue;
    }

    @Override
    public String getName() {
        return NAME;
    }

    @Override
    public IntConsumer createScheduleOperation(MessageSet messageSet) {
        String payload = messageSet.createPayload() + "xx";
        return i -> delayedQueues.get(i % delayedQueues.size()).offer(payload, 1, TimeUnit.HOURS);
    }

    void offerAndRemove(String value) {
        firstQueue.offer(value, 1, TimeUnit.HOURS);
        Comparisons.requireTrue(firstQueue.remove(value), "the offered value is removed");
    }

    @Override
    public Duration timePipelinedSchedule(MessageSet messageSet) {
        String payload = messageSet.createPayload() + "xx";
        return LoadGenerator.runPipelined(
                messageSet.count(), 256, i -> firstQueue.offerAsync(payload, 1, TimeUnit.HOURS));
    }

    /** Pipelines single offers, since RDelayedQueue has no bulk API. */
    @Override
    public Duration timeBulkSchedule(MessageSet messageSet) {
        return timePipelinedSchedule(messageSet);
    }

    @Override
    public void createDueBacklog(MessageSet messageSet) {
        String payload = messageSet.createPayload() + "xx";
        LoadGenerator.runPipelined(
                messageSet.count(), 16, i -> firstQueue.offerAsync(payload, 1, TimeUnit.MILLISECONDS));
        LoadGenerator.sleepMillis(2);
    }

    @Override
    public Duration timeDrain(int messageCount, int workerCount, int handlerMillis) {
        return LoadGenerator.measureDuration(() ->
                runWithTransferTask(() -> LoadGenerator.runInParallel(messageCount, workerCount, i -> {
                    takeMessage();
                    if (handlerMillis > 0) {
                        LoadGenerator.sleepMillis(handlerMillis);
                    }
                })));
    }

    @Override
    public double measureLatenessP99Millis(int messageCount) {
        List<Double> latenessMillis = Collections.synchronizedList(new ArrayList<>());
        runWithTransferTask(() -> {
            CompletableFuture<Void> consumerFuture = LoadGenerator.runAsync(() -> LoadGenerator.runInParallel(
                    messageCount,
                    16,
                    i -> latenessMillis.add(LoadGenerator.getMillisSince(Long.parseLong(takeMessage())))));
            LoadGenerator.runAtFixedRate(
                    messageCount,
                    i -> firstQueue.offer(Long.toString(System.currentTimeMillis() + 500), 500, TimeUnit.MILLISECONDS));
            consumerFuture.join();
        });
        return LoadGenerator.computeP99(latenessMillis);
    }

    private void runWithTransferTask(Runnable action) {
        RDelayedQueue<String> transferQueue = client.getDelayedQueue(destinationDeque);
        action.run();
        transferQueue.destroy();
    }

    private String takeMessage() {
        try {
            return destinationDeque.take();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException(e);
        }
    }
}
