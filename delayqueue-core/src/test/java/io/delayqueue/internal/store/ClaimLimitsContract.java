package io.delayqueue.internal.store;

import static io.delayqueue.internal.store.PartitionClient.IN_ONE_HOUR;
import static io.delayqueue.internal.store.PartitionClient.LONG_DURATION;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.RateLimit;
import io.delayqueue.internal.store.Settlement.Disposition;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The part of {@link StoreContract} on what limits a claim: group windows, rate-limit permits and blocked groups. */
abstract class ClaimLimitsContract {

    private static final RateLimitParams HOURLY = RateLimitParams.of(new RateLimit(1, Duration.ofHours(1)), 0, 1);

    /** Allows a burst of three permits, and then one per hour. */
    private static final RateLimitParams BURST_OF_THREE = new RateLimitParams(3_600_000, 9_000_000);

    private static final GroupClaimOptions ORDERED =
            GroupClaimOptions.ORDERED.withMaxClaimsPerGroup(ClaimRequest.MAX_LIMIT);
    private static final ClaimRequest REQUEST =
            ClaimRequest.of(ClaimRequest.MAX_LIMIT, LONG_DURATION).withGroupOptions(ORDERED);

    private final StoreContract contract;

    ClaimLimitsContract(StoreContract contract) {
        this.contract = contract;
    }

    private static WriteCommand createCommand(String id, @Nullable String group, DueTime dueTime) {
        return WriteCommand.schedule(
                id, dueTime, PartitionClient.createBody("").withOptions(MessageOptions.NONE.withGroup(group)));
    }

    /** Schedules due messages with the ids {@code 100}, {@code 101} and so on. */
    private void scheduleMessages(@Nullable String group, int messageCount) {
        contract.partitionClient.writeAll(IntStream.range(100, 100 + messageCount)
                .mapToObj(i -> createCommand(String.valueOf(i), group, DueTime.NOW))
                .toList());
    }

    private List<ClaimedMessage> claim(ClaimRequest request) {
        return settleAndClaim(List.of(), Disposition.DONE, request);
    }

    private List<ClaimedMessage> settleAndClaim(
            List<ClaimedMessage> claims, Disposition disposition, ClaimRequest request) {
        List<Settlement> settlements = claims.stream()
                .map(claim -> disposition == Disposition.REQUEUE
                        ? Settlement.atOriginalDueTime(claim, disposition)
                        : PartitionClient.createSettlement(claim, disposition, IN_ONE_HOUR, "boom"))
                .toList();
        return contract.partitionClient.settleAndClaim(settlements, request).claims();
    }

    private static List<String> getIds(List<ClaimedMessage> claims) {
        return claims.stream().map(ClaimedMessage::id).toList();
    }

    @Test
    void groupWindowGrowsOnlyAfterPreviousWindowSucceeded() {
        scheduleMessages("g", 500);
        List<ClaimedMessage> first = claim(REQUEST);
        List<ClaimedMessage> second = settleAndClaim(first, Disposition.DONE, REQUEST);
        settleAndClaim(second.subList(0, 79), Disposition.DONE, REQUEST);
        List<ClaimedMessage> third = settleAndClaim(second.subList(79, 80), Disposition.DONE, REQUEST);
        settleAndClaim(third.subList(0, 100), Disposition.DONE, REQUEST);
        List<ClaimedMessage> fourth = settleAndClaim(third.subList(100, 255), Disposition.REQUEUE, REQUEST);

        assertThat(List.of(first, second, third, fourth)).extracting(List::size).containsExactly(10, 80, 255, 10);
        assertThat(getIds(fourth)).isEqualTo(getIds(third.subList(100, 110)));
    }

    @Test
    void groupKeepsGrownWindowWhileWaitingForItsTurn() {
        for (String group : List.of("g", "h")) {
            contract.partitionClient.writeAll(IntStream.range(0, 100)
                    .mapToObj(i -> createCommand(group + i, group, DueTime.NOW))
                    .toList());
        }
        ClaimRequest request = REQUEST.withLimit(40);
        List<ClaimedMessage> first = claim(request);
        settleAndClaim(first, Disposition.DONE, request.withLimit(0));
        List<ClaimedMessage> second = claim(request);
        List<ClaimedMessage> third = claim(request);

        assertThat(first).hasSize(20);
        assertThat(second).hasSize(40).allMatch(claim -> "g".equals(claim.group()));
        assertThat(third).hasSize(40).allMatch(claim -> "h".equals(claim.group()));
        assertThat(settleAndClaim(third, Disposition.REQUEUE, request)).hasSize(10);
    }

