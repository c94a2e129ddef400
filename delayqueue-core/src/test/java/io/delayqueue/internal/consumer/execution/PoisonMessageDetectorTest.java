package io.delayqueue.internal.consumer.execution;

import static io.delayqueue.internal.consumer.execution.ConsumerFixture.createSettingsBuilder;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.internal.store.AttemptHistory;
import io.delayqueue.internal.store.PoisonCheck;
import io.delayqueue.internal.store.Settlement.Disposition;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Simulates sequences of consumer crashes in one-second steps. Every message starts as a poison candidate. */
class PoisonMessageDetectorTest {

    private static final long SECOND_MILLIS = 1000;
    private static final long LEASE_MILLIS = 30 * SECOND_MILLIS;
    private static final long HANDLER_DURATION_MILLIS = 5 * SECOND_MILLIS;
    private static final long DAY_MILLIS = 86_400 * SECOND_MILLIS;
    private static final AttemptHistory TWO_LOST_LEASES =
            AttemptHistory.NONE.withAttemptCount(2).withLostLeaseCount(2);

    private final ConsumerFixture fixture = new ConsumerFixture(createSettingsBuilder(), false);
    private final Map<String, AttemptHistory> historyById = new LinkedHashMap<>();
    private final List<String> deadLetterIds = new ArrayList<>();
    private int peakPoisonCheckCount;

    private void storeCandidates(String idPrefix, int count) {
        IntStream.range(0, count).forEach(i -> historyById.put(idPrefix + i, TWO_LOST_LEASES));
    }

    private PoisonMessageDetector createDetector(int concurrency) {
        return new PoisonMessageDetector(
                createSettingsBuilder().concurrency(concurrency).build(),
                fixture.context.dispositionPolicy(),
                fixture.getNowNanos());
    }

    /**
     * Simulates a consumer until no message remains, or until it crashes: after {@code lifetimeMillis}, or one second
     * after starting a message whose id begins with "poison". Returns whether it crashed.
     */
    private boolean simulateConsumer(int concurrency, long lifetimeMillis) {
        PoisonMessageDetector detector = createDetector(concurrency);
        Set<String> claimedIds = new HashSet<>();
        Map<DeliveryAttempt, Long> endMillisByAttempt = new HashMap<>();
        long crashAtMillis = fixture.getNowMillis() + lifetimeMillis;
        while (!historyById.isEmpty() && fixture.getNowMillis() < crashAtMillis) {
            for (String id : List.copyOf(historyById.keySet())) {
                if (claimedIds.add(id)) {
                    DeliveryAttempt attempt = fixture.createAttempt(id, historyById.get(id));
                    detector.addCandidate(attempt, fixture.getNowNanos());
                    if (attempt.hasEnded()) {
                        claimedIds.remove(id);
                        if (attempt.getSettlement().disposition() == Disposition.DEAD) {
                            historyById.remove(id);
                            deadLetterIds.add(id);
                        }
                    }
                }
            }
            for (PendingSettlement poisonCheckSettlement : detector.startPoisonChecks()) {
                historyById.put(
                        poisonCheckSettlement.attempt().id(),
                        poisonCheckSettlement.settlement().attemptHistory());
                endMillisByAttempt.put(
                        poisonCheckSettlement.attempt(), fixture.getNowMillis() + HANDLER_DURATION_MILLIS);
                crashAtMillis = poisonCheckSettlement.attempt().id().startsWith("poison")
                        ? fixture.getNowMillis() + SECOND_MILLIS
                        : crashAtMillis;
            }
            peakPoisonCheckCount = Math.max(peakPoisonCheckCount, endMillisByAttempt.size());
            fixture.advanceMillis(SECOND_MILLIS);
            for (DeliveryAttempt attempt : List.copyOf(endMillisByAttempt.keySet())) {
                if (endMillisByAttempt.remove(attempt, fixture.getNowMillis())) {
                    historyById.remove(attempt.id());
                    detector.onSettled(attempt);
                }
            }
            detector.requeueWaiting(false, fixture.getNowNanos()).forEach(attempt -> claimedIds.remove(attempt.id()));
        }
        detector.close();
        if (historyById.isEmpty()) {
            return false;
        }
        fixture.advanceMillis(LEASE_MILLIS);
        for (DeliveryAttempt lostAttempt : endMillisByAttempt.keySet()) {
            historyById.compute(
                    lostAttempt.id(),
                    (id, history) -> history.withPoisonCheck(
                            history.poisonCheck().withLeaseExpiredAtMillis(fixture.getNowMillis())));
        }
        return true;
    }

