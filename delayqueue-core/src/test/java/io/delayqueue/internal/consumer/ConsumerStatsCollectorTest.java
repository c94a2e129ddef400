package io.delayqueue.internal.consumer;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.internal.store.StuckHandlerReport;
import io.delayqueue.internal.support.SerializedError;
import java.util.Objects;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ConsumerStatsCollectorTest {

    final FailureRateWindow failureRateWindow = new FailureRateWindow();
    String jobProblem;
    final ConsumerStatsCollector statsCollector =
            new ConsumerStatsCollector("a", () -> StuckHandlerReport.NONE, () -> jobProblem, 0);

    @Test
    void reportsNewestErrorOfMostCommonCauseUntilFailuresExpire() {
        failureRateWindow.recordResult(new SerializedError("refused 1", "", 1), 0);
        failureRateWindow.recordResult(new SerializedError("refused 2", "", 1), 0);
        assertThat(failureRateWindow.findMostCommonError(0)).isNull();
        failureRateWindow.recordResult(new SerializedError("timed out", "", 2), 0);
        assertThat(failureRateWindow.findMostCommonError(0)).isEqualTo("refused 2");
        assertThat(failureRateWindow.findMostCommonError(MINUTES.toNanos(5))).isNull();
    }

    @Test
    void reportsNoErrorAtLowFailureRateOrAfterTenSuccesses() {
        IntStream.rangeClosed(1, 500)
                .forEach(i -> failureRateWindow.recordResult(i % 4 == 0 ? SerializedError.of("boom") : null, 0));
        assertThat(failureRateWindow.findMostCommonError(0)).isNull();
        IntStream.range(0, 50).forEach(i -> failureRateWindow.recordResult(SerializedError.of("boom"), 0));
        IntStream.range(0, 9).forEach(i -> failureRateWindow.recordResult(null, 0));
        assertThat(failureRateWindow.findMostCommonError(0)).isEqualTo("boom");
        failureRateWindow.recordResult(null, 0);
        assertThat(failureRateWindow.findMostCommonError(0)).isNull();
    }

    @Test
    void idleConsumerReportsTwicePerMinute() {
        assertThat(IntStream.range(1, 60)
                        .mapToObj(second -> statsCollector.pollReport(false, SECONDS.toNanos(second)))
                        .filter(Objects::nonNull))
                .hasSize(3);
    }

    @Test
    void idleConsumerReportsEachChangeOfJobProblem() {
        statsCollector.pollReport(false, 0);
        jobProblem = "boom";
        assertThat(statsCollector.pollReport(false, SECONDS.toNanos(2)).commonError())
                .isEqualTo("boom");
        assertThat(statsCollector.pollReport(false, SECONDS.toNanos(4))).isNull();
        jobProblem = null;
        assertThat(statsCollector.pollReport(false, SECONDS.toNanos(6)).commonError())
                .isNull();
    }

    @Test
    void reportsBusyOnlyAboveUtilizationThreshold() {
        statsCollector.pollReport(false, 0);
        statsCollector.pollReport(true, SECONDS.toNanos(1));
        assertThat(statsCollector.pollReport(true, SECONDS.toNanos(2))).isNull();
        statsCollector.pollReport(false, MILLISECONDS.toNanos(3900));
        assertThat(statsCollector.pollReport(false, SECONDS.toNanos(4)).workersBusy())
                .isTrue();
    }
}
