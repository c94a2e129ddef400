package io.delayqueue.test.memory;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.WriteCommand.TransactionRef;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;

/** Tests how long a timed-out change awaits the resolver of its transaction log. */
class LoggedHoldTimeoutTest {

    private final VirtualClock clock = new VirtualClock(Instant.now());
    private final PartitionClient client = new PartitionClient(
            new MemoryStore(clock).openQueue("q", null).join().get(0));

    @Test
    void changeEndsInDoubtAfterTenMinutesOfRecovery() {
        client.write(PartitionClient.scheduleNow("a", "1").withTransaction(new TransactionRef("t@log", Duration.ZERO)));
        clock.setMillis(clock.millis() + Duration.ofDays(1).toMillis());

        for (int elapsedSeconds = 0; elapsedSeconds < 600; elapsedSeconds++) {
            assertThat(client.recoverExpired().inDoubtCount()).isZero();
            clock.setMillis(clock.millis() + 1000);
        }

        assertThat(client.recoverExpired().inDoubtCount()).isOne();
    }
}
