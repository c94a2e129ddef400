package io.delayqueue.internal.spring.telemetry;

import io.delayqueue.DelayQueueMeter;
import io.delayqueue.Outcome;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Records the engine's metrics in a Micrometer registry. To bound tag cardinality, queues after the first 1,000 share
 * the {@code queue} tag value {@code (other)}. Thread-safe.
 */
@SuppressWarnings("EnumOrdinal") // Ordinals only index arrays that are built from the same enums.
public final class MicrometerDelayQueueMeter implements DelayQueueMeter {
    static final String QUEUE_TAG = "queue";
    private static final int MAX_QUEUE_TAG_VALUES = 1000;
    private static final String OVERFLOW_TAG_VALUE = "(other)";
    private static final int TIMERS_PER_OPERATION = Outcome.values().length + 1;

    private final MeterRegistry registry;
    private final Consumer<String> newQueueListener;
    private final Counter[] serverProblemCounters;
    private final Map<String, QueueMeters> metersByQueueCode = new ConcurrentHashMap<>();

    /** Creates a meter that registers a queue's timers and counters when the queue is first used. */
    public MicrometerDelayQueueMeter(MeterRegistry registry) {
        this(registry, queueCode -> {});
    }

    MicrometerDelayQueueMeter(MeterRegistry registry, Consumer<String> newQueueListener) {
        this.registry = registry;
        this.newQueueListener = newQueueListener;
        // Registered eagerly, so that an alert sees the first increment.
        this.serverProblemCounters = Arrays.stream(ServerProblem.values())
                .map(problem -> Counter.builder("delayqueue.server.problems")
                        .description("Checks that found a Redis master to have lost its data, or to allow eviction")
                        .tag("problem", toTagValue(problem))
                        .register(registry))
                .toArray(Counter[]::new);
    }

    @Override
    public void changed(String queueCode, Operation operation, Outcome outcome, long durationNanos) {
        getOrCreateQueueMeters(queueCode).getCallTimer(operation, outcome).record(durationNanos, TimeUnit.NANOSECONDS);
    }

    @Override
    public void changeFailed(String queueCode, Operation operation, long durationNanos) {
        getOrCreateQueueMeters(queueCode).getCallTimer(operation, null).record(durationNanos, TimeUnit.NANOSECONDS);
    }

    @Override
    public void handled(String queueCode, Result result, long latenessNanos, long durationNanos) {
        QueueMeters meters = getOrCreateQueueMeters(queueCode);
        meters.attemptTimers[result.ordinal()].record(durationNanos, TimeUnit.NANOSECONDS);
        meters.latenessTimer.record(Math.max(0, latenessNanos), TimeUnit.NANOSECONDS);
    }

    @Override
    public void found(String queueCode, Finding finding, int count) {
        getOrCreateQueueMeters(queueCode).maintenanceCounters[finding.ordinal()].increment(count);
    }

    @Override
    public void serverProblemDetected(ServerProblem problem) {
        serverProblemCounters[problem.ordinal()].increment();
    }

    /** Registers a queue's meters at zero, so that a rate query includes the first message. */
    void registerQueue(String queueCode) {
        getOrCreateQueueMeters(queueCode);
    }

    private QueueMeters getOrCreateQueueMeters(String queueCode) {
        QueueMeters cachedMeters = metersByQueueCode.get(queueCode);
        return cachedMeters != null
                ? cachedMeters
                : metersByQueueCode.computeIfAbsent(
                        metersByQueueCode.size() < MAX_QUEUE_TAG_VALUES ? queueCode : OVERFLOW_TAG_VALUE,
                        QueueMeters::new);
    }

    private static String toTagValue(Enum<?> value) {
        return value.name().toLowerCase(Locale.ROOT);
    }

    /** The meters of one queue, cached in arrays because a registry lookup costs more than recording a value. */
    private final class QueueMeters {
        private final String queueCode;
        private final Timer latenessTimer;
        private final Timer[] attemptTimers;
        private final Counter[] maintenanceCounters;
        private final AtomicReferenceArray<@Nullable Timer> callTimers =
                new AtomicReferenceArray<>(Operation.values().length * TIMERS_PER_OPERATION);

        QueueMeters(String queueCode) {
            this.queueCode = queueCode;
            latenessTimer = Timer.builder("delayqueue.lateness")
                    .description("Time from a message's due time to the start of its attempt")
                    .tag(QUEUE_TAG, queueCode)
                    .register(registry);
            attemptTimers = Arrays.stream(Result.values())
                    .map(result -> Timer.builder("delayqueue.attempts")
                            .description("Handler runs, by how they ended")
                            .tags(QUEUE_TAG, queueCode, "outcome", toTagValue(result))
                            .register(registry))
                    .toArray(Timer[]::new);
            maintenanceCounters = Arrays.stream(Finding.values())
                    .map(finding -> Counter.builder("delayqueue.upkeep")
                            .description("What happened to messages outside a run of the handler")
                            .tags(QUEUE_TAG, queueCode, "finding", toTagValue(finding))
                            .register(registry))
                    .toArray(Counter[]::new);
            // Registered eagerly: a time series that starts at the first failure has no rate and triggers no alert.
            for (Operation operation : Operation.values()) {
                getCallTimer(operation, null);
            }
            if (!queueCode.equals(OVERFLOW_TAG_VALUE)) {
                newQueueListener.accept(queueCode);
            }
        }

        Timer getCallTimer(Operation operation, @Nullable Outcome outcome) {
            int index = operation.ordinal() * TIMERS_PER_OPERATION + (outcome == null ? 0 : outcome.ordinal() + 1);
            Timer timer = callTimers.get(index);
            if (timer == null) {
                timer = Timer.builder("delayqueue.calls")
                        .description("Calls that schedule, reschedule or cancel a message, until Redis answered")
                        .tags(
                                QUEUE_TAG,
                                queueCode,
                                "operation",
                                toTagValue(operation),
                                "outcome",
                                outcome == null ? "failed" : toTagValue(outcome))
                        .register(registry);
                callTimers.set(index, timer);
            }
            return timer;
        }
    }
}
