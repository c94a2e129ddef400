package io.delayqueue.internal.store;

import static io.delayqueue.Outcome.CANCELLED;
import static io.delayqueue.Outcome.CREATED;
import static io.delayqueue.Outcome.DEFERRED;
import static io.delayqueue.Outcome.KEPT;
import static io.delayqueue.Outcome.NOT_FOUND;
import static io.delayqueue.Outcome.REPLACED;
import static io.delayqueue.Outcome.RESCHEDULED;
import static io.delayqueue.Outcome.RUNNING;
import static io.delayqueue.internal.store.PartitionClient.IN_ONE_HOUR;
import static io.delayqueue.internal.store.PartitionClient.LONG_DURATION;
import static io.delayqueue.internal.store.PartitionClient.createBody;
import static io.delayqueue.internal.store.PartitionClient.getPayloadText;
import static io.delayqueue.internal.store.PartitionClient.scheduleLater;
import static io.delayqueue.internal.store.PartitionClient.scheduleNow;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import io.delayqueue.DelayQueueException;
import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.QueueCounts;
import io.delayqueue.RateLimit;
import io.delayqueue.internal.store.RecoveryResult.RecoveredMessage;
import io.delayqueue.internal.store.RecoveryResult.RecoveryOutcome;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.Settlement.SettlementResult;
import io.delayqueue.internal.store.WriteCommand.Kind;
import io.delayqueue.internal.store.WriteCommand.TransactionRef;
import io.delayqueue.internal.support.retry.Retrier;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The contract tests of {@link Store} and {@link Partition}. Each store implementation has a subclass. */
public abstract class StoreContract {

    private static final Duration SHORT_DURATION = Duration.ofMillis(20);

    final String queueCode = "q-" + UUID.randomUUID();
    Store store;
    protected PartitionClient partitionClient;

    /** Creates a store that shares its data with the other stores that this test has created. */
    protected abstract Store createStore();

    /** Returns once the store's clock has advanced by at least {@code duration}. */
    protected void advanceTime(Duration duration) {
        long targetMillis = partitionClient.currentTimeMillis() + duration.toMillis() + 1;
        await().pollInSameThread()
                .pollInterval(Duration.ofMillis(2))
                .until(() -> partitionClient.currentTimeMillis() >= targetMillis);
    }

    @BeforeEach
    void openStore() {
        store = createStore();
        partitionClient = new PartitionClient(
                Retrier.retryAndWait(() -> store.openQueue(queueCode, null)).get(0));
    }

    @AfterEach
    void closeStore() {
        store.close();
    }

    private ClaimedMessage scheduleAndClaim(String id) {
        partitionClient.write(scheduleNow(id, "old"));
        return partitionClient.claimOne();
    }

    private List<String> claimDuePayloads() {
        return partitionClient.claimAll().stream()
                .map(PartitionClient::getPayloadText)
                .toList();
    }

    @Nested
    class WriteOutcomes {

        @Test
        void writesToUnknownIdReturnNotFoundOrCreated() {
            assertThat(partitionClient.write(WriteCommand.cancel("a"))).isEqualTo(NOT_FOUND);
            assertThat(partitionClient.write(WriteCommand.reschedule("a", DueTime.NOW)))
                    .isEqualTo(NOT_FOUND);
            assertThat(partitionClient.write(scheduleNow("a", "1"))).isEqualTo(CREATED);
            assertThat(partitionClient.write(scheduleNow("b", "2").withKind(Kind.IF_ABSENT)))
                    .isEqualTo(CREATED);
            assertThat(claimDuePayloads()).containsExactly("1", "2");
        }

        @Test
        void writesToWaitingIdReturnReplacedKeptOrRescheduled() {
            partitionClient.write(scheduleLater("a", "1"));
            assertThat(partitionClient.write(scheduleLater("a", "2"))).isEqualTo(REPLACED);
            assertThat(partitionClient.write(scheduleNow("a", "3").withKind(Kind.IF_ABSENT)))
                    .isEqualTo(KEPT);
            assertThat(partitionClient.write(scheduleNow("a", "4").withKind(Kind.IF_ABSENT_OR_RUNNING)))
                    .isEqualTo(KEPT);
            assertThat(claimDuePayloads()).isEmpty();
            assertThat(partitionClient.write(WriteCommand.reschedule("a", DueTime.NOW)))
                    .isEqualTo(RESCHEDULED);
            assertThat(claimDuePayloads()).containsExactly("2");
        }

        @Test
        void cancelRemovesAllMessageState() {
            partitionClient.write(scheduleNow("a", "1"));
            assertThat(partitionClient.write(WriteCommand.cancel("a"))).isEqualTo(CANCELLED);
            assertThat(partitionClient.write(WriteCommand.cancel("a"))).isEqualTo(NOT_FOUND);
            assertThat(partitionClient.countMessages()).isEqualTo(QueueCounts.EMPTY);
        }

        @Test
        void batchAppliesCommandsInOrder() {
            assertThat(partitionClient.writeAll(List.of(
                            scheduleNow("a", "1"),
                            WriteCommand.cancel("a"),
                            scheduleLater("a", "2"),
                            WriteCommand.reschedule("a", DueTime.NOW),
                            scheduleNow("b", "3"),
                            scheduleNow("b", "4"),
                            WriteCommand.cancel("b"))))
                    .containsExactly(CREATED, CANCELLED, CREATED, RESCHEDULED, CREATED, REPLACED, CANCELLED);
            assertThat(claimDuePayloads()).containsExactly("2");
            assertThat(partitionClient.countMessages().running()).isEqualTo(1);
        }

        @Test
        void replaceResetsAttemptCountAndRescheduleKeepsIt() {
            partitionClient.settle(scheduleAndClaim("a"), Disposition.RETRY);
            partitionClient.write(WriteCommand.reschedule("a", DueTime.NOW));
            ClaimedMessage second = partitionClient.claimOne();
            assertThat(second.attemptHistory().attemptCount()).isEqualTo(1);
            partitionClient.settle(second, Disposition.RETRY);
            partitionClient.write(scheduleNow("a", "new"));
            assertThat(partitionClient.claimOne().attemptHistory()).isEqualTo(AttemptHistory.NONE);
        }

        @Test
        void deadLetterDoesNotReserveId() {
            partitionClient.settle(scheduleAndClaim("a"), Disposition.DEAD);
            assertThat(partitionClient.write(WriteCommand.cancel("a"))).isEqualTo(NOT_FOUND);
            assertThat(partitionClient.write(scheduleNow("a", "new").withKind(Kind.IF_ABSENT)))
                    .isEqualTo(CREATED);
            partitionClient.settle(partitionClient.claimOne(), Disposition.DEAD);
            assertThat(partitionClient.countMessages().dead()).isEqualTo(2);
        }
    }

    @Nested
    class WritesToRunningMessage {

