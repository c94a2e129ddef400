package io.delayqueue.internal.store;

import static io.delayqueue.internal.store.PartitionClient.LONG_DURATION;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.support.retry.Retrier;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The part of {@link StoreContract} on claims for a batch handler. */
abstract class BatchClaimContract {

    private static final MessageBody PLAIN_BODY = PartitionClient.createBody("");

    private final StoreContract contract;
    private int nextId = 10_000;

    BatchClaimContract(StoreContract contract) {
        this.contract = contract;
    }

    private static ClaimRequest createRequest(int batchCount, int batchSize, Duration maxWait) {
        return ClaimRequest.of(batchCount, LONG_DURATION)
                .withBatchOptions(new BatchClaimOptions(batchSize, maxWait, true, 0));
    }

    private void scheduleMessages(int messageCount, IntFunction<MessageBody> bodyFactory) {
        List<WriteCommand> commands = IntStream.range(0, messageCount)
                .mapToObj(i -> WriteCommand.schedule(String.valueOf(nextId++), DueTime.NOW, bodyFactory.apply(i)))
                .toList();
        for (int i = 0; i < messageCount; i += Partition.MAX_BATCH_SIZE) {
            contract.partitionClient.writeAll(
                    commands.subList(i, Math.min(messageCount, i + Partition.MAX_BATCH_SIZE)));
        }
    }

    private SettleAndClaimResult claim(ClaimRequest request) {
        return contract.partitionClient.settleAndClaim(List.of(), request);
    }

    @Test
    void largeBatchSpansLeasesAndRetryReturnsAllOfThem() {
        scheduleMessages(700, i -> PLAIN_BODY);
        IdempotencyToken token = contract.partitionClient.nextToken();

        for (int i = 0; i < 2; i++) {
            SettleAndClaimResult result = Retrier.retryAndWait(() -> contract.partitionClient.partition.settleAndClaim(
                    token, List.of(), createRequest(2, 600, Duration.ZERO)));

            assertThat(result.splitByLease())
                    .extracting(lease -> lease.claims().size())
                    .containsExactly(255, 255, 90);
        }
        assertThat(contract.partitionClient.countMessages().waiting()).isEqualTo(100);
    }

    @Test
    void batchHasMessagesOfMoreGroupsThanOneClaimPolls() {
        scheduleMessages(250, i -> PLAIN_BODY.withOptions(MessageOptions.NONE.withGroup("group-" + i)));

        assertThat(claim(createRequest(1, 220, LONG_DURATION)).claims()).hasSize(220);
        assertThat(claim(createRequest(1, 220, LONG_DURATION)).claims()).isEmpty();
    }

    @Test
    void orderedGroupsShareCapacityThatFirstBatchCannotUse() {
        scheduleMessages(20, i -> PLAIN_BODY.withOptions(MessageOptions.NONE.withGroup("group-" + i % 2)));
        scheduleMessages(1, i -> PLAIN_BODY);
        GroupClaimOptions groupOptions = GroupClaimOptions.ORDERED.withMaxClaimsPerGroup(10);

        List<ClaimedMessage> claims = claim(createRequest(1, 6, Duration.ZERO).withGroupOptions(groupOptions))
                .claims();

        assertThat(claims).extracting(ClaimedMessage::id).containsExactly("10020", "10000", "10002", "10001", "10003");
    }

    @Test
    void incompleteBatchWaitsUntilOldestMessageHasBeenDueForMaxWait() {
        scheduleMessages(2, i -> PLAIN_BODY);

        SettleAndClaimResult result = claim(createRequest(1, 3, LONG_DURATION));

        assertThat(result.claims()).isEmpty();
        assertThat(Duration.ofNanos(1000 * result.waitMicros()))
                .isBetween(LONG_DURATION.minusMinutes(1), LONG_DURATION);
        contract.advanceTime(Duration.ofMillis(20));
        assertThat(claim(createRequest(1, 3, Duration.ofMillis(20))).claims()).hasSize(2);
    }

    @Test
    void messageWaitsForAtMostHalfOfItsExpiry() {
        scheduleMessages(1, i -> PLAIN_BODY);

        SettleAndClaimResult result = claim(createRequest(1, 3, LONG_DURATION).withExpireAfter(Duration.ofMinutes(4)));

        assertThat(Duration.ofNanos(1000 * result.waitMicros()))
                .isBetween(Duration.ofMinutes(1), Duration.ofMinutes(2));
    }

    @Test
    void eachBatchOfOneUsesWholeBatchAndDoesNotWait() {
        scheduleMessages(100, i -> PLAIN_BODY);
        List<Settlement> settlements = claim(createRequest(1, 100, LONG_DURATION)).claims().stream()
                .map(claim -> Settlement.atOriginalDueTime(claim, Disposition.BATCH_FAILED))
                .toList();

        List<ClaimedMessage> claims = contract.partitionClient
                .settleAndClaim(settlements, createRequest(3, 200, LONG_DURATION))
                .claims();

        assertThat(claims).extracting(ClaimedMessage::id).containsExactly("10000", "10001", "10002");
        assertThat(claims)
                .extracting(ClaimedMessage::attemptHistory)
                .containsOnly(AttemptHistory.NONE.withBatchOfOne(true));
    }

