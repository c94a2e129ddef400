package io.delayqueue.bench;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import io.delayqueue.QueueSettings;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.engine.EngineBuilder;
import io.delayqueue.redis.RedisStore;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BooleanSupplier;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.redisson.api.RedissonClient;

/**
 * Runs workloads on delayqueue. Writes go through the Spring bean of a {@link ProducerApplication}, which the caller
 * owns. Each drain builds a new consumer engine, so that its start and stop can be timed.
 */
final class DelayQueueAdapter implements QueueAdapter.IdAddressable, QueueAdapter.InProcess {

    static final String NAME = "delayqueue";
    static final String QUEUE = "bench";
    static final Duration HOUR = Duration.ofHours(1);

    private final RedissonClient consumerClient;
    private final List<String> queueCodes;
    private final QueueSettings consumerSettings;
    private final UnaryOperator<EngineBuilder> builderCustomizer;
    private final ProducerApplication application;

    DelayQueueAdapter(ProducerApplication application, RedissonClient consumerClient) {
        this(application, consumerClient, List.of(QUEUE), QueueSettings.DEFAULTS, UnaryOperator.identity());
    }

    /**
     * Messages are distributed round-robin over {@code queueCodes}. {@code consumerSettings} and
     * {@code builderCustomizer} apply only to consumers.
     */
    DelayQueueAdapter(
            ProducerApplication application,
            RedissonClient consumerClient,
            List<String> queueCodes,
            QueueSettings consumerSettings,
            UnaryOperator<EngineBuilder> builderCustomizer) {
        this.application = application;
        this.consumerClient = consumerClient;
        this.queueCodes = queueCodes;
        this.consumerSettings = consumerSettings;
        this.builderCustomizer = builderCustomizer;
    }

    EngineBuilder createEngineBuilder(int concurrency) {
        return builderCustomizer.apply(DelayQueueEngine.builder(new RedisStore(consumerClient))
                .defaults(consumerSettings.toBuilder().concurrency(concurrency).build()));
    }

    DelayQueueEngine getEngine() {
        return application.engine;
    }

    DelayQueueService getService() {
        return application.service;
    }

    @Override
    public String getName() {
        return NAME;
    }

    private String getQueueCode(int messageNumber) {
        return queueCodes.get(messageNumber % queueCodes.size());
    }

    @Override
    public IntConsumer createScheduleOperation(MessageSet messageSet) {
        DelayedMessage message = DelayedMessage.of(messageSet.createPayload()).after(HOUR);
        return i -> getService().schedule(getQueueCode(i), message.id(messageSet.getId(i)));
    }

    @Override
    public Duration timePipelinedSchedule(MessageSet messageSet) {
        DelayedMessage message = DelayedMessage.of(messageSet.createPayload()).after(HOUR);
        return LoadGenerator.runPipelined(
                messageSet.count(),
                5000,
                i -> getService().scheduleAsync(getQueueCode(i), message.id(messageSet.getId(i))));
    }

    @Override
    public Duration timeBulkSchedule(MessageSet messageSet) {
        DelayedMessage message = DelayedMessage.of(messageSet.createPayload());
        return LoadGenerator.measureDuration(() -> scheduleAll(
                messageSet, i -> message.after(HOUR.plusMillis(MessageSet.permuteIndex(i, MessageSet.HOUR_MILLIS)))));
    }

    void scheduleAll(MessageSet messageSet, IntFunction<DelayedMessage> messageFactory) {
        int chunkSize = Math.min(20_000, 20_000_000 / messageSet.payloadBytes()) * queueCodes.size();
        for (int chunkStart = 0; chunkStart < messageSet.count(); chunkStart += chunkSize) {
            int chunkEnd = Math.min(messageSet.count(), chunkStart + chunkSize);
            for (int startIndex = chunkStart; startIndex < chunkStart + queueCodes.size(); startIndex++) {
                getService()
                        .scheduleAll(
                                getQueueCode(startIndex),
                                IntStream.iterate(startIndex, i -> i < chunkEnd, i -> i + queueCodes.size())
                                        .mapToObj(i -> messageFactory.apply(i).id(messageSet.getId(i)))
                                        .toList());
            }
        }
    }