        @ParameterizedTest
        @EnumSource
        void pendingReplacementBecomesClaimableAfterAnyDisposition(Disposition disposition) {
            ClaimedMessage originalClaim = scheduleAndClaim("a");
            assertThat(partitionClient.write(scheduleNow("a", "new"))).isEqualTo(REPLACED);
            assertThat(claimDuePayloads()).isEmpty();
            assertThat(partitionClient.settle(originalClaim, disposition)).isEqualTo(SettlementResult.SUPERSEDED);
            assertThat(partitionClient.claimAll())
                    .extracting(PartitionClient::getPayloadText, ClaimedMessage::attemptHistory)
                    .containsExactly(tuple("new", AttemptHistory.NONE));
            assertThat(partitionClient.countMessages().dead()).isZero();
        }

        @ParameterizedTest
        @EnumSource
        void cancelledMessageIsRemovedAfterAnyDisposition(Disposition disposition) {
            ClaimedMessage originalClaim = scheduleAndClaim("a");
            partitionClient.write(scheduleNow("a", "new"));
            assertThat(partitionClient.write(WriteCommand.cancel("a"))).isEqualTo(RUNNING);
            assertThat(partitionClient.write(WriteCommand.cancel("a"))).isEqualTo(RUNNING);
            assertThat(partitionClient.write(WriteCommand.reschedule("a", DueTime.NOW)))
                    .isEqualTo(NOT_FOUND);
            partitionClient.settle(originalClaim, disposition);
            assertThat(partitionClient.countMessages()).isEqualTo(QueueCounts.EMPTY);
        }

        @Test
        void rescheduleCausesRedelivery() {
            ClaimedMessage originalClaim = scheduleAndClaim("a");
            assertThat(partitionClient.write(WriteCommand.reschedule("a", IN_ONE_HOUR)))
                    .isEqualTo(RUNNING);
            assertThat(partitionClient.write(WriteCommand.reschedule("a", DueTime.NOW)))
                    .isEqualTo(RUNNING);
            partitionClient.settle(originalClaim, Disposition.DONE);
            assertThat(claimDuePayloads()).containsExactly("old");
        }

        @Test
        void ifAbsentCreatesOnlyAfterCancelOrFromCurrentHandler() {
            ClaimedMessage claimA = scheduleAndClaim("a");
            ClaimedMessage claimB = scheduleAndClaim("b");
            assertThat(partitionClient.write(scheduleNow("a", "1").withKind(Kind.IF_ABSENT)))
                    .isEqualTo(KEPT);
            assertThat(partitionClient.write(scheduleNow("a", "2").withKind(Kind.IF_ABSENT_OR_RUNNING)))
                    .isEqualTo(CREATED);
            assertThat(partitionClient.write(scheduleNow("a", "3").withKind(Kind.IF_ABSENT_OR_RUNNING)))
                    .isEqualTo(KEPT);
            partitionClient.write(WriteCommand.cancel("b"));
            assertThat(partitionClient.write(scheduleNow("b", "4").withKind(Kind.IF_ABSENT)))
                    .isEqualTo(CREATED);
            partitionClient.settle(claimA, Disposition.DONE);
            partitionClient.settle(claimB, Disposition.DONE);
            assertThat(claimDuePayloads()).containsExactly("2", "4");
        }
    }

    @Nested
    class Claims {

        @Test
        void claimsAreOrderedByDueTimeThenId() {
            partitionClient.writeAll(List.of(
                    WriteCommand.schedule("z", DueTime.atEvenIfPast(1000), createBody("")),
                    WriteCommand.schedule("b", DueTime.atEvenIfPast(2000), createBody("")),
                    WriteCommand.schedule("a", DueTime.atEvenIfPast(2000), createBody("")),
                    WriteCommand.schedule("past", DueTime.atOrNow(Instant.EPOCH), createBody("")),
                    scheduleLater("later", "")));
            assertThat(partitionClient.claim(3, LONG_DURATION))
                    .extracting(ClaimedMessage::id)
                    .containsExactly("z", "a", "b");
            assertThat(partitionClient.claimAll())
                    .extracting(ClaimedMessage::id)
                    .containsExactly("past");
        }

        @Test
        void resultReportsTimeUntilNextDueMessage() {
            ClaimRequest singleClaimRequest = ClaimRequest.of(1, LONG_DURATION);
            assertThat(partitionClient
                            .settleAndClaim(List.of(), singleClaimRequest)
                            .waitMicros())
                    .isEqualTo(-1);
            long dueMillis = partitionClient.currentTimeMillis() + 60_000;
            partitionClient.write(WriteCommand.schedule("a", DueTime.atEvenIfPast(dueMillis), createBody("")));
            SettleAndClaimResult result = partitionClient.settleAndClaim(List.of(), singleClaimRequest);
            assertThat(result.claims()).isEmpty();
            assertThat(result.nowMicros() + result.waitMicros()).isBetween(dueMillis * 1000 - 2, dueMillis * 1000 + 2);
        }

        @Test
        void claimPreservesArbitraryIdHeadersAndPayload() {
            String id = "订单 {x}\u0000\n\uD83D\uDE00";
            MessageBody body = new MessageBody(Map.of("trace", "é", "empty", ""), new byte[] {0, 1, -1, 13, 10});
            partitionClient.write(WriteCommand.schedule(id, DueTime.NOW, body));
            partitionClient.settle(partitionClient.claimOne(), Disposition.RETRY);
            ClaimedMessage claim = partitionClient.claimOne();
            assertThat(claim.id()).isEqualTo(id);
            assertThat(claim.body().headers()).isEqualTo(body.headers());
            assertThat(claim.body().payload()).isEqualTo(body.payload());
        }

        @Test
        void claimAndSettleSupportMaxBatchSize() {
            partitionClient.writeAll(IntStream.range(0, Partition.MAX_BATCH_SIZE)
                    .mapToObj(i -> scheduleNow("m" + i, ""))
                    .toList());
            List<ClaimedMessage> first = partitionClient.claimAll();
            List<ClaimedMessage> second = partitionClient.claimAll();
            assertThat(first).hasSize(ClaimRequest.MAX_LIMIT);
            List<Settlement> settlements = new ArrayList<>();
            second.forEach(claim ->
                    settlements.add(PartitionClient.createSettlement(claim, Disposition.RETRY, IN_ONE_HOUR, "boom")));
            first.forEach(claim -> settlements.add(
                    Math.min(2 * claim.position(), settlements.size()), PartitionClient.createDoneSettlement(claim)));
            assertThat(partitionClient
                            .settleAndClaim(settlements, ClaimRequest.of(0, LONG_DURATION))
                            .settlementResults())
                    .hasSize(Partition.MAX_BATCH_SIZE)
                    .containsOnly(SettlementResult.APPLIED);
            assertThat(partitionClient.countMessages())
                    .extracting(QueueCounts::waiting, QueueCounts::running)
                    .containsExactly((long) second.size(), 0L);
        }

