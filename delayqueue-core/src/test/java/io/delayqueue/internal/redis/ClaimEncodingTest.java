package io.delayqueue.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.SettleAndClaimResult;
import io.delayqueue.internal.store.Settlement.SettlementResult;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisServer;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;
import org.assertj.core.groups.Tuple;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Verifies that a claim returns the stored ids and due times, however they are read and packed. */
class ClaimEncodingTest {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    @AutoClose
    private final Store store = Store.unwrap(new RedisStore(REDIS.getClient()));

    private final PartitionClient client =
            new PartitionClient(Retrier.retryAndWait(() -> store.openQueue("q-" + UUID.randomUUID(), null))
                    .get(0));

    /** The counts and lengths are on both sides of the limits of MessagePack's array and string types. */
    @ParameterizedTest
    @CsvSource({"1, 31, x", "7, 32, x", "8, 255, x", "2, 256, x", "255, 256, €"})
    void claimsAndSettlesIdsOfAnyLength(int messageCount, int idLength, String padding) {
        List<String> ids = IntStream.range(0, messageCount)
                .mapToObj(i -> "%03d".formatted(i) + padding.repeat(idLength - 3))
                .toList();
        client.writeAll(
                ids.stream().map(id -> PartitionClient.scheduleNow(id, "")).toList());

        List<ClaimedMessage> claims = client.claimAll();
        SettleAndClaimResult result = client.settleAndClaim(
                claims.stream().map(PartitionClient::createDoneSettlement).toList(),
                ClaimRequest.of(1, PartitionClient.LONG_DURATION));

        assertThat(claims).extracting(ClaimedMessage::id).isEqualTo(ids);
        assertThat(result.settlementResults()).hasSize(messageCount).containsOnly(SettlementResult.APPLIED);
        assertThat(result.missingAcknowledgedCount()).isZero();
    }

    /** Each value lists how many messages share each of several consecutive due times. */
    @ParameterizedTest
    @ValueSource(strings = {"300", "8 8 7 100", "7 100", "100 3", "100 1 100", "230 20 20", "255 1"})
    void claimsBurstsInOrderWithTheirDueTimes(String burstSizes) {
        List<Tuple> expectedClaims = new ArrayList<>();
        List<WriteCommand> commands = new ArrayList<>();
        long dueMillis = 1_700_000_000_000L;
        for (String burstSize : burstSizes.split(" ", -1)) {
            for (int i = 0; i < Integer.parseInt(burstSize); i++) {
                String id = "%03d".formatted(commands.size());
                commands.add(
                        WriteCommand.schedule(id, DueTime.atEvenIfPast(dueMillis), PartitionClient.createBody("")));
                expectedClaims.add(tuple(id, dueMillis));
            }
            dueMillis++;
        }
        client.writeAll(commands);
        client.write(PartitionClient.scheduleLater("later", ""));

        List<ClaimedMessage> claims = new ArrayList<>(client.claimAll());
        assertThat(claims).hasSize(Math.min(commands.size(), ClaimRequest.MAX_LIMIT));
        claims.addAll(client.claimAll());

        assertThat(claims)
                .extracting(ClaimedMessage::id, ClaimedMessage::dueMillis)
                .isEqualTo(expectedClaims);
    }
}
