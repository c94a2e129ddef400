package io.delayqueue.internal.consumer.execution;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.internal.store.AttemptHistory;
import org.junit.jupiter.api.Test;

class LeaseTest {

    @Test
    void leaseDoesNotRetainSettledAttempt() {
        DeliveryAttempt attempt = new ConsumerFixture(ConsumerFixture.createSettingsBuilder(), false)
                .createAttempt("a", AttemptHistory.NONE);
        assertThat(attempt.getLease().getAttempts()).containsExactly(attempt);

        attempt.requeue();
        attempt.confirmSettlement();

        assertThat(attempt.getLease().getAttempts()).isEmpty();
    }
}
