package io.delayqueue.internal.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.delayqueue.Outcome;
import io.delayqueue.QueueCounts;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.Settlement.SettlementResult;
import io.delayqueue.internal.support.SerializedError;
import io.delayqueue.internal.support.retry.Retrier;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** A blocking client of one {@link Partition}, with its own sequence of idempotency tokens. */
public final class PartitionClient {

    public static final Duration LONG_DURATION = Duration.ofMinutes(10);
    public static final DueTime IN_ONE_HOUR = DueTime.after(Duration.ofHours(1));

    public final Partition partition;
    private IdempotencyToken token = IdempotencyToken.forNewClient();

    public PartitionClient(Partition partition) {
        this.partition = partition;
    }

    public static MessageBody createBody(String payloadText) {
        return new MessageBody(Map.of(), payloadText.getBytes(UTF_8));
    }

    public static String getPayloadText(ClaimedMessage claim) {
        return new String(claim.body().payload(), UTF_8);
    }

    public static WriteCommand scheduleNow(String id, String payloadText) {
        return WriteCommand.schedule(id, DueTime.NOW, createBody(payloadText));
    }

    public static WriteCommand scheduleLater(String id, String payloadText) {
        return WriteCommand.schedule(id, IN_ONE_HOUR, createBody(payloadText));
    }

    public static Settlement createDoneSettlement(ClaimedMessage claim) {
        return Settlement.of(claim, Disposition.DONE, DueTime.NOW);
    }

    /** Creates a settlement. {@code error} is used only for RETRY and DEAD. */
    public static Settlement createSettlement(
            ClaimedMessage claim, Disposition disposition, DueTime dueTime, String error) {
        Settlement settlement = Settlement.of(claim, disposition, dueTime);
        return disposition == Disposition.RETRY || disposition == Disposition.DEAD || disposition == Disposition.DROPPED
                ? settlement.withError(SerializedError.of(error))
                : settlement;
    }

    public IdempotencyToken nextToken() {
        token = token.next();
        return token;
    }

    public List<Outcome> writeAll(List<WriteCommand> commands) {
        IdempotencyToken requestToken = nextToken();
        return Retrier.retryAndWait(() -> partition.write(requestToken, commands));
    }

    public Outcome write(WriteCommand command) {
        return writeAll(List.of(command)).get(0);
    }

    public SettleAndClaimResult settleAndClaim(List<Settlement> settlements, ClaimRequest claimRequest) {
        IdempotencyToken requestToken = nextToken();
        return Retrier.retryAndWait(() -> partition.settleAndClaim(requestToken, settlements, claimRequest));
    }

    public List<ClaimedMessage> claim(int limit, Duration leaseDuration) {
        return settleAndClaim(List.of(), ClaimRequest.of(limit, leaseDuration)).claims();
    }

    public List<ClaimedMessage> claimAll() {
        return claim(ClaimRequest.MAX_LIMIT, LONG_DURATION);
    }

    public ClaimedMessage claimOne() {
        return claim(1, LONG_DURATION).get(0);
    }

    public SettlementResult settle(Settlement settlement) {
        return settleAndClaim(List.of(settlement), ClaimRequest.of(0, LONG_DURATION))
                .settlementResults()
                .get(0);
    }

    public SettlementResult settle(ClaimedMessage claim, Disposition disposition) {
        return settle(createSettlement(claim, disposition, DueTime.NOW, "boom"));
    }

    public RecoveryResult recoverExpired() {
        return Retrier.retryAndWait(() -> partition.recoverExpired("test", null));
    }

    public QueueCounts countMessages() {
        return Retrier.retryAndWait(partition::countMessages);
    }

    public long currentTimeMillis() {
        return settleAndClaim(List.of(), ClaimRequest.of(0, LONG_DURATION)).nowMicros() / 1000;
    }
}