        @Test
        void dispositionsUpdateAttemptHistory() {
            partitionClient.settle(scheduleAndClaim("a"), Disposition.RETRY);
            partitionClient.settle(partitionClient.claimOne(), Disposition.POSTPONE);
            partitionClient.settle(partitionClient.claimOne(), Disposition.INTERRUPTED);
            ClaimedMessage claim = partitionClient.claimOne();
            partitionClient.settle(Settlement.atOriginalDueTime(claim, Disposition.REQUEUE));
            ClaimedMessage redeliveredClaim = partitionClient.claimOne();
            assertThat(redeliveredClaim.dueMillis()).isEqualTo(claim.dueMillis());
            assertThat(redeliveredClaim.attemptHistory())
                    .extracting(AttemptHistory::attemptCount, AttemptHistory::failureCount, AttemptHistory::error)
                    .containsExactly(2, 1, "boom");
        }

        @Test
        void duplicateSettlementIsRejected() {
            partitionClient.writeAll(List.of(scheduleNow("a", "old"), scheduleNow("b", "")));
            ClaimedMessage claimA = partitionClient.claimAll().get(0);
            partitionClient.settle(claimA, Disposition.DONE);
            partitionClient.write(scheduleNow("a", "new"));
            assertThat(partitionClient.settle(claimA, Disposition.DONE)).isEqualTo(SettlementResult.LEASE_LOST);
            assertThat(claimDuePayloads()).containsExactly("new");
        }

        @Test
        void rateLimitDelaysNextClaim() {
            partitionClient.writeAll(List.of(scheduleNow("a", ""), scheduleNow("b", "")));
            ClaimRequest rateLimitedRequest = ClaimRequest.of(10, LONG_DURATION)
                    .withRateLimit(RateLimitParams.of(new RateLimit(1, Duration.ofHours(1)), 0, 1));
            assertThat(partitionClient
                            .settleAndClaim(List.of(), rateLimitedRequest)
                            .claims())
                    .hasSize(1);
            SettleAndClaimResult second =
                    new PartitionClient(partitionClient.partition).settleAndClaim(List.of(), rateLimitedRequest);
            assertThat(second.claims()).isEmpty();
            assertThat(second.waitMicros()).isGreaterThan(Duration.ofMinutes(59).toNanos() / 1000);
        }

        @Test
        void increasedRateLimitAppliesImmediately() {
            partitionClient.writeAll(List.of(scheduleNow("a", ""), scheduleNow("b", "")));
            partitionClient.settleAndClaim(
                    List.of(),
                    ClaimRequest.of(1, LONG_DURATION)
                            .withRateLimit(RateLimitParams.of(new RateLimit(1, Duration.ofHours(1)), 0, 1)));
            ClaimRequest higherRateRequest = ClaimRequest.of(0, LONG_DURATION)
                    .withRateLimit(RateLimitParams.of(new RateLimit(100, Duration.ofSeconds(1)), 0, 1));

            assertThat(partitionClient
                            .settleAndClaim(List.of(), higherRateRequest)
                            .waitMicros())
                    .isLessThan(11_000);
            advanceTime(SHORT_DURATION);
            assertThat(partitionClient
                            .settleAndClaim(List.of(), higherRateRequest.withLimit(1))
                            .claims())
                    .hasSize(1);
        }

        @Test
        void scheduledForIsKeptByRetryAndResetByReschedule() {
            partitionClient.write(
                    WriteCommand.schedule("a", DueTime.atOrNow(Instant.ofEpochMilli(1000)), createBody("")));
            ClaimedMessage first = partitionClient.claimOne();
            partitionClient.settle(first, Disposition.RETRY);
            partitionClient.settle(partitionClient.claimOne(), Disposition.POSTPONE);
            ClaimedMessage third = partitionClient.claimOne();
            assertThat(first.dueMillis()).isGreaterThan(1000);
            assertThat(List.of(first, third)).allMatch(claim -> claim.scheduledForMillis() == 1000);

            partitionClient.settle(third, Disposition.RETRY);
            partitionClient.write(WriteCommand.reschedule("a", DueTime.atOrNow(Instant.ofEpochMilli(2000))));
            ClaimedMessage rescheduledClaim = partitionClient.claimOne();
            assertThat(rescheduledClaim.scheduledForMillis()).isEqualTo(2000);

            partitionClient.settle(rescheduledClaim, Disposition.RETRY);
            partitionClient.write(WriteCommand.reschedule("a", DueTime.atEvenIfPast(3000)));
            assertThat(partitionClient.claimOne().scheduledForMillis()).isEqualTo(3000);
        }

        @Test
        void expiredMessagesCountTowardNeitherLimitNorRateLimit() {
            partitionClient.writeAll(IntStream.range(0, 100)
                    .mapToObj(i -> WriteCommand.schedule("old" + i, DueTime.atEvenIfPast(1), createBody("")))
                    .toList());
            partitionClient.writeAll(List.of(scheduleNow("a", ""), scheduleNow("b", "")));
            ClaimRequest request = ClaimRequest.of(1, LONG_DURATION)
                    .withExpireAfter(LONG_DURATION)
                    .withRateLimit(RateLimitParams.of(new RateLimit(1, Duration.ofHours(1)), 0, 1));

            assertThat(partitionClient.settleAndClaim(List.of(), request).claims())
                    .hasSize(101)
                    .last()
                    .extracting(ClaimedMessage::id)
                    .isEqualTo("a");
        }

        @Test
        void deadLetterCallbackIsCreatedOnRequestAndDoesNotReserveId() {
            ClaimRequest request = ClaimRequest.of(1, LONG_DURATION).withDeadLetterCallbacks(true);
            Settlement deadSettlement =
                    PartitionClient.createSettlement(scheduleAndClaim("a"), Disposition.DEAD, DueTime.NOW, "boom");

            ClaimedMessage callbackClaim = partitionClient
                    .settleAndClaim(List.of(deadSettlement), request)
                    .claims()
                    .get(0);

            assertThat(callbackClaim.key().getKind()).isEqualTo(DeliveryKind.DEAD_LETTER_CALLBACK);
            assertThat(List.of(
                            callbackClaim.id(),
                            getPayloadText(callbackClaim),
                            callbackClaim.attemptHistory().error()))
                    .containsExactly("a", "old", "boom");
            assertThat(partitionClient.write(WriteCommand.cancel("a"))).isEqualTo(NOT_FOUND);
            partitionClient.settle(callbackClaim, Disposition.DONE);
            assertThat(partitionClient.countMessages()).isEqualTo(new QueueCounts(0, 0, 0, 0, 1, Duration.ZERO, false));
        }

