package io.delayqueue.internal.store;

import static io.delayqueue.internal.store.PartitionClient.LONG_DURATION;
import static io.delayqueue.internal.store.PartitionClient.scheduleNow;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.delayqueue.internal.store.WriteCommand.Kind;
import io.delayqueue.internal.store.WriteCommand.TransactionRef;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The contract tests of {@link LoggedHoldStore}, and of held changes that have a transaction log. */
abstract class LoggedHoldContract {

    private static final TransactionRef CRASHED = new TransactionRef("crashed@log", Duration.ZERO);
    private static final TransactionRef LIVE = new TransactionRef("live@log", LONG_DURATION);

    private final StoreContract contract;
    private PartitionClient client;
    private LoggedHoldStore holdStore;

    LoggedHoldContract(StoreContract contract) {
        this.contract = contract;
    }

    @BeforeEach
    void getStore() {
        client = contract.partitionClient;
        holdStore = contract.store.getLoggedHolds();
    }

    private List<LoggedHold> findHolds(boolean onlyIfRecoveryDue) {
        return holdStore.findHolds(contract.queueCode, "log", onlyIfRecoveryDue).join();
    }

    @Test
    void timedOutChangeStaysHeldAndIsReported() {
        WriteCommand command = scheduleNow("a", "1").withTransaction(CRASHED);
        client.write(command);
        assertThat(findHolds(true)).containsExactly(new LoggedHold("a", "crashed@log", true));
        assertThat(holdStore.listQueueCodes().join()).contains(contract.queueCode);
        assertThat(holdStore.listReportedQueues().join()).doesNotContainKey(contract.queueCode);

        assertThat(client.recoverExpired().inDoubtCount()).isZero();

        await().until(() -> holdStore.listReportedQueues().join().containsKey(contract.queueCode));
        assertThat(client.claimAll()).isEmpty();
        assertThat(findHolds(true)).isEmpty();
        assertThat(findHolds(false)).containsExactly(new LoggedHold("a", "crashed@log", true));
        client.write(command.withKind(Kind.RELEASE));
        assertThat(client.claimOne().attemptHistory().inDoubt()).isFalse();
        assertThat(findHolds(false)).isEmpty();
    }

    @Test
    void holdsOfOneLogAreListedInOrderOfHolding() {
        client.writeAll(List.of(
                WriteCommand.cancel("a").withTransaction(LIVE),
                scheduleNow("a", "1").withTransaction(LIVE),
                scheduleNow("a", "2").withTransaction(new TransactionRef("other@blog", Duration.ZERO)),
                scheduleNow("a", "3").withTransaction(new TransactionRef("unlogged", Duration.ZERO)),
                scheduleNow("a", "4").withTransaction(CRASHED)));

        assertThat(findHolds(true))
                .containsExactly(new LoggedHold("a", "live@log", false), new LoggedHold("a", "crashed@log", true));
    }

    @Test
    void renewalRevokesTimeout() {
        client.write(scheduleNow("a", "1").withTransaction(CRASHED));
        client.recoverExpired();

        client.write(WriteCommand.renewHold("a", new TransactionRef("crashed@log", LONG_DURATION)));

        assertThat(findHolds(false)).containsExactly(new LoggedHold("a", "crashed@log", false));
    }

    @Test
    void allHoldsAreFoundAcrossPagesAndLargeRecords() {
        List<String> ids = IntStream.range(0, 200).mapToObj(Integer::toString).toList();
        ids.forEach(id -> client.write(scheduleNow(id, "x".repeat(id.length() == 1 ? 600_000 : 1))
                .withTransaction(CRASHED)));

        assertThat(findHolds(true)).extracting(LoggedHold::id).containsExactlyInAnyOrderElementsOf(ids);
    }

    @Test
    void allClientsShareStoreId() {
        try (Store otherStore = contract.createStore()) {
            assertThat(otherStore.getLoggedHolds().getStoreId().join())
                    .isEqualTo(holdStore.getStoreId().join());
        }
    }
}