    @Override
    public void createDueBacklog(MessageSet messageSet) {
        DelayedMessage message = DelayedMessage.of(messageSet.createPayload());
        // Past due times are stored as now, which would undo the shuffle. Retry until all were stored in advance.
        for (long leadTimeMillis = 50 + (long) messageSet.count() * (500 + messageSet.payloadBytes()) / 100_000;
                ;
                leadTimeMillis *= 2) {
            Instant baseDueTime = Instant.now().plusMillis(leadTimeMillis);
            scheduleAll(messageSet, i -> message.at(baseDueTime.plusMillis(MessageSet.permuteIndex(i, 200))));
            if (Instant.now().isBefore(baseDueTime)) {
                LoadGenerator.waitUntil(() -> Instant.now().isAfter(baseDueTime.plusMillis(201)));
                return;
            }
        }
    }

    @Override
    public Duration timeDrain(int messageCount, int workerCount, int handlerMillis) {
        LongAdder handledCount = new LongAdder();
        EngineBuilder builder = createEngineBuilder(workerCount);
        queueCodes.forEach(
                queueCode -> builder.handler(String.class, CountingHandler.of(queueCode, handledCount, handlerMillis)));
        return timeDrain(List.of(builder.build()), () -> handledCount.sum() >= messageCount);
    }

    /** Times the engines from start to stop. Stopping acknowledges all handled messages, so that time is included. */
    static Duration timeDrain(List<DelayQueueEngine> engines, BooleanSupplier isDrained) {
        Duration elapsed = LoadGenerator.measureDuration(() -> {
            engines.forEach(DelayQueueEngine::start);
            LoadGenerator.waitUntil(isDrained);
            engines.forEach(engine -> engine.stop(Duration.ofMinutes(1)).join());
        });
        engines.forEach(DelayQueueEngine::close);
        return elapsed;
    }

    @Override
    public Duration timeCancel(MessageSet messageSet, int backlogSize, int callerCount) {
        return LoadGenerator.runInParallel(
                messageSet.count(),
                callerCount,
                i -> requireOutcome(
                        Outcome.CANCELLED, getService().cancel(QUEUE, getPermutedId(messageSet, i, backlogSize))));
    }

    @Override
    public Duration timeReschedule(MessageSet messageSet, int backlogSize, int callerCount) {
        return LoadGenerator.runInParallel(
                messageSet.count(),
                callerCount,
                i -> requireOutcome(
                        Outcome.RESCHEDULED,
                        getService().reschedule(QUEUE, getPermutedId(messageSet, i, backlogSize), HOUR)));
    }

    private static String getPermutedId(MessageSet messageSet, int index, int backlogSize) {
        return MessageSet.formatId(MessageSet.permuteIndex((long) messageSet.firstNumber() + index, backlogSize));
    }

    static void requireOutcome(Outcome expected, Outcome actual) {
        if (actual != expected) {
            throw new IllegalStateException("Expected outcome " + expected + " but got " + actual);
        }
    }

    @Override
    public double measureLatenessP99Millis(int messageCount) {
        List<Double> latenessMillis = Collections.synchronizedList(new ArrayList<>());
        LongAdder handledCount = new LongAdder();
        CountingHandler handler = new CountingHandler(
                QUEUE,
                handledCount,
                (dueEpochMillis, delivery) ->
                        latenessMillis.add(LoadGenerator.getMillisSince(Long.parseLong(dueEpochMillis))));
        try (DelayQueueEngine consumer =
                createEngineBuilder(16).handler(String.class, handler).build()) {
            consumer.start();
            LoadGenerator.runAtFixedRate(messageCount, i -> {
                long dueEpochMillis = System.currentTimeMillis() + 500;
                getService()
                        .schedule(
                                QUEUE,
                                DelayedMessage.of(Long.toString(dueEpochMillis))
                                        .at(Instant.ofEpochMilli(dueEpochMillis)));
            });
            LoadGenerator.waitUntil(() -> handledCount.sum() >= messageCount);
        }
        return LoadGenerator.computeP99(latenessMillis);
    }
}
