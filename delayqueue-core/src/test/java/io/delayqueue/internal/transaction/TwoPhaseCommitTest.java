package io.delayqueue.internal.transaction;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.delayqueue.DelayQueueException;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.GiveUpException;
import io.delayqueue.Outcome;
import io.delayqueue.QueueCounts;
import io.delayqueue.QueueSettings;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.engine.RecordingHandler;
import io.delayqueue.internal.support.AsyncTransaction;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.FaultProxy;
import io.delayqueue.testbed.PausedCommand;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests hold, release and discard when Redis is slow, at maxmemory or unreachable, and under interrupts. */
class TwoPhaseCommitTest {

    private static final Duration ONE_HOUR = Duration.ofHours(1);

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    @AutoClose
    static final FaultProxy PROXY = FaultProxy.start(REDIS);

    private final String queueCode = UUID.randomUUID().toString();
    private final RecordingHandler handler = new RecordingHandler(queueCode);

    @AutoClose
    private final DelayQueueEngine engine = DelayQueueEngine.builder(new RedisStore(PROXY.getClient()))
            .queue(queueCode, QueueSettings.DEFAULTS.toBuilder().partitions(3).build())
            .build();

    /** A second instance, which connects to Redis directly and not through the fault proxy. */
    @AutoClose
    private final DelayQueueEngine otherEngine = DelayQueueEngine.builder(new RedisStore(REDIS.getClient()))
            .queue(queueCode, QueueSettings.DEFAULTS.toBuilder().partitions(3).build())
            .handler(String.class, handler)
            .build();

    private final DelayQueueTransaction transaction = engine.transaction(ONE_HOUR);

    @AfterEach
    void clearFaults() {
        PROXY.clearFaults();
        REDIS.executeCommand("CONFIG", "SET", "maxmemory", "0");
    }

    @Test
    void insertOnlyReleaseIsAsynchronousButVisibleToLaterWrites() {
        transaction.schedule(queueCode, createMessage("new"));
        transaction.hold();
        PausedCommand pausedRelease = PROXY.pauseNextCommand(queueCode);

        transaction.release();

        pausedRelease.awaitPaused();
        assertThat(countFromAnotherThread().held()).isOne();
        CompletableFuture<?> secondSchedule = engine.service().scheduleAsync(queueCode, createMessage("new"));
        pausedRelease.resumeAndAwaitReply();
        assertThat(secondSchedule)
                .succeedsWithin(RecordingHandler.TIMEOUT)
                .hasFieldOrPropertyWithValue("outcome", Outcome.REPLACED);
    }

    @ParameterizedTest
    @ValueSource(strings = {"find", "count", "admin"})
    void releaseIsVisibleToLaterReadsOnSameThread(String readOperation) {
        transaction.schedule(queueCode, createMessage("new"));
        transaction.hold();
        StoreAdmin directAdmin = new StoreAdmin(new RedisStore(REDIS.getClient()).admin());
        otherEngine.count(queueCode);
        PROXY.setDelay(Duration.ofMillis(200));

        transaction.release();

        switch (readOperation) {
            case "find" ->
                assertThat(otherEngine.service().find(queueCode, "new")).isPresent();
            case "count" -> assertThat(otherEngine.count(queueCode).waiting()).isOne();
            default ->
                assertThat(directAdmin.waiting(queueCode, null, 9).messages()).hasSize(1);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"cancel", "reschedule", "replace", "replace a held message"})
    void releaseThatModifiesExistingMessageIsAsynchronousButVisibleToItsThread(String operation) {
        if (operation.endsWith("held message")) {
            DelayQueueTransaction earlierTransaction = engine.transaction(ONE_HOUR);
            earlierTransaction.schedule(queueCode, createMessage("old"));
            earlierTransaction.hold();
        } else {
            engine.service().schedule(queueCode, createMessage("old"));
        }
        switch (operation) {
            case "cancel" -> transaction.cancel(queueCode, "old");
            case "reschedule" -> transaction.reschedule(queueCode, "old", ONE_HOUR);
            default -> transaction.schedule(queueCode, createMessage("old"));
        }
        transaction.hold();
        PausedCommand pausedRelease = PROXY.pauseNextCommand(queueCode);

        transaction.release();

        pausedRelease.awaitPaused();
        assertThat(countFromAnotherThread().held()).isOne();
        pausedRelease.resumeAndAwaitReply();
        assertThat(otherEngine.count(queueCode).held()).isZero();
    }

