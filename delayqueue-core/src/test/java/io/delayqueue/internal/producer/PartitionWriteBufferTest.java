package io.delayqueue.internal.producer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.delayqueue.Outcome;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.MessageBody;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.store.StoreException.Kind;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.VirtualClock;
import io.netty.channel.DefaultEventLoop;
import io.netty.channel.EventLoop;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests {@link PartitionWriteBuffer} and {@link WriteDispatcher} on virtual time, with stub partitions whose replies
 * the test completes.
 */
class PartitionWriteBufferTest {

    private static final Duration LOOPBACK_RTT = Duration.ofNanos(80_000);
    private static final Duration NETWORK_RTT = Duration.ofMillis(1);
    private static final MessageBody BODY = new MessageBody(Map.of(), new byte[1]);

    private final VirtualClock clock = new VirtualClock();
    private final List<RecordedRequest> requests = new ArrayList<>();
    private CompletableFuture<List<Partition>> openResult = createStubPartitions(1);
    private Error injectedError;
    private boolean repliesSynchronously;
    private Runnable beforeSend = () -> {};
    private final WriteDispatcher dispatcher = new WriteDispatcher(() -> openResult, clock);

    private final EventLoop eventLoop = new DefaultEventLoop();

    @AfterEach
    void shutDownEventLoop() {
        eventLoop.shutdownGracefully(0, 0, TimeUnit.SECONDS).syncUninterruptibly();
    }

    private record RecordedRequest(
            int partitionCount,
            IdempotencyToken token,
            List<WriteCommand> commands,
            CompletableFuture<List<Outcome>> reply) {

        List<String> ids() {
            return commands.stream().map(WriteCommand::id).toList();
        }

        void succeed() {
            reply.complete(Collections.nCopies(commands.size(), Outcome.CREATED));
        }

        void fail(Kind kind, boolean mayHaveExecuted) {
            reply.completeExceptionally(new StoreException(kind, mayHaveExecuted, "Injected failure.", null));
        }
    }