        @Test
        void findPrefersWaitingOverRunningMessage() {
            Supplier<Optional<MessageSummary.State>> state =
                    () -> Retrier.retryAndWait(() -> partitionClient.partition.findMessage("a"))
                            .map(MessageSummary::state);
            assertThat(state.get()).isEmpty();
            ClaimedMessage runningClaim = scheduleAndClaim("a");
            assertThat(state.get()).contains(MessageSummary.State.RUNNING);
            partitionClient.write(scheduleNow("a", "new"));
            assertThat(state.get()).contains(MessageSummary.State.WAITING);
            partitionClient.settle(runningClaim, Disposition.DONE);
            partitionClient.settle(partitionClient.claimOne(), Disposition.DEAD);
            assertThat(state.get()).isEmpty();
        }

        @Test
        void newEarliestMessageWakesSubscribers() {
            AtomicBoolean wakeupReceived = new AtomicBoolean();
            try (Partition.Subscription subscription =
                    partitionClient.partition.subscribeToWakeups(() -> wakeupReceived.set(true))) {
                // The first wake-up may be caused by the subscription itself; the second can only be caused by a write.
                for (int iteration = 0; iteration < 2; iteration++) {
                    wakeupReceived.set(false);
                    await().pollInterval(SHORT_DURATION).until(() -> {
                        partitionClient.write(WriteCommand.cancel("a"));
                        partitionClient.write(scheduleNow("a", ""));
                        return wakeupReceived.get();
                    });
                }
            }
        }
    }

    @Nested
    class Leases {

        private List<RecoveredMessage> claimAndExpireLease(int limit) {
            partitionClient.claim(limit, SHORT_DURATION);
            advanceTime(SHORT_DURATION);
            return partitionClient.recoverExpired().recoveredMessages();
        }

        @Test
        void expiredLeaseRequeuesUnsettledMessagesWithoutCountingFailure() {
            partitionClient.writeAll(List.of(scheduleNow("a", ""), scheduleNow("b", ""), scheduleNow("c", "")));
            List<ClaimedMessage> claims = partitionClient.claimAll();
            partitionClient.settle(claims.get(0), Disposition.DONE);
            Retrier.retryAndWait(() ->
                    partitionClient.partition.renewLeases(List.of(claims.get(0).leaseId()), SHORT_DURATION));
            advanceTime(SHORT_DURATION);
            assertThat(partitionClient.recoverExpired().recoveredMessages())
                    .containsExactly(
                            new RecoveredMessage("b", 1, RecoveryOutcome.REQUEUED),
                            new RecoveredMessage("c", 1, RecoveryOutcome.REQUEUED));
            partitionClient.write(scheduleNow("d", ""));

            assertThat(partitionClient.claimAll())
                    .extracting(
                            ClaimedMessage::id,
                            claim -> claim.attemptHistory().attemptCount(),
                            claim -> claim.attemptHistory().failureCount())
                    .containsExactly(tuple("b", 1, 0), tuple("c", 1, 0), tuple("d", 0, 0));
            assertThat(partitionClient.settle(claims.get(1), Disposition.DEAD)).isEqualTo(SettlementResult.LEASE_LOST);
            assertThat(partitionClient.countMessages().running()).isEqualTo(3);
        }

        @Test
        void lostLeaseCountIncreasesUntilAttemptCompletes() {
            partitionClient.write(scheduleNow("a", ""));
            for (int attempt = 1; attempt <= 4; attempt++) {
                assertThat(claimAndExpireLease(9))
                        .containsExactly(new RecoveredMessage("a", attempt, RecoveryOutcome.REQUEUED));
            }
            partitionClient.settle(Settlement.of(partitionClient.claimOne(), Disposition.REQUEUE, DueTime.NOW));
            ClaimedMessage poisonCandidate = partitionClient.claimOne();
            assertThat(poisonCandidate.attemptHistory().lostLeaseCount()).isEqualTo(4);

            partitionClient.settle(poisonCandidate, Disposition.POSTPONE);
            assertThat(partitionClient.claimOne().attemptHistory().lostLeaseCount())
                    .isZero();
        }

        @Test
        void poisonCheckStaysClaimedAndRecordsLeaseExpiryTime() {
            partitionClient.write(scheduleNow("a", ""));
            claimAndExpireLease(1);
            ClaimedMessage claim = partitionClient.claimOne();
            PoisonCheck poisonCheck = new PoisonCheck(2, 1, true, 1234, 0);
            assertThat(partitionClient.settle(Settlement.of(claim, Disposition.START_POISON_CHECK, DueTime.NOW)
                            .withAttemptHistory(claim.attemptHistory().withPoisonCheck(poisonCheck))))
                    .isEqualTo(SettlementResult.APPLIED);
            assertThat(partitionClient.countMessages().running()).isOne();

            long earliestMillis = partitionClient.currentTimeMillis();
            Retrier.retryAndWait(() -> partitionClient.partition.renewLeases(List.of(claim.leaseId()), SHORT_DURATION));
            advanceTime(SHORT_DURATION);
            partitionClient.recoverExpired();
            long latestMillis = partitionClient.currentTimeMillis();
            claimAndExpireLease(1);

            PoisonCheck storedAttempt =
                    partitionClient.claimOne().attemptHistory().poisonCheck();
            assertThat(storedAttempt.withLeaseExpiredAtMillis(0)).isEqualTo(poisonCheck);
            assertThat(storedAttempt.leaseExpiredAtMillis()).isBetween(earliestMillis, latestMillis);
        }

        @Test
        void renewalExtendsLeaseAndReturnsLostLeaseIds() {
            partitionClient.write(scheduleNow("a", ""));
            String leaseId = partitionClient.claimOne().leaseId();
            Retrier.retryAndWait(() -> partitionClient.partition.renewLeases(List.of(leaseId), SHORT_DURATION));
            assertThat(Retrier.retryAndWait(
                            () -> partitionClient.partition.renewLeases(List.of(leaseId, "unknown"), LONG_DURATION)))
                    .containsExactly("unknown");
            advanceTime(SHORT_DURATION);
            RecoveryResult recovery = partitionClient.recoverExpired();
            assertThat(recovery.recoveredMessages()).isEmpty();
            assertThat(recovery.waitMillis()).isBetween(LONG_DURATION.toMillis() / 2, LONG_DURATION.toMillis());
        }

        @Test
        void leaseRecoveryAppliesPendingCancelAndReplacement() {
            partitionClient.writeAll(List.of(scheduleNow("a", ""), scheduleNow("b", "")));
            partitionClient.claim(2, SHORT_DURATION);
            partitionClient.writeAll(List.of(WriteCommand.cancel("a"), scheduleNow("b", "new")));
            advanceTime(SHORT_DURATION);
            assertThat(partitionClient.recoverExpired().recoveredMessages())
                    .extracting(RecoveredMessage::outcome)
                    .containsExactly(RecoveryOutcome.SUPERSEDED, RecoveryOutcome.SUPERSEDED);
            assertThat(claimDuePayloads()).containsExactly("new");
        }