    @Test
    void commitOfHandlerForItsOwnIdDoesNotWaitButPrecedesSettlement() {
        CompletableFuture<PausedCommand> pausedRelease = new CompletableFuture<>();
        String ownQueueCode = UUID.randomUUID().toString();
        otherEngine.handler(String.class, new DelayQueueHandler<String>() {
            @Override
            public String queueCode() {
                return ownQueueCode;
            }

            @Override
            public void execute(String payload, Delivery delivery) {
                transaction.reschedule(ownQueueCode, delivery.id(), ONE_HOUR);
                transaction.hold();
                PausedCommand pausedCommand = PROXY.pauseNextCommand(ownQueueCode);
                transaction.release();
                pausedRelease.complete(pausedCommand);
            }
        });
        otherEngine.service().schedule(ownQueueCode, DelayedMessage.of("a").id("a"));
        otherEngine.start();
        assertThat(pausedRelease).succeedsWithin(RecordingHandler.TIMEOUT);
        pausedRelease.join().awaitPaused();
        await().during(Duration.ofMillis(200))
                .until(() -> otherEngine.count(ownQueueCode).running() == 1);

        pausedRelease.join().resumeAndAwaitReply();

        await().atMost(RecordingHandler.TIMEOUT)
                .until(() -> otherEngine.count(ownQueueCode).running() == 0);
        assertThat(otherEngine.count(ownQueueCode).waiting()).isOne();
    }

