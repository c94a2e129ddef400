package io.delayqueue.test.memory;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.internal.store.AdminStore;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.IdExclusionContract;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.Store;
import java.time.Instant;
import java.util.Map;
import org.junit.jupiter.api.Test;

class MemoryIdExclusionTest extends IdExclusionContract {
    private final VirtualClock clock = new VirtualClock(Instant.now());
    private final MemoryStore memoryStore = new MemoryStore(clock);

    @Override
    protected Store createStore() {
        return memoryStore;
    }

    @Override
    protected AdminStore getAdminStore() {
        return new MemoryAdminStore(memoryStore, Map::of);
    }

    @Test
    void recheckBlocksMessageAgainWhileAttemptRuns() {
        createDeadOccurrences(2, null);
        replayDeadLetters();
        ClaimedMessage firstReplay = client.claimAll().get(0);
        clock.setMillis(clock.millis() + 60_000);
        assertThat(client.claimAll()).isEmpty();
        client.settle(firstReplay, Disposition.DONE);
        assertThat(client.claimAll())
                .extracting(ClaimedMessage::scheduledForMillis)
                .containsExactly(2L);
    }
}