    @SuppressWarnings("unchecked")
    private CompletableFuture<List<Partition>> createStubPartitions(int partitionCount) {
        Partition partition = (Partition) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {Partition.class}, (proxy, method, args) -> {
                    beforeSend.run();
                    if (injectedError != null) {
                        throw injectedError;
                    }
                    RecordedRequest request = new RecordedRequest(
                            partitionCount,
                            (IdempotencyToken) args[0],
                            (List<WriteCommand>) args[1],
                            new CompletableFuture<>());
                    requests.add(request);
                    if (repliesSynchronously) {
                        request.succeed();
                    }
                    return request.reply();
                });
        return CompletableFuture.completedFuture(Collections.nCopies(partitionCount, partition));
    }

    private static WriteCommand createScheduleCommand(String id) {
        return WriteCommand.schedule(id, DueTime.NOW, BODY);
    }

    private PendingWrite submit(PendingWrite write) {
        assertThat(dispatcher.submit(List.of(write), false)).isTrue();
        return write;
    }

    private PendingWrite submitFromCurrentThread(WriteCommand command) {
        return submit(new PendingWrite(command, clock.nanoTime()));
    }

    private PendingWrite submitFromNewThread(WriteCommand command) {
        return submit(CompletableFuture.supplyAsync(
                        () -> new PendingWrite(command, clock.nanoTime()), task -> new Thread(task).start())
                .join());
    }

    private List<PendingWrite> submitFromNewThreads(String... ids) {
        return Stream.of(ids)
                .map(id -> submitFromNewThread(createScheduleCommand(id)))
                .toList();
    }

    private void simulateRoundTrip(Duration roundTripTime) {
        submitFromCurrentThread(createScheduleCommand("first"));
        clock.advance(roundTripTime);
        requests.remove(0).succeed();
    }

    private List<List<String>> getSentIds() {
        return requests.stream().map(RecordedRequest::ids).toList();
    }

    private static void assertFailed(PendingWrite write, boolean mayHaveExecuted, String message) {
        assertThatThrownBy(() -> write.getNow(null))
                .cause()
                .hasMessageContaining(message)
                .matches(failure -> ((StoreException) failure).mayHaveExecuted() == mayHaveExecuted);
    }

    /** Makes round trips take several times their minimum, as when they queue for the CPU. */
    private void simulateQueueing(Duration minRoundTripTime) {
        simulateRoundTrip(minRoundTripTime);
        for (int i = 0; i < 60; i++) {
            simulateRoundTrip(minRoundTripTime.multipliedBy(3));
        }
    }

    @ParameterizedTest
    @ValueSource(longs = {10, 100, 1000, 5000})
    void writesShareNextBatchWhileRequestsQueue(long minRoundTripMicros) {
        simulateQueueing(Duration.ofNanos(1000 * minRoundTripMicros));
        submitFromNewThreads("a", "b", "c");
        assertThat(getSentIds()).containsExactly(List.of("a"));

        requests.get(0).succeed();

        assertThat(getSentIds()).containsExactly(List.of("a"), List.of("b", "c"));
    }

    @ParameterizedTest
    @ValueSource(longs = {10, 100, 1000, 5000})
    void writesAreSentImmediatelyWhileRequestsDoNotQueue(long roundTripMicros) {
        for (int i = 0; i < 60; i++) {
            simulateRoundTrip(Duration.ofNanos(1000 * roundTripMicros));
        }

        Stream.of("a", "a", "b").forEach(id -> submitFromCurrentThread(createScheduleCommand(id)));

        String clientId = requests.get(0).token().clientId();
        assertThat(requests)
                .extracting(RecordedRequest::token)
                .containsExactly(
                        new IdempotencyToken(clientId, 61, 61),
                        new IdempotencyToken(clientId, 62, 61),
                        new IdempotencyToken(clientId, 63, 61));
    }

    @Test
    void inFlightBatchesAreLimited() {
        simulateRoundTrip(NETWORK_RTT);

        submitFromNewThreads(IntStream.range(0, 200).mapToObj(i -> "m" + i).toArray(String[]::new));

        assertThat(requests).hasSize(16);
    }

    @Test
    void fullBatchesOverlapWhileRequestsQueue() {
        simulateQueueing(LOOPBACK_RTT);

        for (int i = 0; i < 5; i++) {
            dispatcher.submit(
                    Stream.generate(() -> new PendingWrite(createScheduleCommand("a"), clock.nanoTime()))
                            .limit(Partition.MAX_BATCH_SIZE)
                            .toList(),
                    false);
        }

        assertThat(requests).hasSize(4);
    }

    @Test
    void detectsLatencyIncrease() {
        simulateQueueing(LOOPBACK_RTT);
        for (int i = 0; i < 30; i++) {
            clock.advance(Duration.ofMillis(300));
            simulateRoundTrip(NETWORK_RTT);
        }

        submitFromNewThreads("a", "b");

        assertThat(requests).hasSize(2);
    }

    @Test
    void batchWaitsUntilPreviousBatchIsSubmitted() {
        simulateRoundTrip(NETWORK_RTT);
        beforeSend = () -> {
            beforeSend = () -> {};
            submitFromNewThreads("b");
        };

        submitFromNewThreads("a");

        assertThat(getSentIds()).containsExactly(List.of("a"), List.of("b"));
    }

    @Test
    void holdDoesNotWaitForPreviousRelease() {
        simulateQueueing(LOOPBACK_RTT);
        PendingWrite release = new PendingWrite(createScheduleCommand("release"), clock.nanoTime());
        release.awaited = false;

        submit(release);
        submitFromNewThreads("hold", "next");

        assertThat(getSentIds()).containsExactly(List.of("release"), List.of("hold"));
    }

    @Test
    void unawaitedWriteDoesNotStartSecondBatch() {
        simulateRoundTrip(NETWORK_RTT);
        List<PendingWrite> writes = Stream.of("a", "b", "c")
                .map(id -> new PendingWrite(
                        createScheduleCommand(id).withTransaction(new WriteCommand.TransactionRef(id, NETWORK_RTT)),
                        clock.nanoTime()))
                .toList();
        writes.forEach(write -> write.awaited = false);

        submit(writes.get(0));
        submit(writes.get(1));
        submitFromNewThreads("awaited");
        submit(writes.get(2));
        assertThat(getSentIds()).containsExactly(List.of("a"), List.of("b", "awaited"));

        clock.advance(NETWORK_RTT);
        requests.get(0).succeed();
        assertThat(getSentIds()).last().isEqualTo(List.of("c"));
    }

    private void submitUnawaited(String id) {
        PendingWrite write = new PendingWrite(createScheduleCommand(id), clock.nanoTime());
        write.awaited = false;
        submit(write);
    }

    private void completeAllRequests() {
        while (!requests.isEmpty()) {
            requests.remove(0).succeed();
        }
    }

    private void enableLinger() {
        simulateRoundTrip(NETWORK_RTT);
        submitUnawaited("release");
        submitFromNewThreads("hold");
        completeAllRequests();
    }

    @Test
    void releasesShareRequestsOfConsecutiveHolds() {
        enableLinger();

        for (int i = 0; i < 20; i++) {
            submitUnawaited("release");
            clock.advance(NETWORK_RTT.dividedBy(2));
            submitFromNewThreads("hold");
            assertThat(getSentIds()).containsExactly(List.of("release", "hold"));
            clock.advance(LOOPBACK_RTT);
            completeAllRequests();
        }
    }

    @Test
    void releaseLingersTwoMillisecondsAtMostAndThenNoOtherDoes() {
        enableLinger();
        submitUnawaited("a");
        submitFromNewThreads("hold");
        clock.advance(LOOPBACK_RTT);
        completeAllRequests();

        submitUnawaited("b");
        assertThat(requests).isEmpty();
        clock.advance(Duration.ofMillis(2));
        assertThat(getSentIds()).containsExactly(List.of("b"));
        completeAllRequests();
        simulateRoundTrip(NETWORK_RTT);
        submitUnawaited("c");

        assertThat(getSentIds()).containsExactly(List.of("c"));
    }

    @Test
    void releaseThatIsLeftOverFromBatchDoesNotLingerLonger() {
        enableLinger();
        List<PendingWrite> writes = Stream.generate(
                        () -> new PendingWrite(createScheduleCommand("a"), clock.nanoTime()))
                .limit(Partition.MAX_BATCH_SIZE + 1)
                .toList();
        writes.get(Partition.MAX_BATCH_SIZE).awaited = false;

        dispatcher.submit(writes, false);
        clock.advance(Duration.ofMillis(2));

        assertThat(requests).hasSize(2);
    }

    @Test
    void releaseDoesNotLingerForSynchronousStore() {
        repliesSynchronously = true;
        beforeSend = () -> {
            beforeSend = () -> {};
            submitFromNewThreads("hold");
        };

        submitUnawaited("a");
        submitUnawaited("b");

        assertThat(getSentIds()).containsExactly(List.of("a"), List.of("hold"), List.of("b"));
    }

    private void waitForEventLoop() {
        CompletableFuture.runAsync(() -> {}, eventLoop).join();
    }

    private void replyOnEventLoop() {
        submitFromNewThreads("first");
        CompletableFuture.runAsync(this::completeAllRequests, eventLoop).join();
        waitForEventLoop();
    }

    /** Occupies the event loop until the returned future is completed. */
    private CompletableFuture<Void> blockEventLoop() {
        CompletableFuture<Void> unblock = new CompletableFuture<>();
        eventLoop.execute(unblock.completeOnTimeout(null, 10, TimeUnit.SECONDS)::join);
        return unblock;
    }

    @Test
    void writesShareBatchUntilEventLoopRuns() {
        replyOnEventLoop();
        CompletableFuture<Void> unblock = blockEventLoop();

        submitFromNewThreads("a", "b", "c");
        unblock.complete(null);
        waitForEventLoop();

        assertThat(getSentIds()).containsExactly(List.of("a", "b", "c"));
    }

    @Test
    void writeIsSentWhileEventLoopIsBlocked() {
        replyOnEventLoop();
        CompletableFuture<Void> unblock = blockEventLoop();

        submitFromNewThreads("a");
        clock.advance(Duration.ofMillis(250));

        assertThat(getSentIds()).containsExactly(List.of("a"));
        unblock.complete(null);
    }

    @Test
    void writesAreSentAfterEventLoopHasShutDown() {
        replyOnEventLoop();
        shutDownEventLoop();

        submitFromNewThreads("a", "b");

        assertThat(getSentIds()).containsExactly(List.of("a"), List.of("b"));
    }

    @Test
    void writesAreResentFromFirstWithoutOutcome() {
        simulateRoundTrip(NETWORK_RTT);
        List<PendingWrite> writes = submitFromNewThreads("a", "b", "c");
        requests.remove(1).succeed();
        requests.remove(0).fail(Kind.TRANSIENT, true);
        requests.clear();

        clock.advance(Duration.ofMillis(10));
        submitFromNewThreads("d");
        requests.get(0).reply().complete(List.of(Outcome.KEPT, Outcome.REPLACED));

        assertThat(getSentIds()).containsExactly(List.of("a", "b", "c"), List.of("c", "d"));
        assertThat(requests).extracting(request -> request.token().sequence()).containsExactly(2L, 4L);
        assertThat(writes.get(1)).isCompletedWithValue(Outcome.REPLACED);
    }

    @Test
    void permanentFailureFailsOnlyItsBatch() {
        simulateRoundTrip(NETWORK_RTT);
        List<PendingWrite> writes = submitFromNewThreads("a", "b");

        requests.get(0).fail(Kind.PERMANENT, false);
        requests.get(2).succeed();

        assertFailed(writes.get(0), false, "Injected failure.");
        assertThat(writes.get(1)).isCompletedWithValue(Outcome.CREATED);
    }

    @Test
    void writesTimeOutAfterTenSecondsAndReportWhetherSent() {
        simulateQueueing(LOOPBACK_RTT);
        List<PendingWrite> writes = submitFromNewThreads("sent", "unsent");

        clock.advance(Duration.ofSeconds(10));
        assertThat(writes).noneMatch(PendingWrite::isDone);
        clock.advance(Duration.ofSeconds(1));

        assertFailed(writes.get(0), true, "within 10 s");
        assertFailed(writes.get(1), false, "within 10 s");
        PendingWrite laterWrite = submitFromCurrentThread(createScheduleCommand("later"));
        requests.get(1).succeed();
        assertThat(laterWrite).isCompletedWithValue(Outcome.CREATED);
    }

    @Test
    void writeAfterAbandonedRequestsIsOldestUnacknowledged() {
        simulateRoundTrip(NETWORK_RTT);
        submitFromNewThreads("a", "b");
        clock.advance(Duration.ofSeconds(11));

        submitFromNewThread(WriteCommand.cancel("b"));

        assertThat(requests).hasSize(3);
        assertThat(requests.get(2).token())
                .isEqualTo(new IdempotencyToken(requests.get(0).token().clientId(), 4, 4));
    }

    @Test
    void errorDuringSendFailsOnlyAffectedWrite() {
        simulateRoundTrip(LOOPBACK_RTT);
        injectedError = new NoClassDefFoundError("missing");
        PendingWrite failedWrite = submitFromCurrentThread(createScheduleCommand("a"));
        injectedError = null;

        PendingWrite nextWrite = submitFromCurrentThread(createScheduleCommand("a"));
        requests.get(0).succeed();

        assertFailed(failedWrite, true, "missing");
        assertThat(nextWrite).isCompletedWithValue(Outcome.CREATED);
    }

    @Test
    void transientOutOfMemoryErrorIsRetried() {
        simulateRoundTrip(LOOPBACK_RTT);
        injectedError = new OutOfMemoryError();
        PendingWrite write = submitFromCurrentThread(createScheduleCommand("a"));
        injectedError = null;

        clock.advance(Duration.ofMillis(10));
        requests.get(0).succeed();

        assertThat(write).isCompletedWithValue(Outcome.CREATED);
    }

    @Test
    void timedOutOpenRequestIsRetried() {
        openResult = new CompletableFuture<>();
        PendingWrite firstWrite = submitFromCurrentThread(createScheduleCommand("a"));
        clock.advance(Duration.ofSeconds(5));
        submitFromCurrentThread(createScheduleCommand("b"));
        openResult = createStubPartitions(1);

        clock.advance(Duration.ofSeconds(6));

        assertFailed(firstWrite, false, "within 10 s");
        assertThat(getSentIds()).containsExactly(List.of("b"));
    }

    @Test
    void dispatcherClosesOnlyWhenIdle() {
        long idleTimeoutNanos = Duration.ofMinutes(1).toNanos();
        submitFromCurrentThread(createScheduleCommand("a"));
        assertThat(dispatcher.closeIfIdleFor(0)).isFalse();
        requests.get(0).succeed();
        assertThat(dispatcher.closeIfIdleFor(idleTimeoutNanos)).isFalse();

        clock.advance(Duration.ofSeconds(61));

        assertThat(dispatcher.closeIfIdleFor(idleTimeoutNanos)).isTrue();
        assertThat(dispatcher.submit(List.of(new PendingWrite(createScheduleCommand("b"))), false))
                .isFalse();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5})
    void writesApplyOnceAndInOrderPerIdDespiteFailuresAndRepartitioning(int seed) {
        Random random = new Random(seed);
        simulateRoundTrip(NETWORK_RTT);
        List<PendingWrite> writes = new ArrayList<>();
        List<WriteCommand> appliedCommands = new ArrayList<>();
        int partitionCount = 1;
        int maxInFlightCount = 0;
        Map<String, Long> nextSequencesByClientId = new HashMap<>();

        while (writes.size() < 300 || !writes.stream().allMatch(PendingWrite::isDone)) {
            if (writes.size() < 300 && random.nextBoolean()) {
                writes.add(submitFromNewThread(
                        WriteCommand.reschedule("m" + random.nextInt(12), DueTime.atEvenIfPast(writes.size()))));
            } else if (random.nextInt(40) == 0) {
                partitionCount = 1 + partitionCount % 3;
                openResult = createStubPartitions(partitionCount);
            } else if (!requests.isEmpty()) {
                maxInFlightCount = Math.max(maxInFlightCount, requests.size());
                RecordedRequest request = requests.remove(random.nextInt(requests.size()));
                long nextSequence =
                        nextSequencesByClientId.getOrDefault(request.token().clientId(), 1L);
                if (request.token().sequence() < nextSequence) {
                    long savedCount = Math.min(
                            request.commands().size(),
                            nextSequence - request.token().sequence());
                    request.reply().complete(Collections.nCopies((int) savedCount, Outcome.CREATED));
                } else if (request.partitionCount() != partitionCount) {
                    request.fail(Kind.REPARTITIONED, false);
                } else if (random.nextInt(20) == 0) {
                    request.fail(Kind.TRANSIENT, false);
                } else if (request.token().sequence() > nextSequence) {
                    request.reply().complete(List.of());
                } else {
                    nextSequencesByClientId.put(
                            request.token().clientId(),
                            request.token().sequence() + request.commands().size());
                    appliedCommands.addAll(request.commands());
                    if (random.nextInt(10) == 0) {
                        request.fail(Kind.TRANSIENT, true);
                    } else {
                        request.succeed();
                    }
                }
            }
            clock.advance(NETWORK_RTT);
        }

        assertThat(maxInFlightCount).isGreaterThan(2);
        assertThat(writes).noneMatch(PendingWrite::isCompletedExceptionally);
        assertThat(appliedCommands).hasSize(300).doesNotHaveDuplicates();
        for (int i = 0; i < 12; i++) {
            assertThat(appliedCommands)
                    .filteredOn("id", "m" + i)
                    .extracting(command -> command.dueTime().millis())
                    .isSorted();
        }
    }
}
