package io.delayqueue.internal.consumer.execution;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.delayqueue.Batch;
import io.delayqueue.DelayQueueBatchHandler;
import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueMeter;
import io.delayqueue.QueueSettings;
import io.delayqueue.engine.RecordingHandler;
import io.delayqueue.internal.store.AttemptHistory;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.SettleAndClaimResult;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

/** A handler and a {@link ConsumerContext} for unit tests, with a virtual clock that is also the store's clock. */
public final class ConsumerFixture {

    public final List<DelayQueueEvent> events = new CopyOnWriteArrayList<>();
    /** The payloads of each handler invocation. */
    public final List<List<Object>> invocations = new CopyOnWriteArrayList<>();
    /** An invocation whose first payload starts with "slow" blocks until it acquires a permit. */
    public final Semaphore slowHandlerPermits = new Semaphore(0);

    public final ConsumerContext context;
    private final AtomicLong clockNanos = new AtomicLong();

    public ConsumerFixture(QueueSettings.QueueSettingsBuilder settings, boolean batchHandler) {
        HandlerInvoker invoker = HandlerInvoker.of(new DelayQueueBatchHandler<Object>() {
            @Override
            public String queueCode() {
                return "virtual";
            }

            @Override
            public void execute(Batch<Object> batch) throws InterruptedException {
                invocations.add(batch.payloads());
                if (batch.payloads().get(0).toString().startsWith("slow")) {
                    slowHandlerPermits.acquire();
                }
            }
        });
        HandlerRegistration registration = new HandlerRegistration(
                new HandlerDefinition("virtual", "handler", String.class, batchHandler, false),
                invoker,
                settings.build(),
                bytes -> new String(bytes, UTF_8),
                List.of(),
                List.of(events::add),
                DelayQueueMeter.NONE);
        context = new ConsumerContext(
                registration,
                "consumer",
                new DispositionPolicy(registration.settings(), 0),
                new DeliveryEventReporter(registration, Runnable::run),
                clockNanos::get,
                () -> {});
    }

    public static QueueSettings.QueueSettingsBuilder createSettingsBuilder() {
        return QueueSettings.DEFAULTS.toBuilder();
    }

    public static long millisToNanos(long millis) {
        return TimeUnit.MILLISECONDS.toNanos(millis);
    }

    /** Returns an Awaitility factory for conditions that depend on real worker threads. */
    public static ConditionFactory await() {
        return Awaitility.await().atMost(RecordingHandler.TIMEOUT).pollInterval(Duration.ofMillis(1));
    }

    public long getNowNanos() {
        return clockNanos.get();
    }

    long getNowMillis() {
        return TimeUnit.NANOSECONDS.toMillis(getNowNanos());
    }

    public void advanceMillis(long millis) {
        clockNanos.addAndGet(millisToNanos(millis));
    }

    public ClaimedMessage createClaim(String leaseToken, int position, String payload, AttemptHistory history) {
        return new ClaimedMessage(
                leaseToken, position, MessageKey.of(payload), 0, 0, history, PartitionClient.createBody(payload));
    }

    /** Creates a newly claimed attempt whose id equals its payload. */
    DeliveryAttempt createAttempt(String payload, AttemptHistory history) {
        return createAttempt(createClaim("lease", 1, payload, history));
    }

    DeliveryAttempt createAttempt(ClaimedMessage claim) {
        SettleAndClaimResult claimResult =
                new SettleAndClaimResult(List.of(), List.of(claim), List.of(), 0, getNowNanos() / 1000, -1, 0);
        return new Lease(0, claimResult, getNowNanos(), getNowNanos(), Long.MAX_VALUE / 2, this::getNowNanos)
                .getAttempts()
                .get(0);
    }

    WorkerTask createTask(String payload) {
        return new WorkerTask(context, List.of(List.of(createAttempt(payload, AttemptHistory.NONE))));
    }
}
