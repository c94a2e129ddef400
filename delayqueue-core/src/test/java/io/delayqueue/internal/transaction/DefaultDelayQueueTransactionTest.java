package io.delayqueue.internal.transaction;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.delayqueue.DelayQueueException;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import io.delayqueue.QueueCounts;
import io.delayqueue.QueueSettings;
import io.delayqueue.Repeat;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.engine.RecordingHandler;
import io.delayqueue.internal.engine.Engine;
import io.delayqueue.internal.support.PendingCommits;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DefaultDelayQueueTransactionTest {

    private static final Duration ONE_HOUR = Duration.ofHours(1);

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    private final String queueCode = UUID.randomUUID().toString();
    private final RecordingHandler handler = new RecordingHandler(queueCode);

    @AutoClose
    private final DelayQueueEngine engine = DelayQueueEngine.builder(new RedisStore(REDIS.getClient()))
            .handler(String.class, handler)
            .queue(
                    "partitioned",
                    QueueSettings.DEFAULTS.toBuilder().partitions(4).build())
            .build();

    private final DelayQueueTransaction transaction = engine.transaction(ONE_HOUR);

    @Test
    void reschedulesOfLargeMessagesApplyAcrossMultipleScriptCalls() {
        List<String> ids = IntStream.range(0, 12).mapToObj(i -> "id" + i).toList();
        ids.forEach(id -> engine.service().schedule(queueCode, createMessage(id, "x".repeat(600_000))));
        ids.forEach(id -> transaction.reschedule(queueCode, id, Duration.ZERO));
        REDIS.executeCommand("CONFIG", "RESETSTAT");

        transaction.hold();
        transaction.release();
        PendingCommits.awaitAll();

        assertThat(REDIS.getInfoField("cmdstat_evalsha")).startsWith("calls=12,");
        assertThat(engine.count(queueCode).overdue()).isEqualTo(12);
        assertThat(engine.count(queueCode).held()).isZero();
    }

    @ParameterizedTest(name = "held from round {0}")
    @ValueSource(ints = {0, 3, 6})
    void committedWritesMatchNonTransactionalWrites(int holdRound) {
        RecordingHandler directHandler = new RecordingHandler(queueCode + "-direct");
        engine.handler(String.class, directHandler);
        Random random = new Random(holdRound);
        List<String> ids = IntStream.range(0, 120).mapToObj(i -> "id" + i).toList();
        for (String code : List.of(queueCode, directHandler.queueCode())) {
            engine.service()
                    .scheduleAll(
                            code,
                            ids.stream()
                                    .limit(60)
                                    .map(id -> createMessage(id, id + " old"))
                                    .toList());
        }
        for (int round = 0; round < 6; round++) {
            if (round == holdRound) {
                transaction.hold();
            }
            for (String id : ids) {
                int savepoint = transaction.savepoint();
                BiConsumer<DelayQueueService, String> operation = createRandomOperation(random, id, id + " " + round);
                operation.accept(transaction, queueCode);
                if (random.nextInt(3) == 0) {
                    transaction.rollbackTo(savepoint);
                } else {
                    operation.accept(engine.service(), directHandler.queueCode());
                }
            }
        }
        transaction.hold();
        transaction.release();

        deliverDueMessages();
        assertThat(handler.getPayloads()).isNotEmpty().containsExactlyInAnyOrderElementsOf(directHandler.getPayloads());
        for (String id : ids) {
            assertThat(engine.service().reschedule(queueCode, id, Duration.ZERO))
                    .isEqualTo(engine.service().reschedule(directHandler.queueCode(), id, Duration.ZERO));
        }
        deliverDueMessages();
        assertThat(handler.getPayloads()).containsExactlyInAnyOrderElementsOf(directHandler.getPayloads());
        assertThat(engine.count(queueCode)).isEqualTo(QueueCounts.EMPTY);
    }

    private static BiConsumer<DelayQueueService, String> createRandomOperation(
            Random random, String id, String payload) {
        Duration delay = random.nextBoolean() ? Duration.ZERO : ONE_HOUR;
        DelayedMessage message = createMessage(id, payload).after(delay);
        return switch (random.nextInt(6)) {
            case 0 -> (service, code) -> service.schedule(code, message);
            case 1 -> (service, code) -> service.cancel(code, id);
            case 2, 3 -> (service, code) -> service.schedule(code, message.ifAbsent());
            default -> (service, code) -> service.reschedule(code, id, delay);
        };
    }

    @ParameterizedTest(name = "held from the start: {0}")
    @ValueSource(booleans = {false, true})
    void inDoubtReleaseOmitsSupersededAndRolledBackWrites(boolean holdBeforeWrites) {
        DelayQueueTransaction abandonedTransaction = engine.transaction(Duration.ofMillis(1));
        if (holdBeforeWrites) {
            abandonedTransaction.hold();
        }
        abandonedTransaction.schedule(queueCode, createMessage("replaced", "first"));
        abandonedTransaction.schedule(queueCode, createMessage("replaced", "second"));
        abandonedTransaction.schedule(queueCode, createMessage("cancelled", "cancelled"));
        abandonedTransaction.cancel(queueCode, "cancelled");
        abandonedTransaction.schedule(
                queueCode, createMessage("moved", "moved").after(ONE_HOUR).ifAbsent());
        abandonedTransaction.reschedule(queueCode, "moved", ONE_HOUR);
        abandonedTransaction.reschedule(queueCode, "moved", Duration.ZERO);
        int savepoint = abandonedTransaction.savepoint();
        abandonedTransaction.schedule(queueCode, createMessage("undone", "undone"));
        abandonedTransaction.cancel(queueCode, "replaced");
        abandonedTransaction.rollbackTo(savepoint);
        abandonedTransaction.hold();

        await().atMost(RecordingHandler.TIMEOUT)
                .until(() -> Engine.unwrap(engine).processNext(Runnable::run) < 0
                        && engine.count(queueCode).equals(QueueCounts.EMPTY));
        assertThat(handler.getPayloads()).containsExactlyInAnyOrder("second", "moved");
        assertThat(handler.getReceivedMessages())
                .allMatch(received -> received.delivery().inDoubt());
    }

    @Test
    void commitUsesTwoRoundTripsPerPartition() {
        // Opens the queues and loads the script.
        for (int i = 0; i < 50; i++) {
            engine.service().cancel(queueCode, "id" + i);
            engine.service().cancel("partitioned", "id" + i);
        }
        REDIS.executeCommand("CONFIG", "RESETSTAT");
        for (int i = 0; i < 50; i++) {
            transaction.schedule(queueCode, createMessage("id" + i, "x"));
            transaction.schedule("partitioned", createMessage("id" + i, "x"));
            transaction.reschedule("partitioned", "id" + i, ONE_HOUR);
            transaction.cancel("partitioned", "other" + i);
        }
        assertThat(getScriptCallCount()).isZero();
        transaction.hold();
        assertThat(getScriptCallCount()).isEqualTo(1 + 4);
        transaction.release();
        PendingCommits.awaitAll();
        assertThat(getScriptCallCount()).isEqualTo(2 * (1 + 4));
        assertThat(engine.count("partitioned").waiting()).isEqualTo(50);
    }

    @Test
    void commitOfOneDelayedMessageUsesAtMost15RedisCommands() {
        engine.service()
                .schedule(queueCode, createMessage("to load the script", "x").after(ONE_HOUR));
        transaction.schedule(queueCode, createMessage("a", "x").after(ONE_HOUR));
        REDIS.executeCommand("CONFIG", "RESETSTAT");

        transaction.hold();
        transaction.release();
        PendingCommits.awaitAll();

        assertThat(getCommandCount("(?!eval|config|info|ping)")).isLessThanOrEqualTo(15);
    }

    @Test
    void discardBeforeHoldEndsTransactionWithoutScriptCalls() {
        REDIS.executeCommand("CONFIG", "RESETSTAT");
        assertThat(transaction.schedule(queueCode, createMessage("a", "a")).outcome())
                .isEqualTo(Outcome.DEFERRED);
        transaction.discard();
        transaction.release();

        assertThat(getScriptCallCount()).isZero();
        assertThatIllegalStateException().isThrownBy(() -> transaction.cancel(queueCode, "a"));
    }

    @Test
    void groupMessagesWithEqualDueTimeFollowEffectiveWriteOrder() {
        Instant dueAt = Instant.now();
        for (String id : List.of("c", "b", "a", "c")) {
            transaction.schedule(queueCode, createMessage(id, id).group("g").at(dueAt));
        }
        transaction.schedule(
                queueCode, createMessage("b", "ignored").group("g").at(dueAt).ifAbsent());
        transaction.hold();
        transaction.release();

        deliverDueMessages();
        assertThat(handler.getPayloads()).containsExactly("b", "a", "c");
    }

    @ParameterizedTest(name = "after a cancel: {0}")
    @ValueSource(booleans = {false, true})
    void equalRuleKeepsNextFireTimeUnlessCancelled(boolean cancel) {
        DelayedMessage dailyMessage = createMessage("a", "a").repeat(Repeat.every(Duration.ofDays(1)));
        engine.service().schedule(queueCode, dailyMessage.after(ONE_HOUR));
        if (cancel) {
            transaction.cancel(queueCode, "a");
        }
        transaction.schedule(queueCode, dailyMessage);
        transaction.hold();
        transaction.release();

        deliverDueMessages();
        assertThat(handler.getPayloads()).hasSize(cancel ? 1 : 0);
    }

    @Test
    void releaseWithoutHoldAppliesAllWrites() {
        transaction.schedule(queueCode, createMessage("a", "a"));
        transaction.release();

        deliverDueMessages();
        assertThat(handler.getPayloads()).containsExactly("a");
    }

    @Test
    void failedWriteAfterHoldIsExcludedFromCommit() {
        transaction.schedule(queueCode, createMessage("a", "first"));
        transaction.hold();
        REDIS.executeCommand("CONFIG", "SET", "maxmemory", "1");
        try {
            assertThatThrownBy(() -> transaction.schedule(queueCode, createMessage("a", "rejected")))
                    .isInstanceOf(DelayQueueException.class);
        } finally {
            REDIS.executeCommand("CONFIG", "SET", "maxmemory", "0");
        }
        transaction.release();

        deliverDueMessages();
        assertThat(handler.getPayloads()).containsExactly("first");
    }

    @Test
    void rejectsWritesAboveSizeLimit() {
        List<DelayedMessage> largeMessages = Collections.nCopies(130, DelayedMessage.of("x".repeat(1_040_000)));
        transaction.scheduleAll(queueCode, largeMessages);

        assertThatIllegalArgumentException()
                .isThrownBy(() -> transaction.scheduleAll(queueCode, largeMessages))
                .withMessageContaining("256 MB");
        assertThat(transaction.savepoint()).isEqualTo(130);
    }

    private static DelayedMessage createMessage(String id, String payload) {
        return DelayedMessage.of(payload).id(id);
    }

    /**
     * Delivers all due messages. Due times are rounded up to a millisecond, so it waits for a later sentinel message.
     */
    private void deliverDueMessages() {
        RecordingHandler sentinelHandler = new RecordingHandler("last-" + UUID.randomUUID());
        engine.handler(String.class, sentinelHandler);
        engine.service().schedule(sentinelHandler.queueCode(), "", Duration.ofMillis(2));
        await().atMost(RecordingHandler.TIMEOUT)
                .pollInterval(Duration.ofMillis(1))
                .until(() -> {
                    boolean allDue = !sentinelHandler.getReceivedMessages().isEmpty();
                    return Engine.unwrap(engine).processNext(Runnable::run) < 0 && allDue;
                });
    }

    private static long getScriptCallCount() {
        return getCommandCount("eval");
    }

    private static long getCommandCount(String namePattern) {
        return String.valueOf(REDIS.executeCommand("INFO", "commandstats"))
                .lines()
                .filter(line -> line.matches("cmdstat_" + namePattern + ".*"))
                .mapToLong(line -> Long.parseLong(line.replaceAll(".*:calls=(\\d+),.*", "$1")))
                .sum();
    }
}