    @Test
    void shutdownSettlesAttemptWhoseRescheduleIsStillHeld() {
        String ownQueueCode = closeAfterHandlerHolds(code -> transaction.reschedule(code, "a", ONE_HOUR), false);

        assertThat(engine.count(ownQueueCode).running()).isZero();
        transaction.release();
        assertThat(engine.count(ownQueueCode).waiting()).isOne();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void shutdownCreatesNoDeadLetterWhileCancelIsHeld(boolean committed) {
        String ownQueueCode = closeAfterHandlerHolds(code -> transaction.cancel(code, "a"), true);

        if (committed) {
            transaction.release();
        } else {
            transaction.discard();
        }

        QueueCounts counts = engine.count(ownQueueCode);
        assertThat(counts.dead()).isZero();
        assertThat(counts.running()).isZero();
        assertThat(counts.waiting()).isEqualTo(committed ? 0 : 1);
    }

    /** Delivers the id "a" to a handler that holds {@code change}, closes its engine, and returns the queue code. */
    private String closeAfterHandlerHolds(Consumer<String> change, boolean handlerGivesUp) {
        CompletableFuture<?> heldFuture = new CompletableFuture<>();
        String ownQueueCode = UUID.randomUUID().toString();
        otherEngine.handler(String.class, new DelayQueueHandler<String>() {
            @Override
            public String queueCode() {
                return ownQueueCode;
            }

            @Override
            public void execute(String payload, Delivery delivery) {
                change.accept(ownQueueCode);
                transaction.hold();
                heldFuture.complete(null);
                if (handlerGivesUp) {
                    throw new GiveUpException("expected failure");
                }
            }
        });
        otherEngine.service().schedule(ownQueueCode, DelayedMessage.of("a").id("a"));
        otherEngine.start();
        assertThat(heldFuture).succeedsWithin(RecordingHandler.TIMEOUT);
        otherEngine.close();
        return ownQueueCode;
    }

    @Test
    void outcomeOfWriteAfterLargeCommitFollowsItsRelease() {
        transaction.scheduleAll(queueCode, createMessages(5_000));
        transaction.hold();

        transaction.release();

        assertThat(engine.service()
                        .schedule(queueCode, createMessage("id4999").ifAbsent())
                        .outcome())
                .isEqualTo(Outcome.KEPT);
    }

    @Test
    void outcomeOfWriteAfterCommitOfFewLargeMessagesFollowsItsRelease() {
        for (int i = 0; i < 12; i++) {
            transaction.schedule(
                    queueCode, DelayedMessage.of("x".repeat(600_000)).id("id" + i));
        }
        transaction.hold();
        PROXY.setDelay(Duration.ofMillis(100));

        transaction.release();

        assertThat(engine.service()
                        .schedule(queueCode, createMessage("id11").ifAbsent())
                        .outcome())
                .isEqualTo(Outcome.KEPT);
    }

    @Test
    void outcomesOfAsyncAndBlockingWritesAfterLargeAsyncCommitFollowItsRelease() {
        transaction.scheduleAll(queueCode, createMessages(3_000));
        transaction.hold();
        PROXY.setDelay(Duration.ofMillis(100));

        ((AsyncTransaction) transaction).releaseAsync().join();

        CompletableFuture<Outcome> cancel = engine.service().cancelAsync(queueCode, "id2999");
        assertThat(engine.service()
                        .schedule(queueCode, createMessage("id2998").ifAbsent())
                        .outcome())
                .isEqualTo(Outcome.KEPT);
        assertThat(cancel.join()).isEqualTo(Outcome.CANCELLED);
        assertThat(countFromAnotherThread().waiting()).isEqualTo(2_999);
    }

    @Test
    void largeCommitDoesNotWaitForItsReleaseButCloseDoes() {
        transaction.scheduleAll(queueCode, createMessages(3_000));
        transaction.hold();
        PausedCommand pausedRelease = PROXY.pauseNextCommand(queueCode);

        transaction.release();

        pausedRelease.awaitPaused();
        pausedRelease.resumeAndAwaitReply();
        engine.close();
        assertThat(countFromAnotherThread().waiting()).isEqualTo(3_000);
    }

    @Test
    void asyncCommitDoesNotWaitForItsReleaseButReadsOfAnyThreadDo() {
        transaction.schedule(queueCode, createMessage("new"));
        transaction.hold();
        otherEngine.count(queueCode);
        PROXY.setDelay(Duration.ofMillis(200));

        assertThat(((AsyncTransaction) transaction).releaseAsync()).isCompleted();

        assertThat(countFromAnotherThread().waiting()).isOne();
    }

    @Test
    void closeFlushesPendingReleases() {
        transaction.schedule(queueCode, createMessage("new"));
        transaction.hold();
        PROXY.setDelay(Duration.ofMillis(200));
        transaction.release();

        engine.close();

        assertThat(countFromAnotherThread().waiting()).isOne();
    }

    @Test
    void largeHoldOnOneQueueDoesNotBlockOtherQueues() {
        String secondQueueCode = UUID.randomUUID().toString();
        List.of(queueCode, secondQueueCode).forEach(code -> engine.service().cancel(code, "to open the queue"));
        transaction.scheduleAll(queueCode, createMessages(3_000));
        transaction.schedule(secondQueueCode, createMessage("second"));
        PausedCommand pausedCommand = PROXY.pauseNextCommand("id1100");

        CompletableFuture<Void> holdFuture = CompletableFuture.runAsync(transaction::hold);

        pausedCommand.awaitPaused();
        await().atMost(RecordingHandler.TIMEOUT)
                .until(() -> otherEngine.count(secondQueueCode).held() == 1);
        pausedCommand.resumeAndAwaitReply();
        holdFuture.join();
    }

    @ParameterizedTest(name = "committed: {0}")
    @ValueSource(booleans = {true, false})
    void interruptDoesNotAbortHoldReleaseOrDiscard(boolean committed) {
        engine.service().scheduleAll(queueCode, createMessages(5_000));
        createMessages(5_000)
                .forEach(message -> transaction.cancel(queueCode, message.id().orElseThrow()));

        Thread.currentThread().interrupt();
        transaction.hold();
        (committed ? (Runnable) transaction::release : (Runnable) transaction::discard).run();

        assertThat(Thread.interrupted()).isTrue();
        assertThat(otherEngine.count(queueCode).held()).isZero();
        assertThat(otherEngine.count(queueCode).waiting()).isEqualTo(committed ? 0 : 5_000);
    }

    @ParameterizedTest(name = "the write after the hold {0} the message")
    @ValueSource(strings = {"replaces", "reschedules"})
    void writeAfterHoldRejectedAtMaxmemoryKeepsFirstHold(String operationName) {
        transaction.schedule(queueCode, DelayedMessage.of("first").id("a"));
        transaction.hold();
        REDIS.executeCommand("CONFIG", "SET", "maxmemory", "1");
        Consumer<DelayQueueService> operation = operationName.equals("reschedules")
                ? service -> service.reschedule(queueCode, "a", ONE_HOUR)
                : service -> service.schedule(queueCode, createMessage("a"));

        assertThatThrownBy(() -> operation.accept(transaction)).isInstanceOf(DelayQueueException.class);

        assertThat(otherEngine.count(queueCode).held()).isOne();
        transaction.hold();
        transaction.release();
        assertDelivered("first");
    }

    @Test
    void partiallyRejectedSavepointRollbackAppliesNoRolledBackWrite() {
        transaction.schedule(queueCode, DelayedMessage.of("first").id("a"));
        engine.service().schedule(queueCode, DelayedMessage.of("old").id("old"));
        transaction.hold();
        int savepoint = transaction.savepoint();
        transaction.cancel(queueCode, "a");
        transaction.cancel(queueCode, "old");
        REDIS.executeCommand("CONFIG", "SET", "maxmemory", "1");

        transaction.rollbackTo(savepoint);

        // The first message cannot be held again, so the commit must not go ahead.
        assertThatThrownBy(transaction::hold).hasMessageContaining("Redis is full");
        REDIS.executeCommand("CONFIG", "SET", "maxmemory", "0");
        transaction.hold();
        transaction.release();
        assertDelivered("first", "old");
    }

    @Test
    void noMessageIsDeliveredWhileHoldExceedsTimeout() {
        DelayQueueTransaction slowTransaction = engine.transaction(Duration.ofSeconds(2));
        slowTransaction.scheduleAll(
                queueCode,
                IntStream.range(0, 8_500).mapToObj(DelayedMessage::of).toList());
        engine.service().cancel(queueCode, "to open the queue");
        otherEngine.start();
        // The hold takes nine round trips, which together exceed the 2 s timeout.
        PROXY.setDelay(Duration.ofMillis(150));

        slowTransaction.hold();

        assertThat(otherEngine.count(queueCode).held()).isEqualTo(8_500);
        PROXY.clearFaults();
        slowTransaction.discard();
        assertThat(otherEngine.count(queueCode)).isEqualTo(QueueCounts.EMPTY);
        assertThat(handler.getReceivedMessages()).isEmpty();
    }

    @Test
    void heldMessagesBecomeInDoubtAfterHeartbeatStops() {
        DelayQueueTransaction slowTransaction = engine.transaction(Duration.ofSeconds(2));
        IntStream.range(0, 9).forEach(i -> slowTransaction.schedule(queueCode, "m", Duration.ZERO));
        slowTransaction.keepHeld();
        slowTransaction.hold();
        otherEngine.start();
        await().during(Duration.ofSeconds(3))
                .atMost(RecordingHandler.TIMEOUT)
                .until(() -> otherEngine.count(queueCode).held() == 9);

        slowTransaction.leaveInDoubt();

        await().atMost(RecordingHandler.TIMEOUT)
                .until(() -> handler.getReceivedMessages().size() == 9);
        assertThat(handler.getReceivedMessages())
                .allMatch(received -> received.delivery().inDoubt());
    }

    @Test
    @Tag("slow")
    void discardIsRetriedAfterOutage() {
        transaction.schedule(queueCode, createMessage("new"));
        transaction.hold();
        PROXY.refuseConnections();

        transaction.discard();

        assertThat(otherEngine.count(queueCode).held()).isOne();
        PROXY.clearFaults();
        await().atMost(RecordingHandler.TIMEOUT)
                .until(() -> otherEngine.count(queueCode).equals(QueueCounts.EMPTY));
    }

    private void assertDelivered(String... payloads) {
        otherEngine.start();
        await().atMost(RecordingHandler.TIMEOUT)
                .until(() -> otherEngine.count(queueCode).equals(QueueCounts.EMPTY));
        assertThat(handler.getPayloads()).containsExactlyInAnyOrder(payloads);
        assertThat(handler.getReceivedMessages())
                .noneMatch(received -> received.delivery().inDoubt());
    }

    /** Counts on another thread, since a read on the test thread would first wait for its asynchronous releases. */
    private QueueCounts countFromAnotherThread() {
        return CompletableFuture.supplyAsync(() -> otherEngine.count(queueCode), task -> new Thread(task).start())
                .join();
    }

    private static List<DelayedMessage> createMessages(int count) {
        return IntStream.range(0, count).mapToObj(i -> createMessage("id" + i)).toList();
    }

    private static DelayedMessage createMessage(String id) {
        return DelayedMessage.of(id).id(id).after(ONE_HOUR);
    }
}