        @Test
        void deadLettersAreRemovedAfterRetention() {
            partitionClient.settle(scheduleAndClaim("a"), Disposition.DEAD);
            assertThat(Retrier.retryAndWait(() -> partitionClient.partition.recoverExpired("test", LONG_DURATION))
                            .removedDeadLetterCount())
                    .isZero();
            advanceTime(SHORT_DURATION);
            assertThat(Retrier.retryAndWait(() -> partitionClient.partition.recoverExpired("test", SHORT_DURATION))
                            .removedDeadLetterCount())
                    .isEqualTo(1);
            assertThat(partitionClient.countMessages()).isEqualTo(QueueCounts.EMPTY);
        }
    }

    @Nested
    class ClaimLimits extends ClaimLimitsContract {
        ClaimLimits() {
            super(StoreContract.this);
        }
    }

    @Nested
    class BatchClaims extends BatchClaimContract {
        BatchClaims() {
            super(StoreContract.this);
        }
    }

    @Nested
    class LoggedHolds extends LoggedHoldContract {
        LoggedHolds() {
            super(StoreContract.this);
        }
    }

    @Nested
    class Groups {

        private static final GroupClaimOptions SEQUENCE_OF_TEN = GroupClaimOptions.ORDERED.withMaxClaimsPerGroup(10);

        private WriteCommand withGroup(String group, WriteCommand command) {
            return WriteCommand.schedule(
                    command.id(), command.dueTime(), command.body().withOptions(MessageOptions.NONE.withGroup(group)));
        }

        private List<ClaimedMessage> claim(int limit, GroupClaimOptions groupOptions, Settlement... settlements) {
            return partitionClient
                    .settleAndClaim(
                            List.of(settlements),
                            ClaimRequest.of(limit, LONG_DURATION).withGroupOptions(groupOptions))
                    .claims();
        }

        @Test
        void groupIsOrderedByScheduledForThenWriteOrder() {
            partitionClient.writeAll(List.of(
                    withGroup("g", scheduleLater("not due", "")),
                    withGroup("g", scheduleNow("z", "")),
                    withGroup("g", scheduleNow("a", "")),
                    withGroup("g", WriteCommand.schedule("past", DueTime.atOrNow(Instant.EPOCH), createBody("")))));

            assertThat(claim(9, SEQUENCE_OF_TEN)).extracting(ClaimedMessage::id).containsExactly("past", "z", "a");
        }

        @Test
        void groupWithRunningMessageIsNotClaimable() {
            partitionClient.writeAll(List.of(
                    withGroup("g", scheduleNow("1", "")),
                    withGroup("g", scheduleNow("2", "")),
                    withGroup("h", scheduleNow("3", ""))));
            List<ClaimedMessage> first = claim(9, GroupClaimOptions.ORDERED);

            assertThat(first).extracting(ClaimedMessage::id).containsExactly("1", "3");
            assertThat(claim(9, SEQUENCE_OF_TEN)).isEmpty();
            assertThat(claim(9, SEQUENCE_OF_TEN, PartitionClient.createDoneSettlement(first.get(0))))
                    .extracting(ClaimedMessage::id)
                    .containsExactly("2");
        }

        @ParameterizedTest
        @ValueSource(strings = {"cancel", "replace", "run now"})
        void failedMessageBlocksGroupUntilCancelledReplacedOrRescheduled(String operation) {
            partitionClient.writeAll(
                    List.of(withGroup("g", scheduleNow("1", "")), withGroup("g", scheduleNow("2", ""))));
            List<ClaimedMessage> sequence = claim(9, SEQUENCE_OF_TEN);
            assertThat(claim(
                            9,
                            SEQUENCE_OF_TEN,
                            PartitionClient.createSettlement(sequence.get(0), Disposition.RETRY, IN_ONE_HOUR, "boom"),
                            Settlement.atOriginalDueTime(sequence.get(1), Disposition.REQUEUE)))
                    .isEmpty();
            partitionClient.write(
                    withGroup("g", WriteCommand.schedule("0", DueTime.atOrNow(Instant.EPOCH), createBody(""))));
            assertThat(claim(9, SEQUENCE_OF_TEN)).isEmpty();

            partitionClient.write(
                    switch (operation) {
                        case "cancel" -> WriteCommand.cancel("1");
                        case "replace" -> withGroup("other", scheduleLater("1", ""));
                        default -> WriteCommand.reschedule("1", DueTime.NOW);
                    });

            if (operation.equals("run now")) {
                List<ClaimedMessage> blockingClaims = claim(9, SEQUENCE_OF_TEN);
                assertThat(blockingClaims).extracting(ClaimedMessage::id).containsExactly("1");
                partitionClient.settle(blockingClaims.get(0), Disposition.DONE);
            }
            assertThat(claim(9, SEQUENCE_OF_TEN)).extracting(ClaimedMessage::id).containsExactly("0", "2");
        }

        @Test
        void failedMessageDoesNotBlockGroupWithoutStrictOrder() {
            GroupClaimOptions concurrencyOfTwo =
                    SEQUENCE_OF_TEN.withConcurrency(2).withStrictOrder(false);
            partitionClient.writeAll(Stream.of("1", "2", "3", "4")
                    .map(id -> withGroup("g", scheduleNow(id, "")))
                    .toList());
            List<ClaimedMessage> first = claim(9, concurrencyOfTwo);

            assertThat(first).extracting(ClaimedMessage::id).containsExactly("1", "2");
            assertThat(claim(
                            9,
                            concurrencyOfTwo,
                            PartitionClient.createSettlement(first.get(0), Disposition.RETRY, IN_ONE_HOUR, "boom")))
                    .extracting(ClaimedMessage::id)
                    .containsExactly("3");
        }

        @Test
        void groupOrderIsPreservedAfterLeaseExpiry() {
            partitionClient.writeAll(Stream.of("3", "2", "1")
                    .map(id -> withGroup("g", scheduleNow(id, "")))
                    .toList());
            partitionClient.settleAndClaim(
                    List.of(), ClaimRequest.of(2, SHORT_DURATION).withGroupOptions(SEQUENCE_OF_TEN));
            advanceTime(SHORT_DURATION);
            partitionClient.recoverExpired();

            assertThat(claim(9, SEQUENCE_OF_TEN)).extracting(ClaimedMessage::id).containsExactly("3", "2", "1");
        }

        @Test
        void groupsAreClaimedRoundRobin() {
            partitionClient.writeAll(Stream.of("a1", "a2", "a3", "b1", "b2")
                    .map(id -> withGroup(id.substring(0, 1), scheduleNow(id, "")))
                    .toList());
            List<String> claimedIds = new ArrayList<>();
            for (List<ClaimedMessage> claims = claim(1, SEQUENCE_OF_TEN);
                    !claims.isEmpty();
                    claims = claim(1, SEQUENCE_OF_TEN, PartitionClient.createDoneSettlement(claims.get(0)))) {
                claimedIds.add(claims.get(0).id());
            }

            assertThat(claimedIds).containsExactly("a1", "b1", "a2", "b2", "a3");
            assertThat(partitionClient.countMessages()).isEqualTo(QueueCounts.EMPTY);
        }

