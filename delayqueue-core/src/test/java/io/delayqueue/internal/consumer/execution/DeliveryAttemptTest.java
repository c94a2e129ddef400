package io.delayqueue.internal.consumer.execution;

import static io.delayqueue.internal.consumer.execution.ConsumerFixture.createSettingsBuilder;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.internal.store.AttemptHistory;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.Disposition;
import org.junit.jupiter.api.Test;

class DeliveryAttemptTest {

    private final DeliveryAttempt attempt =
            new ConsumerFixture(createSettingsBuilder(), false).createAttempt("a", AttemptHistory.NONE);

    private void endWith(Disposition disposition) {
        attempt.end(Settlement.of(attempt.getClaim(), disposition, DueTime.NOW), null, 0);
    }

    @Test
    void firstEndTransitionWins() {
        attempt.start(0);
        endWith(Disposition.RETRY);

        endWith(Disposition.DONE);
        attempt.requeue();

        assertThat(attempt.start(0)).isFalse();
        assertThat(attempt.getSettlement().disposition()).isEqualTo(Disposition.RETRY);
        assertThat(attempt.wasExecuted()).isTrue();
    }

    @Test
    void settlementBeginsOnceAfterEndAndIsConfirmedOnce() {
        assertThat(attempt.beginSettlement()).isFalse();
        endWith(Disposition.DONE);

        assertThat(attempt.beginSettlement()).isTrue();
        assertThat(attempt.beginSettlement()).isFalse();
        assertThat(attempt.getLease().hasUnsettledAttempts()).isTrue();

        assertThat(attempt.confirmSettlement()).isTrue();
        assertThat(attempt.confirmSettlement()).isFalse();
        assertThat(attempt.getLease().hasUnsettledAttempts()).isFalse();
    }

    @Test
    void recoveryKeepsSettlementOfFailedBatch() {
        attempt.start(0);
        attempt.endByBatchFailure();

        attempt.resetForRecovery();

        assertThat(attempt.beginSettlement()).isTrue();
        assertThat(attempt.getSettlement().disposition()).isEqualTo(Disposition.BATCH_FAILED);
        assertThat(attempt.wasExecuted()).isFalse();
    }

    @Test
    void recoveryRepeatsOnlyUnconfirmedSettlement() {
        attempt.start(0);
        attempt.resetForRecovery();
        assertThat(attempt.hasEnded()).isFalse();

        endWith(Disposition.DONE);
        attempt.beginSettlement();
        attempt.resetForRecovery();
        assertThat(attempt.beginSettlement()).isTrue();
        assertThat(attempt.getSettlement().disposition()).isEqualTo(Disposition.DONE);

        attempt.confirmSettlement();
        attempt.resetForRecovery();
        assertThat(attempt.beginSettlement()).isFalse();
    }
}