    @Test
    void requeuedMessagesKeepTheirOrderAndDueTimesBesideUngroupedOnes() {
        contract.partitionClient.writeAll(List.of(
                createCommand("ungrouped", null, DueTime.NOW),
                createCommand("z", "g", DueTime.NOW),
                createCommand("a", "g", DueTime.NOW),
                createCommand("m", "g", DueTime.NOW)));
        List<ClaimedMessage> first = claim(REQUEST.withLimit(3));
        List<ClaimedMessage> second = settleAndClaim(first, Disposition.REQUEUE, REQUEST.withLimit(3));

        assertThat(getIds(second)).containsExactly("ungrouped", "z", "a");
        assertThat(second.get(2).dueMillis()).isEqualTo(first.get(2).dueMillis());
        settleAndClaim(second, Disposition.REQUEUE, REQUEST.withLimit(0));
        contract.partitionClient.write(WriteCommand.cancel("a"));
        assertThat(getIds(claim(REQUEST))).containsExactly("ungrouped", "z", "m");
    }

    @ParameterizedTest
    @EnumSource(
            value = Disposition.class,
            mode = EnumSource.Mode.EXCLUDE,
            names = {"START_POISON_CHECK"})
    void onlyUnstartedClaimGetsQueueAndGroupPermitsBack(Disposition disposition) {
        ClaimRequest request = REQUEST.withRateLimit(HOURLY)
                .withGroupOptions(ORDERED.withStrictOrder(false).withRateLimit(HOURLY));
        scheduleMessages("g", 3);
        boolean unstarted = List.of(Disposition.REQUEUE, Disposition.EXPIRED, Disposition.SKIPPED)
                .contains(disposition);

        List<ClaimedMessage> second = settleAndClaim(claim(request), disposition, request);

        assertThat(second).hasSize(unstarted ? 1 : 0);
        assertThat(settleAndClaim(second, Disposition.DONE, request)).isEmpty();
    }

    @Test
    void eachUnstartedClaimOfLeaseIsRefundedOnce() {
        ClaimRequest request = REQUEST.withRateLimit(BURST_OF_THREE);
        scheduleMessages(null, 9);
        List<ClaimedMessage> claims = claim(request);
        assertThat(claims).hasSize(3);

        settleAndClaim(claims.subList(2, 3), Disposition.REQUEUE, request.withLimit(0));
        settleAndClaim(claims.subList(2, 3), Disposition.REQUEUE, request.withLimit(0));

        assertThat(getIds(settleAndClaim(claims.subList(1, 2), Disposition.REQUEUE, request)))
                .containsExactly("101", "102");
    }