        @Test
        void rateLimitIsPerGroupAndChangeAppliesImmediately() {
            GroupClaimOptions hourlyRateLimit =
                    SEQUENCE_OF_TEN.withRateLimit(RateLimitParams.of(new RateLimit(1, Duration.ofHours(1)), 0, 1));
            partitionClient.writeAll(Stream.of("a1", "a2", "b1")
                    .map(id -> withGroup(id.substring(0, 1), scheduleNow(id, "")))
                    .toList());
            List<ClaimedMessage> first = claim(9, hourlyRateLimit);
            assertThat(first).extracting(ClaimedMessage::id).containsExactly("a1", "b1");

            SettleAndClaimResult throttledResult = partitionClient.settleAndClaim(
                    first.stream().map(PartitionClient::createDoneSettlement).toList(),
                    ClaimRequest.of(9, LONG_DURATION).withGroupOptions(hourlyRateLimit));
            assertThat(throttledResult.claims()).isEmpty();
            assertThat(throttledResult.waitMicros())
                    .isGreaterThan(Duration.ofMinutes(59).toNanos() / 1000);

            advanceTime(SHORT_DURATION);
            assertThat(claim(9, SEQUENCE_OF_TEN)).extracting(ClaimedMessage::id).containsExactly("a2");
        }
    }

    @Nested
    class Idempotency {

        @Test
        void retriedWriteReturnsFirstResultWithoutReapplying() {
            IdempotencyToken token = IdempotencyToken.forNewClient();
            List<WriteCommand> commands = List.of(scheduleNow("a", ""));
            Retrier.retryAndWait(() -> partitionClient.partition.write(token, commands));
            partitionClient.write(WriteCommand.cancel("a"));
            assertThat(Retrier.retryAndWait(() -> partitionClient.partition.write(token, commands)))
                    .containsExactly(CREATED);
            assertThat(partitionClient.countMessages()).isEqualTo(QueueCounts.EMPTY);
        }

        @Test
        void requestWithStaleSequenceIsRejected() {
            IdempotencyToken token = IdempotencyToken.forNewClient();
            Retrier.retryAndWait(
                    () -> partitionClient.partition.write(token.next(), List.of(WriteCommand.cancel("a"))));
            assertThatThrownBy(() -> Retrier.retryAndWait(
                            () -> partitionClient.partition.write(token, List.of(scheduleNow("a", "")))))
                    .isInstanceOf(DelayQueueException.class);
            assertThat(partitionClient.countMessages()).isEqualTo(QueueCounts.EMPTY);
        }

        @Test
        void pipelinedWritesApplyOnlyInSequence() {
            assertThat(writePipelined(3, 1, "c")).isEmpty();
            assertThat(writePipelined(1, 1, "a", "b")).containsExactly(CREATED, CREATED);
            assertThat(writePipelined(4, 1, "d")).isEmpty();
            assertThat(writePipelined(3, 1, "a", "c")).containsExactly(REPLACED, CREATED);
        }

        @Test
        void pipelinedRetryReturnsSavedOutcomesForAnyBatching() {
            writePipelined(1, 1, "a", "a");
            writePipelined(3, 1, "b", "b");

            assertThat(writePipelined(1, 1, "a")).containsExactly(CREATED);
            assertThat(writePipelined(2, 2, "a", "b", "b", "c")).containsExactly(REPLACED, CREATED, REPLACED);
            assertThat(writePipelined(5, 3, "c")).containsExactly(CREATED);
            assertThat(writePipelined(3, 3, "b", "b", "c")).containsExactly(CREATED, REPLACED, CREATED);
            assertThatThrownBy(() -> writePipelined(2, 2, "a")).hasMessageContaining("stale: sequence 2 ");
        }

        @Test
        void oldestUnacknowledgedWriteSkipsAndFencesAbandonedWrites() {
            assertThat(writePipelined(5, 5, "a")).containsExactly(CREATED);

            assertThatThrownBy(() -> writePipelined(4, 4, "b")).hasMessageContaining("stale: sequence 4 ");
            assertThat(writePipelined(6, 4, "b")).containsExactly(CREATED);
            assertThat(writePipelined(5, 5, "a", "b")).containsExactly(CREATED, CREATED);
        }

        private List<Outcome> writePipelined(long sequence, long oldestUnacknowledged, String... ids) {
            IdempotencyToken token = new IdempotencyToken("pipelined", sequence, oldestUnacknowledged);
            List<WriteCommand> commands =
                    Stream.of(ids).map(id -> scheduleNow(id, "")).toList();
            return Retrier.retryAndWait(() -> partitionClient.partition.write(token, commands));
        }

        @Test
        void retriedSettleAndClaimIsAppliedOnce() {
            List<Settlement> retrySettlements = List.of(
                    PartitionClient.createSettlement(scheduleAndClaim("a"), Disposition.RETRY, IN_ONE_HOUR, "boom"));
            partitionClient.writeAll(List.of(scheduleNow("b", "1"), scheduleNow("c", "2")));
            IdempotencyToken token = IdempotencyToken.forNewClient();
            for (int attempt = 0; attempt < 2; attempt++) {
                SettleAndClaimResult result = Retrier.retryAndWait(() -> partitionClient.partition.settleAndClaim(
                        token, retrySettlements, ClaimRequest.of(1, LONG_DURATION)));
                assertThat(result.settlementResults()).containsExactly(SettlementResult.APPLIED);
                assertThat(result.claims())
                        .extracting(ClaimedMessage::id, PartitionClient::getPayloadText)
                        .containsExactly(tuple("b", "1"));
            }
            assertThat(partitionClient.countMessages().running()).isEqualTo(1);
        }

        @Test
        void retriedDeadLetterCommandIsAppliedOnce() {
            partitionClient.write(scheduleNow("a", "kept"));
            IdempotencyToken token = IdempotencyToken.forNewClient();
            for (int attempt = 0; attempt < 2; attempt++) {
                Retrier.retryAndWait(() -> partitionClient.partition.write(
                        token, List.of(WriteCommand.deadLetter("a", createBody("{"), "bad"))));
            }
            assertThat(partitionClient.countMessages().dead()).isEqualTo(1);
            assertThat(claimDuePayloads()).containsExactly("kept");
        }
    }

    @Nested
    class Transactions {

        private final TransactionRef firstTransaction = new TransactionRef("one", LONG_DURATION);
        private final TransactionRef secondTransaction = new TransactionRef("two", LONG_DURATION);
        private final TransactionRef crashedTransaction = new TransactionRef("crashed", SHORT_DURATION);

        private WriteCommand hold(WriteCommand command, TransactionRef transaction) {
            assertThat(partitionClient.write(command.withTransaction(transaction)))
                    .isIn(DEFERRED, NOT_FOUND, RUNNING);
            return command.withTransaction(transaction);
        }

