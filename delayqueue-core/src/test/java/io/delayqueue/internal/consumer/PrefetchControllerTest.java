package io.delayqueue.internal.consumer;

import static io.delayqueue.internal.consumer.execution.ConsumerFixture.createSettingsBuilder;
import static io.delayqueue.internal.consumer.execution.ConsumerFixture.millisToNanos;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.RateLimit;
import io.delayqueue.internal.store.Settlement.Disposition;
import java.time.Duration;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PrefetchControllerTest {

    private final PrefetchController controller =
            new PrefetchController(createSettingsBuilder().concurrency(4).build(), () -> 1);

    private static void recordDurations(PrefetchController controller, int invocationCount, long durationNanos) {
        IntStream.range(0, invocationCount).forEach(i -> controller.recordHandlerDuration(durationNanos));
    }

    @Test
    void claimsOneMessagePerIdleWorkerWithoutSamples() {
        assertThat(IntStream.of(0, 3, 4, 9).map(workerLoad -> controller.computeClaimLimit(workerLoad, 0)))
                .containsExactly(4, 1, 0, 0);
        assertThat(controller.computeGroupPrefetchCount()).isEqualTo(1);
    }

    @ParameterizedTest
    @CsvSource({"21, 4", "10, 12", "1, 84", "0, 514"})
    void prefetchesMessagesThatWorkersStartWithin20Milliseconds(long handlerMillis, int expectedClaimLimit) {
        recordDurations(controller, 1000, millisToNanos(handlerMillis));

        assertThat(controller.computeClaimLimit(0, 0)).isEqualTo(expectedClaimLimit);
    }

    @Test
    void prefetchGrowsWithSampleCountAndResetsOnRequeue() {
        recordDurations(controller, 3, 1000);
        assertThat(controller.computeClaimLimit(4, 0)).isEqualTo(3);

        controller.resetSamples();
        assertThat(controller.computeClaimLimit(4, 0)).isZero();
    }

    @Test
    void oneSlowInvocationDisablesPrefetch() {
        recordDurations(controller, 1000, 1000);

        controller.recordHandlerDuration(millisToNanos(1000));

        assertThat(controller.computeClaimLimit(0, 0)).isEqualTo(4);
    }

    @Test
    void prefetchIsDisabledAtByteLimitOrUnderRateLimit() {
        PrefetchController rateLimitedController = new PrefetchController(
                createSettingsBuilder()
                        .rateLimit(new RateLimit(5, Duration.ofSeconds(1)))
                        .build(),
                () -> 1);
        recordDurations(rateLimitedController, 1000, 1000);
        recordDurations(controller, 1000, 1000);

        assertThat(rateLimitedController.computeClaimLimit(0, 0)).isEqualTo(1);
        assertThat(controller.computeClaimLimit(0, 8 << 20)).isEqualTo(4);
    }

    @Test
    void prefetchIsDisabledUnderGroupRateLimit() {
        PrefetchController rateLimitedController = new PrefetchController(
                createSettingsBuilder()
                        .groupRateLimit(new RateLimit(500, Duration.ofSeconds(1)))
                        .build(),
                () -> 1);
        recordDurations(rateLimitedController, 1000, 1000);
        IntStream.range(0, 100).forEach(i -> rateLimitedController.recordSettlement(Disposition.DONE, true));

        assertThat(rateLimitedController.computeClaimLimit(0, 0)).isEqualTo(1);
        assertThat(rateLimitedController.computeGroupPrefetchCount()).isEqualTo(1);
    }

    private void recordGroupedSettlements(int settlementCount, Disposition disposition) {
        IntStream.range(0, settlementCount).forEach(i -> controller.recordSettlement(disposition, true));
    }

    @Test
    void groupPrefetchGrowsWithSuccessesAndShrinksWithRequeues() {
        recordDurations(controller, 1000, 1000);
        recordGroupedSettlements(500, Disposition.RETRY);
        recordGroupedSettlements(500, Disposition.POSTPONE);
        assertThat(controller.computeGroupPrefetchCount()).isEqualTo(1);

        recordGroupedSettlements(1000, Disposition.DONE);
        assertThat(controller.computeGroupPrefetchCount()).isEqualTo(255);

        recordGroupedSettlements(200, Disposition.REQUEUE);
        assertThat(controller.computeGroupPrefetchCount()).isEqualTo(1);

        recordGroupedSettlements(20, Disposition.DONE);
        assertThat(controller.computeGroupPrefetchCount()).isEqualTo(20);

        controller.recordSettlement(Disposition.REQUEUE, false);
        controller.recordSettlement(Disposition.DONE, false);
        assertThat(controller.computeGroupPrefetchCount()).isEqualTo(21);
    }

    @Test
    void batchHandlerClaimsFullBatchPerIdleWorker() {
        PrefetchController batchController =
                new PrefetchController(createSettingsBuilder().concurrency(2).build(), () -> 100);
        assertThat(batchController.computeClaimLimit(1, 0)).isEqualTo(1);

        recordDurations(batchController, 100, 1000);
        assertThat(batchController.computeClaimLimit(1, 0)).isEqualTo(2);
    }
}