    @Test
    void healthyCandidatesUseHalfOfWorkersAndFinishInTwoHandlerDurations() {
        storeCandidates("healthy", 60);

        assertThat(simulateConsumer(60, DAY_MILLIS)).isFalse();

        assertThat(peakPoisonCheckCount).isEqualTo(30);
        assertThat(fixture.getNowMillis()).isEqualTo(2 * HANDLER_DURATION_MILLIS);
        assertThat(deadLetterIds).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"1, 3", "4, 4", "64, 6", "1000, 8"})
    void onlyPoisonMessageIsDeadLetteredAfterBoundedCrashCount(int concurrency, int expectedCrashCount) {
        storeCandidates("before", 40);
        storeCandidates("poison", 1);
        storeCandidates("after", 40);

        int crashCount = 0;
        while (crashCount < 100 && simulateConsumer(concurrency, DAY_MILLIS)) {
            crashCount++;
        }

        assertThat(deadLetterIds).containsExactly("poison0");
        assertThat(crashCount).isEqualTo(expectedCrashCount);
        assertThat(Duration.ofMillis(fixture.getNowMillis())).isLessThan(Duration.ofHours(1));
    }

    @Test
    void multiplePoisonMessagesDeadLetterNoHealthyMessage() {
        for (String idPrefix : List.of("a", "poison-a", "b", "poison-b", "c")) {
            storeCandidates(idPrefix, idPrefix.startsWith("poison") ? 2 : 20);
        }

        for (int crashCount = 0; simulateConsumer(16, DAY_MILLIS); crashCount++) {
            assertThat(crashCount).isLessThan(4 * 5);
        }

        assertThat(deadLetterIds).hasSize(4).allMatch(id -> id.startsWith("poison"));
    }

    @ParameterizedTest
    @CsvSource({"1, 1, 4", "1, 3, 30", "8, 1, 4", "64, 1, 4", "8, 20, 45"})
    void unrelatedCrashLoopDeadLettersNoMessage(int concurrency, int minUptimeSeconds, int maxUptimeSeconds) {
        Random random = new Random(7);
        for (int crashIndex = 0; crashIndex < 300; crashIndex++) {
            storeCandidates("crash" + crashIndex + "-", crashIndex % 30 == 0 ? 6 * concurrency : 0);
            simulateConsumer(concurrency, SECOND_MILLIS * random.nextInt(minUptimeSeconds, maxUptimeSeconds + 1));
        }
        assertThat(historyById.values()).anyMatch(history -> history.poisonCheck() != null);

        assertThat(simulateConsumer(concurrency, DAY_MILLIS)).isFalse();

        assertThat(deadLetterIds).isEmpty();
    }

    @Test
    void requiredUptimeIsCappedAtOneMinuteAfterLongRunningConsumer() {
        historyById.put("a", TWO_LOST_LEASES.withPoisonCheck(new PoisonCheck(0, 0, false, -30 * DAY_MILLIS, 0)));

        simulateConsumer(4, DAY_MILLIS);

        assertThat(fixture.getNowMillis()).isEqualTo(60 * SECOND_MILLIS + HANDLER_DURATION_MILLIS);
    }

    @Test
    void candidateWithoutPermitIsRequeuedAfter40Milliseconds() {
        PoisonMessageDetector detector = createDetector(2);
        detector.addCandidate(fixture.createAttempt("running", TWO_LOST_LEASES), 0);
        detector.addCandidate(fixture.createAttempt("waiting", TWO_LOST_LEASES), 0);
        try {
            assertThat(detector.startPoisonChecks()).hasSize(1);
            assertThat(detector.countUnstartedChecks()).isOne();

            assertThat(detector.requeueWaiting(false, ConsumerFixture.millisToNanos(39)))
                    .isEmpty();
            assertThat(detector.requeueWaiting(false, ConsumerFixture.millisToNanos(40)))
                    .map(attempt -> attempt.id() + " " + attempt.getSettlement().disposition())
                    .containsExactly("waiting REQUEUE");
        } finally {
            detector.close();
        }
    }

    @Test
    void onlyOneCandidateRunsIsolatedAcrossAllQueues() {
        PoisonMessageDetector firstDetector = createDetector(1);
        PoisonMessageDetector secondDetector = createDetector(1);
        DeliveryAttempt firstAttempt = fixture.createAttempt("a", TWO_LOST_LEASES);
        firstDetector.addCandidate(firstAttempt, 0);
        secondDetector.addCandidate(fixture.createAttempt("b", TWO_LOST_LEASES), 0);
        try {
            assertThat(firstDetector.startPoisonChecks()).hasSize(1);
            assertThat(secondDetector.startPoisonChecks()).isEmpty();

            firstDetector.onSettled(firstAttempt);
            assertThat(secondDetector.startPoisonChecks()).hasSize(1);
        } finally {
            firstDetector.close();
            secondDetector.close();
        }
    }
}