        private int releaseInDoubt() {
            advanceTime(SHORT_DURATION);
            return partitionClient.recoverExpired().inDoubtCount();
        }

        @Test
        void heldCommandsApplyOnRelease() {
            partitionClient.writeAll(List.of(scheduleNow("b", "b"), scheduleLater("c", "c")));
            List<WriteCommand> heldCommands = List.of(
                    hold(scheduleNow("a", "a"), firstTransaction),
                    hold(WriteCommand.cancel("b"), firstTransaction),
                    hold(WriteCommand.reschedule("c", DueTime.NOW), firstTransaction));
            assertThat(partitionClient.countMessages())
                    .extracting(QueueCounts::waiting, QueueCounts::held)
                    .containsExactly(2L, 3L);
            partitionClient.writeAll(heldCommands.stream()
                    .map(command -> command.withKind(Kind.RELEASE))
                    .toList());
            assertThat(claimDuePayloads()).containsExactlyInAnyOrder("a", "c");
            assertThat(partitionClient.countMessages().held()).isZero();
        }

        @Test
        void singleBatchSchedulesHoldsAndReleasesNewDelayedMessages() {
            WriteCommand releasedCommand = hold(scheduleLater("a", "released"), firstTransaction);
            WriteCommand heldCommand = scheduleLater("c", "held").withTransaction(secondTransaction);

            assertThat(partitionClient.writeAll(
                            List.of(releasedCommand.withKind(Kind.RELEASE), scheduleLater("b", "direct"), heldCommand)))
                    .containsExactly(DEFERRED, CREATED, DEFERRED);

            assertThat(partitionClient.countMessages())
                    .extracting(QueueCounts::waiting, QueueCounts::overdue, QueueCounts::held)
                    .containsExactly(2L, 0L, 1L);
            partitionClient.write(heldCommand.withKind(Kind.RELEASE));
            Stream.of("a", "b", "c").forEach(id -> partitionClient.write(WriteCommand.reschedule(id, DueTime.NOW)));
            assertThat(claimDuePayloads()).containsExactly("released", "direct", "held");
        }

        @Test
        void batchOfNewDelayedMessagesHandlesIdAlreadyInUse() {
            WriteCommand first = hold(scheduleLater("held", "first"), firstTransaction);
            partitionClient.write(scheduleLater("waiting", "old"));

            assertThat(partitionClient.writeAll(List.of(scheduleLater("a", "a"), scheduleLater("waiting", "new"))))
                    .containsExactly(CREATED, REPLACED);
            assertThat(partitionClient.writeAll(List.of(scheduleLater("b", "old"), scheduleLater("b", "new"))))
                    .containsExactly(CREATED, REPLACED);
            partitionClient.writeAll(List.of(
                    scheduleLater("c", "c"),
                    first.withTransaction(secondTransaction).withKind(Kind.RELEASE)));
            assertThat(partitionClient.countMessages())
                    .extracting(QueueCounts::waiting, QueueCounts::held)
                    .containsExactly(4L, 1L);
            partitionClient.writeAll(List.of(scheduleLater("d", "d"), scheduleLater("held", "direct")));
            partitionClient.write(first.withKind(Kind.RELEASE));

            partitionClient.write(WriteCommand.reschedule("held", DueTime.NOW));
            assertThat(claimDuePayloads()).containsExactly("direct");
            assertThat(partitionClient.countMessages().held()).isZero();
        }

        @Test
        void firstHeldIfAbsentWinsOverOneThatIsReleasedEarlier() {
            WriteCommand first = hold(scheduleNow("a", "first").withKind(Kind.IF_ABSENT), firstTransaction);
            WriteCommand second = hold(scheduleNow("a", "second").withKind(Kind.IF_ABSENT), secondTransaction);
            partitionClient.write(second.withKind(Kind.RELEASE));
            assertThat(claimDuePayloads()).isEmpty();
            partitionClient.write(first.withKind(Kind.RELEASE));
            assertThat(claimDuePayloads()).containsExactly("first");
        }

        @Test
        void renewalExtendsAllHoldsOfTransaction() {
            WriteCommand renewedCommand = hold(scheduleNow("a", "kept"), new TransactionRef("one", SHORT_DURATION));
            hold(scheduleNow("b", "in doubt"), crashedTransaction);
            partitionClient.write(WriteCommand.renewHold("any", firstTransaction));

            assertThat(releaseInDoubt()).isOne();

            assertThat(partitionClient.countMessages().held()).isOne();
            partitionClient.write(renewedCommand.withKind(Kind.RELEASE));
            assertThat(claimDuePayloads()).containsExactlyInAnyOrder("kept", "in doubt");
        }

        @Test
        void discardChangesNothing() {
            partitionClient.write(scheduleNow("a", "old"));
            partitionClient.write(
                    hold(scheduleNow("a", "new"), firstTransaction).withKind(Kind.DISCARD));
            assertThat(claimDuePayloads()).containsExactly("old");
            assertThat(partitionClient.countMessages().held()).isZero();
        }

        @Test
        void holdOrderTakesPrecedenceOverReleaseOrder() {
            WriteCommand cancel = hold(WriteCommand.cancel("a"), firstTransaction);
            WriteCommand schedule = hold(scheduleNow("a", "new"), secondTransaction);
            partitionClient.write(schedule.withKind(Kind.RELEASE));
            partitionClient.write(cancel.withKind(Kind.RELEASE));
            assertThat(claimDuePayloads()).containsExactly("new");
        }

        @Test
        void earlierHeldCancelDoesNotRemoveLaterIfAbsentMessage() {
            partitionClient.write(scheduleLater("in use", "old"));
            for (String id : List.of("free", "in use")) {
                WriteCommand cancel = hold(WriteCommand.cancel(id), firstTransaction);
                WriteCommand ifAbsent = hold(scheduleNow(id, "new " + id).withKind(Kind.IF_ABSENT), secondTransaction);
                partitionClient.write(ifAbsent.withKind(Kind.RELEASE));
                partitionClient.write(cancel.withKind(Kind.RELEASE));
            }
            assertThat(claimDuePayloads()).containsExactly("new free", "new in use");
        }

        @Test
        void rescheduleAppliesToPreviouslyHeldMessage() {
            WriteCommand heldCommand = hold(scheduleNow("a", "held"), firstTransaction);
            assertThat(partitionClient.write(WriteCommand.reschedule("a", PartitionClient.IN_ONE_HOUR)))
                    .isEqualTo(RESCHEDULED);
            partitionClient.write(heldCommand.withKind(Kind.RELEASE));
            assertThat(partitionClient.claimAll()).isEmpty();
            assertThat(partitionClient.countMessages().waiting()).isOne();
        }