    /** A refund would let a second message start within the interval of the later claim. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void permitIsNotRefundedAfterLaterClaimUsedOne(boolean grouped) {
        RateLimitParams shortInterval = new RateLimitParams(10, 0);
        GroupClaimOptions concurrent = ORDERED.withConcurrency(5).withStrictOrder(false);
        ClaimRequest fastRequest = grouped
                ? REQUEST.withGroupOptions(concurrent.withRateLimit(shortInterval))
                : REQUEST.withRateLimit(shortInterval);
        ClaimRequest hourlyRequest =
                grouped ? REQUEST.withGroupOptions(concurrent.withRateLimit(HOURLY)) : REQUEST.withRateLimit(HOURLY);
        scheduleMessages(grouped ? "g" : null, 3);
        List<ClaimedMessage> first = claim(fastRequest);
        contract.advanceTime(Duration.ofMillis(11));
        assertThat(claim(grouped ? fastRequest : hourlyRequest)).hasSize(1);

        assertThat(settleAndClaim(first, Disposition.REQUEUE, hourlyRequest)).isEmpty();
    }

    @Test
    void expiredMessageAndDeadLetterCallbackGetNoRefund() {
        ClaimRequest request =
                REQUEST.withRateLimit(HOURLY).withExpireAfter(LONG_DURATION).withDeadLetterCallbacks(true);
        contract.partitionClient.write(createCommand("dead", null, DueTime.NOW));
        settleAndClaim(claim(REQUEST), Disposition.DEAD, request.withLimit(0));
        contract.advanceTime(Duration.ofMillis(1));
        contract.partitionClient.write(createCommand("expired", null, DueTime.atEvenIfPast(1)));
        scheduleMessages(null, 2);
        List<ClaimedMessage> claims = claim(request);
        assertThat(getIds(claims)).containsExactly("expired", "dead", "100");

        assertThat(getIds(settleAndClaim(claims.subList(0, 2), Disposition.REQUEUE, request)))
                .containsExactly("expired", "dead");
    }

    @Test
    void removedRateLimitLeavesNoPermitTime() {
        scheduleMessages(null, 3);
        claim(REQUEST.withRateLimit(HOURLY));
        claim(REQUEST.withLimit(1));

        assertThat(getIds(claim(REQUEST.withRateLimit(HOURLY)))).containsExactly("102");
    }

    @Test
    void shortenedExpiryEndsBlockingOfGroupsInBoundedSteps() {
        int groupCount = GroupClaimOptions.MAX_UNBLOCKED_PER_REQUEST + 20;
        contract.partitionClient.writeAll(IntStream.range(0, groupCount)
                .mapToObj(i -> createCommand("id-" + i, "g" + i, DueTime.NOW))
                .toList());
        ClaimRequest longExpiryRequest = REQUEST.withLimit(60).withExpireAfter(Duration.ofDays(1));
        List<ClaimedMessage> failedClaims = new ArrayList<>(claim(longExpiryRequest));
        failedClaims.addAll(claim(longExpiryRequest));
        assertThat(settleAndClaim(failedClaims, Disposition.RETRY, longExpiryRequest))
                .isEmpty();
        contract.advanceTime(Duration.ofMillis(5));
        ClaimRequest shortExpiryRequest = REQUEST.withExpireAfter(Duration.ofMillis(1));

        List<ClaimedMessage> expiredClaims = new ArrayList<>();
        SettleAndClaimResult result;
        do {
            result = contract.partitionClient.settleAndClaim(List.of(), shortExpiryRequest);
            expiredClaims.addAll(result.claims());
        } while (result.waitMicros() == 0);

        assertThat(expiredClaims)
                .hasSize(groupCount)
                .allMatch(claim ->
                        claim.scheduledForMillis() == failedClaims.get(0).scheduledForMillis())
                .allMatch(claim -> claim.attemptHistory().attemptCount() == 1);
    }

    /** In a rolling deployment, an instance without the expiry can block a group after the others have it. */
    @Test
    void expiryAppliesToGroupThatInstanceWithoutExpiryBlocksLater() {
        ClaimRequest expiryRequest = REQUEST.withExpireAfter(Duration.ofMinutes(10));
        scheduleMessages("g", 1);
        contract.partitionClient.settleAndClaim(List.of(), expiryRequest.withLimit(0));
        settleAndClaim(claim(REQUEST), Disposition.RETRY, REQUEST);

        SettleAndClaimResult result = contract.partitionClient.settleAndClaim(List.of(), expiryRequest);

        assertThat(result.claims()).isEmpty();
        assertThat(result.waitMicros() / 1000)
                .isBetween(
                        Duration.ofMinutes(9).toMillis(), Duration.ofMinutes(10).toMillis() + 1);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 4})
    void blockedGroupsContinueInBoundedStepsWithoutStrictOrder(int concurrency) {
        int groupCount = GroupClaimOptions.MAX_UNBLOCKED_PER_REQUEST + 20;
        List<WriteCommand> commands = new ArrayList<>();
        for (int i = 0; i < groupCount; i++) {
            commands.add(createCommand("first-" + i, "g" + i, DueTime.NOW));
            commands.add(createCommand("second-" + i, "g" + i, DueTime.NOW));
        }
        contract.partitionClient.writeAll(commands);
        ClaimRequest strictRequest = REQUEST.withLimit(60).withGroupOptions(GroupClaimOptions.ORDERED);
        List<ClaimedMessage> failedClaims = settleAndClaim(claim(strictRequest), Disposition.RETRY, strictRequest);
        assertThat(settleAndClaim(failedClaims, Disposition.POSTPONE, strictRequest))
                .isEmpty();
        ClaimRequest request =
                REQUEST.withGroupOptions(ORDERED.withStrictOrder(false).withConcurrency(concurrency));

        SettleAndClaimResult firstResult = contract.partitionClient.settleAndClaim(List.of(), request);
        List<ClaimedMessage> secondClaims = claim(request);

        assertThat(firstResult.waitMicros()).isZero();
        assertThat(getIds(firstResult.claims()))
                .hasSize(GroupClaimOptions.MAX_UNBLOCKED_PER_REQUEST)
                .allMatch(id -> id.startsWith("second-"));
        assertThat(getIds(secondClaims)).hasSize(20).allMatch(id -> id.startsWith("second-"));
        settleAndClaim(firstResult.claims(), Disposition.DONE, request);
        assertThat(contract.partitionClient.settleAndClaim(List.of(), request).waitMicros())
                .isGreaterThan(Duration.ofMinutes(59).toNanos() / 1000);

        contract.partitionClient.write(WriteCommand.reschedule("first-0", DueTime.NOW));
        assertThat(claim(request)).singleElement().satisfies(claim -> {
            assertThat(claim.id()).isEqualTo("first-0");
            assertThat(claim.attemptHistory().attemptCount()).isEqualTo(1);
        });
    }
}