    @Test
    void deadLetterCallbackDoesNotWait() {
        scheduleMessages(1, i -> PLAIN_BODY);
        Settlement settlement = PartitionClient.createSettlement(
                contract.partitionClient.claimOne(), Disposition.DEAD, DueTime.NOW, "error");

        SettleAndClaimResult result = contract.partitionClient.settleAndClaim(
                List.of(settlement), createRequest(1, 3, LONG_DURATION).withDeadLetterCallbacks(true));

        assertThat(result.claims())
                .extracting(claim -> claim.key().getKind())
                .containsExactly(DeliveryKind.DEAD_LETTER_CALLBACK);
    }

    @Test
    void claimSkipsBoundedNumberOfMessagesWithOtherHeaders() {
        // The first tenant's third message is beyond the 48 + 16 skips that its first two allow.
        scheduleMessages(
                200, i -> PLAIN_BODY.withHeaders(Map.of("tenant", i == 40 || i == 150 ? "0" : String.valueOf(i))));

        assertThat(claim(createRequest(1, 100, Duration.ZERO)).claims())
                .extracting(ClaimedMessage::id)
                .containsExactly("10000", "10040");
        assertThat(claim(createRequest(1, 100, Duration.ZERO)).claims())
                .extracting(ClaimedMessage::id)
                .containsExactly("10001");
    }

    @Test
    void requeuedBatchGetsPermitsBackAfterLaterClaim() {
        scheduleMessages(30, i -> PLAIN_BODY);
        ClaimRequest request = ClaimRequest.of(1, LONG_DURATION)
                .withRateLimit(new RateLimitParams(360_000, 100).allowBurst(10))
                .withBatchOptions(new BatchClaimOptions(4, Duration.ZERO, false, 10));
        List<Settlement> requeues = claim(request).claims().stream()
                .map(claim -> Settlement.atOriginalDueTime(claim, Settlement.Disposition.REQUEUE))
                .toList();
        contract.advanceTime(Duration.ofMillis(2));
        assertThat(claim(request).claims()).hasSize(4);

        SettleAndClaimResult result = contract.partitionClient.settleAndClaim(requeues, request.withLimit(5));

        assertThat(requeues).hasSize(4);
        assertThat(result.claims()).hasSize(6);
    }

    @Test
    void consumerWithoutBatchWaitCountsAnotherConsumersBurst() {
        scheduleMessages(30, i -> PLAIN_BODY);
        RateLimitParams hourlyLimit = new RateLimitParams(360_000, 0);
        ClaimRequest burstRequest = ClaimRequest.of(1, LONG_DURATION)
                .withRateLimit(hourlyLimit.allowBurst(10))
                .withBatchOptions(new BatchClaimOptions(10, LONG_DURATION, false, 10));
        assertThat(claim(burstRequest).claims()).hasSize(10);

        SettleAndClaimResult result = claim(ClaimRequest.of(1, LONG_DURATION).withRateLimit(hourlyLimit));

        assertThat(result.claims()).isEmpty();
        assertThat(Duration.ofNanos(result.waitMicros() * 1000))
                .isBetween(Duration.ofMinutes(59), Duration.ofMinutes(61));
        ClaimRequest fasterRequest = ClaimRequest.of(1, LONG_DURATION).withRateLimit(new RateLimitParams(1, 0));
        assertThat(claim(fasterRequest).waitMicros())
                .as("a faster limit applies at once")
                .isBetween(0L, 11_000L);
    }

    @Test
    void accumulatedPermitsNeverExceedLimitInAnyPeriod() {
        scheduleMessages(70, i -> PLAIN_BODY);
        long periodMicros = 100_000;
        ClaimRequest request = ClaimRequest.of(1, LONG_DURATION)
                .withRateLimit(new RateLimitParams(10, 0).allowBurst(7))
                .withBatchOptions(new BatchClaimOptions(7, LONG_DURATION, false, 10));
        List<Long> claimTimesMicros = new ArrayList<>();
        List<Integer> batchSizes = new ArrayList<>();

        while (claimTimesMicros.size() < 40) {
            SettleAndClaimResult result = claim(request);
            result.claims().forEach(claim -> claimTimesMicros.add(result.nowMicros()));
            batchSizes.add(result.claims().size());
            contract.advanceTime(Duration.ofMillis(3));
        }

        assertThat(batchSizes.get(0)).isEqualTo(7);
        for (int i = 10; i < claimTimesMicros.size(); i++) {
            assertThat(claimTimesMicros.get(i) - claimTimesMicros.get(i - 10)).isGreaterThanOrEqualTo(periodMicros - 1);
        }
    }
}