        @Test
        void earlierHeldRescheduleNeitherMovesNewMessageNorCausesRedelivery() {
            WriteCommand unknownIdReschedule = hold(WriteCommand.reschedule("new", DueTime.NOW), firstTransaction);
            partitionClient.write(scheduleLater("new", "new").withKind(Kind.IF_ABSENT));
            partitionClient.write(scheduleLater("old", "old"));
            WriteCommand supersededReschedule = hold(WriteCommand.reschedule("old", DueTime.NOW), firstTransaction);
            partitionClient.write(WriteCommand.reschedule("old", DueTime.NOW));
            ClaimedMessage runningClaim = partitionClient.claimOne();

            partitionClient.writeAll(
                    List.of(unknownIdReschedule.withKind(Kind.RELEASE), supersededReschedule.withKind(Kind.RELEASE)));
            partitionClient.settle(runningClaim, Disposition.DONE);

            assertThat(partitionClient.claimAll()).isEmpty();
            assertThat(partitionClient.countMessages().waiting()).isOne();
        }

        @Test
        void ifAbsentMessageIsKeptAfterEarlierHeldScheduleAndCancel() {
            WriteCommand schedule = hold(scheduleNow("a", "cancelled"), firstTransaction);
            WriteCommand cancel = hold(WriteCommand.cancel("a"), secondTransaction);
            partitionClient.write(scheduleNow("a", "expected").withKind(Kind.IF_ABSENT));
            partitionClient.writeAll(List.of(schedule.withKind(Kind.RELEASE), cancel.withKind(Kind.RELEASE)));
            assertThat(claimDuePayloads()).containsExactly("expected");
        }

        @Test
        void scheduleSupersedesPreviouslyHeldMessage() {
            WriteCommand heldCommand = hold(scheduleNow("a", "held"), firstTransaction);
            partitionClient.write(scheduleLater("b", "largest payload"));
            assertThat(partitionClient.write(scheduleLater("a", "direct"))).isEqualTo(CREATED);
            partitionClient.write(heldCommand.withKind(Kind.RELEASE));
            assertThat(partitionClient.claimAll()).isEmpty();
            assertThat(partitionClient.countMessages().waiting()).isEqualTo(2);
        }

        @Test
        void inDoubtScheduleIsReleasedAndInDoubtCancelIsDropped() {
            partitionClient.write(scheduleNow("b", "b"));
            hold(scheduleNow("a", "a"), crashedTransaction);
            hold(WriteCommand.cancel("b"), crashedTransaction);
            assertThat(releaseInDoubt()).isEqualTo(1);
            assertThat(partitionClient.claimAll())
                    .extracting(
                            ClaimedMessage::id, claim -> claim.attemptHistory().inDoubt())
                    .containsExactlyInAnyOrder(tuple("a", true), tuple("b", true));
            assertThat(partitionClient.countMessages().held()).isZero();
        }

        @Test
        void cancelBeforeRecoveryRemovesHeldMessage() {
            hold(scheduleNow("a", ""), crashedTransaction);
            assertThat(partitionClient.write(WriteCommand.cancel("a"))).isEqualTo(CANCELLED);
            assertThat(releaseInDoubt()).isZero();
            assertThat(partitionClient.countMessages()).isEqualTo(QueueCounts.EMPTY);
        }

        @Test
        void inDoubtMessageDoesNotReplaceExistingMessage() {
            partitionClient.write(scheduleLater("a", "old"));
            hold(scheduleNow("a", "new"), crashedTransaction);
            assertThat(releaseInDoubt()).isEqualTo(1);
            ClaimedMessage inDoubtCopy = partitionClient.claimOne();
            assertThat(List.of(inDoubtCopy.id(), getPayloadText(inDoubtCopy))).containsExactly("a", "new");
            assertThat(partitionClient.settle(inDoubtCopy, Disposition.DONE)).isEqualTo(SettlementResult.APPLIED);
            partitionClient.write(WriteCommand.reschedule("a", DueTime.NOW));
            assertThat(claimDuePayloads()).containsExactly("old");
        }

        @Test
        void cancelAlsoRemovesInDoubtCopy() {
            partitionClient.write(scheduleLater("a", "old"));
            hold(scheduleNow("a", "new"), crashedTransaction);
            releaseInDoubt();
            assertThat(partitionClient.write(WriteCommand.cancel("a"))).isEqualTo(CANCELLED);
            assertThat(partitionClient.countMessages()).isEqualTo(QueueCounts.EMPTY);
        }

        @Test
        void inDoubtRescheduleCreatesMessageAtNewDueTime() {
            partitionClient.write(scheduleNow("a", "original"));
            ClaimedMessage runningClaim = partitionClient.claimOne();
            hold(WriteCommand.reschedule("a", DueTime.atEvenIfPast(5)), crashedTransaction);
            assertThat(partitionClient.settle(runningClaim, Disposition.DONE)).isEqualTo(SettlementResult.DEFERRED);
            assertThat(releaseInDoubt()).isEqualTo(1);
            assertThat(partitionClient.settle(runningClaim, Disposition.DONE)).isEqualTo(SettlementResult.APPLIED);
            assertThat(partitionClient.claimAll())
                    .extracting(
                            ClaimedMessage::dueMillis,
                            claim -> claim.attemptHistory().inDoubt())
                    .containsExactly(tuple(5L, true));
        }
    }

    @Nested
    class PartitionCount {

        private List<Partition> openFromOtherStore(Integer partitionCount) {
            Store otherStore = createStore();
            return Retrier.retryAndWait(() -> otherStore.openQueue(queueCode, partitionCount));
        }

        @Test
        void readReturnsStoredCountAndDoesNotCreateQueue() {
            openFromOtherStore(3);
            assertThat(Retrier.retryAndWait(() -> store.openQueueIfExists(queueCode)))
                    .hasSize(3);
            assertThat(Retrier.retryAndWait(() -> store.openQueueIfExists(queueCode + "-new")))
                    .isEmpty();
            assertThat(Retrier.retryAndWait(() -> store.openQueueIfExists(queueCode + "-new")))
                    .isEmpty();
        }

        @Test
        void countChangeOnEmptyQueueFencesStaleClients() {
            assertThat(openFromOtherStore(3)).hasSize(3);
            assertThat(partitionClient.partition.write(partitionClient.nextToken(), List.of(scheduleNow("a", ""))))
                    .failsWithin(Duration.ofSeconds(10))
                    .withThrowableThat()
                    .matches(error -> StoreException.of(error).getKind() == StoreException.Kind.REPARTITIONED);
            assertThat(Retrier.retryAndWait(() -> store.openQueue(queueCode, null)))
                    .hasSize(3);
        }

        @Test
        void countChangeIsRejectedWhileAnyPartitionIsInUse() {
            PartitionClient lastPartition =
                    new PartitionClient(openFromOtherStore(3).get(2));
            lastPartition.write(scheduleNow("a", "kept"));
            assertThatThrownBy(() -> openFromOtherStore(2))
                    .hasMessageContainingAll("has 3 in Redis", "Set its partitions to 3");
            assertThat(getPayloadText(lastPartition.claimOne())).isEqualTo("kept");
        }
    }
}
