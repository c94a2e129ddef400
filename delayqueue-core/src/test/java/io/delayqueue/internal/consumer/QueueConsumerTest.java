package io.delayqueue.internal.consumer;

import static io.delayqueue.internal.consumer.execution.ConsumerFixture.await;
import static io.delayqueue.internal.consumer.execution.ConsumerFixture.createSettingsBuilder;
import static io.delayqueue.internal.consumer.execution.ConsumerFixture.millisToNanos;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.delayqueue.ConsumerStatus;
import io.delayqueue.QueueSettings;
import io.delayqueue.internal.consumer.QueueConsumer.Phase;
import io.delayqueue.internal.consumer.execution.ConsumerFixture;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.support.JobStatusRegistry;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadFactory;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Calls {@link QueueConsumer#runStep} directly, on virtual time. The workers are real threads. */
class QueueConsumerTest {

    private ConsumerFixture fixture;
    private StubStore store;
    private QueueConsumer consumer;
    private Phase phase = Phase.CLAIMING;
    private ThreadFactory threadFactory = Thread::new;
    private long maxInFlightBytes = Long.MAX_VALUE;

    private void createConsumer(QueueSettings.QueueSettingsBuilder settings, boolean batchHandler, String... dueIds) {
        fixture = new ConsumerFixture(settings, batchHandler);
        store = new StubStore(fixture);
        store.dueIds.addAll(List.of(dueIds));
        EngineContext engineContext = new EngineContext(
                store.createStore(),
                new ConsumerEventLoopGroup(fixture.context.ticker()),
                task -> threadFactory.newThread(task),
                new InFlightBytesLimiter(maxInFlightBytes),
                fixture.context.ticker(),
                new JobStatusRegistry());
        consumer = new QueueConsumer(fixture.context, engineContext);
    }

    private static String[] generateIds(String idPrefix, int count) {
        return IntStream.range(0, count).mapToObj(i -> idPrefix + i).toArray(String[]::new);
    }

    /** Runs enough steps to process every immediate reply, and returns the last step's wait in nanoseconds. */
    private long runSteps() {
        long waitNanos = 0;
        for (int i = 0; i < 10; i++) {
            waitNanos = consumer.runStep(phase, fixture.getNowNanos());
        }
        return waitNanos;
    }

    private void runStepsUntil(BooleanSupplier condition) {
        await().pollInSameThread().until(() -> {
            runSteps();
            return condition.getAsBoolean();
        });
    }

    private void runStepsForSeconds(int seconds) {
        for (int i = 0; i < 4 * seconds; i++) {
            fixture.advanceMillis(250);
            runSteps();
        }
    }

    private void runStepsForMillis(int millis) {
        for (int i = 0; i < millis; i++) {
            fixture.advanceMillis(1);
            runSteps();
        }
    }

    @AfterEach
    void closeConsumer() {
        fixture.slowHandlerPermits.release(1000);
        consumer.close();
    }

    @Test
    void idleConsumerPollsEvery900Milliseconds() {
        createConsumer(createSettingsBuilder(), false);

        assertThat(runSteps()).isEqualTo(millisToNanos(900));
        fixture.advanceMillis(899);
        runSteps();
        assertThat(store.tokens).hasSize(1);
        fixture.advanceMillis(1);
        runSteps();
        assertThat(store.tokens).hasSize(2);
    }

    @Test
    void slowHandlersClaimOneMessageEachAndRenewLeases() {
        createConsumer(createSettingsBuilder().concurrency(2), false, generateIds("slow", 5));
        runStepsUntil(() -> fixture.invocations.size() == 2);

        runStepsForSeconds(60);

        assertThat(store.dueIds).hasSize(3);
        assertThat(store.renewalCount).isBetween(8, 10);
        assertThat(consumer.getStatus().healthy()).isTrue();
    }

    @Test
    void messagesPrefetchedBehindSlowHandlerAreRequeuedAfter40Milliseconds() {
        createConsumer(createSettingsBuilder(), false, generateIds("fast", 50));
        runStepsUntil(() -> store.recordedSettlements.size() == 50);
        store.recordedSettlements.clear();
        store.dueIds.addAll(List.of("slow", "a", "b"));
        fixture.advanceMillis(900);
        runStepsUntil(() -> fixture.invocations.size() == 51);
        assertThat(store.dueIds).isEmpty();

        assertThat(runSteps()).isEqualTo(millisToNanos(40));
        fixture.advanceMillis(40);
        runSteps();

        assertThat(store.recordedSettlements).containsExactly("a REQUEUE", "b REQUEUE");
        store.dueIds.add("c");
        runStepsForSeconds(2);
        assertThat(store.dueIds).containsExactly("c");
    }

    @Test
    void prefetchedMessagesTimeOutWhileRequestIsInFlightAndAreNotOvertakenByItsClaims() {
        createConsumer(createSettingsBuilder(), false, generateIds("fast", 50));
        runStepsUntil(() -> store.recordedSettlements.size() == 50);
        store.recordedSettlements.clear();
        store.dueIds.addAll(List.of("fast", "slow", "a"));
        store.delayedReplies = new ArrayDeque<>();
        fixture.advanceMillis(900);
        runSteps();
        store.dueIds.add("b");
        store.delayedReplies.remove().run();
        // The request that settles "fast" claims "b".
        runStepsUntil(() -> fixture.invocations.size() == 52 && store.dueIds.isEmpty());

        fixture.advanceMillis(40);
        runSteps();
        Runnable pendingReply = store.delayedReplies.remove();
        store.delayedReplies = null;
        pendingReply.run();
        fixture.slowHandlerPermits.release();

        runStepsUntil(() -> store.recordedSettlements.size() == 4);
        assertThat(store.recordedSettlements).containsExactly("fast DONE", "a REQUEUE", "b REQUEUE", "slow DONE");
    }

    @Test
    void claimsPauseAtInFlightByteLimitAndResumeAfterSettlement() {
        maxInFlightBytes = 10;
        createConsumer(createSettingsBuilder().concurrency(64), false, "slow-and-large");
        runStepsUntil(() -> fixture.invocations.size() == 1);
        store.dueIds.add("next");

        runStepsForSeconds(2);
        assertThat(store.dueIds).containsExactly("next");

        fixture.slowHandlerPermits.release();
        runStepsUntil(() -> store.recordedSettlements.size() == 2);
    }

    @Test
    void batchLargerThanOneLeaseNeedsOneRoundTrip() {
        createConsumer(createSettingsBuilder().batchSize(1000).concurrency(1), true, generateIds("m", 1000));
        store.delayedReplies = new ArrayDeque<>();

        runSteps();
        fixture.advanceMillis(100);
        store.delayedReplies.remove().run();

        runStepsUntil(() -> !fixture.invocations.isEmpty());
        assertThat(fixture.invocations.get(0)).hasSize(1000);
    }

    @Test
    void failedSettleAndClaimIsRetriedWithSameTokenAndSettlesOnce() {
        createConsumer(createSettingsBuilder(), false, "slow");
        runStepsUntil(() -> fixture.invocations.size() == 1);
        store.tokens.clear();
        store.failure = new StoreException(StoreException.Kind.TRANSIENT, true, "no reply", null);
        fixture.slowHandlerPermits.release();
        runStepsUntil(() -> !store.tokens.isEmpty());

        runStepsForSeconds(15);
        assertThat(consumer.getStatus()).isEqualTo(new ConsumerStatus("virtual", true, false, "no reply", 0));
        assertThat(Set.copyOf(store.tokens)).hasSize(1);

        store.failure = null;
        runStepsForSeconds(1);
        assertThat(store.recordedSettlements).containsExactly("slow DONE");
        assertThat(consumer.getStatus().healthy()).isTrue();
    }

    @Test
    void deferredSettlementsShareRequestsAndKeepTheirLeasesButNoWorker() {
        createConsumer(createSettingsBuilder().concurrency(1), false);
        store.deferSettlements = true;
        for (int i = 0; i < 10; i++) {
            String expectedSettlement = "id" + i + " DONE";
            store.dueIds.add("id" + i);
            fixture.advanceMillis(923);
            runStepsUntil(() -> store.recordedSettlements.contains(expectedSettlement));
        }
        runStepsForMillis(2000);
        store.tokens.clear();

        runStepsForMillis(10_000);

        assertThat(store.tokens).hasSizeBetween(39, 40);
        assertThat(store.renewalCount).isPositive();
    }

    @Test
    void deferredSettlementIsForcedOnceShutdownInterruptsHandlers() {
        createConsumer(createSettingsBuilder(), false, "fast");
        store.deferSettlements = true;
        runStepsUntil(() -> !store.recordedSettlements.isEmpty());

        phase = Phase.INTERRUPTING;
        runSteps();

        assertThat(consumer.isDrained()).isTrue();
    }

    @Test
    void handlerIsInterruptedOnlyAfterTimeout() {
        createConsumer(createSettingsBuilder().timeout(Duration.ofSeconds(5)), false, "slow");
        runStepsUntil(() -> fixture.invocations.size() == 1);
        runStepsForSeconds(5);
        assertThat(store.recordedSettlements).isEmpty();

        fixture.advanceMillis(50);

        runStepsUntil(() -> !fixture.events.isEmpty());
        assertThat(store.recordedSettlements).containsExactly("slow RETRY");
    }

    @Test
    void stopWaitsForHandlerThenInterruptsIt() {
        createConsumer(createSettingsBuilder(), false, "slow", "never");
        runStepsUntil(() -> fixture.invocations.size() == 1);

        phase = Phase.STOPPING;
        runStepsForSeconds(1);
        assertThat(consumer.isDrained()).isFalse();
        phase = Phase.INTERRUPTING;
        fixture.advanceMillis(50);

        runStepsUntil(consumer::isDrained);
        assertThat(store.recordedSettlements).containsExactly("slow INTERRUPTED");
        assertThat(store.dueIds).containsExactly("never");
    }

    @Test
    void reportsStalledWhenEventLoopRunsNoStep() {
        createConsumer(createSettingsBuilder(), false);
        runSteps();

        fixture.advanceMillis(10_001);
        assertThat(consumer.getStatus().stalled()).isTrue();
        runSteps();
        assertThat(consumer.getStatus().stalled()).isFalse();
    }

    @Test
    void reportsStalledUnderListenerBackpressure() {
        createConsumer(createSettingsBuilder(), false);
        runSteps();
        phase = Phase.BACKPRESSURED;
        store.dueIds.add("a");

        runStepsForSeconds(11);
        assertThat(consumer.getStatus().stalled()).isTrue();

        phase = Phase.CLAIMING;
        runStepsUntil(() -> consumer.getStatus().healthy() && store.dueIds.isEmpty());
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 5})
    void reportsStalledWhileWorkerCreationFailsThenRecovers(int messageCount) {
        threadFactory = task -> {
            throw new OutOfMemoryError("unable to create native thread");
        };
        createConsumer(createSettingsBuilder(), false, generateIds("m", messageCount));
        store.redeliverRequeued = true;

        for (int i = 0; i < 44; i++) {
            assertThatThrownBy(this::runSteps).isInstanceOf(OutOfMemoryError.class);
            fixture.advanceMillis(250);
            consumer.recoverFromInternalError();
        }
        assertThat(consumer.getStatus().stalled()).isTrue();

        threadFactory = Thread::new;
        runStepsUntil(() -> fixture.invocations.size() == messageCount
                && consumer.getStatus().healthy());
    }

    @Test
    void batchWaitIsNotReportedAsStalled() {
        createConsumer(createSettingsBuilder().batchWait(Duration.ofHours(1)), true, "a");

        runStepsForSeconds(20);

        assertThat(fixture.invocations).isEmpty();
        assertThat(consumer.getStatus().healthy()).isTrue();
    }
}
