package io.delayqueue.internal.redis;

import static io.delayqueue.internal.redis.codec.ScriptArgs.encodeArg;

import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.QueueCounts;
import io.delayqueue.internal.redis.codec.AdminScriptCodec;
import io.delayqueue.internal.redis.codec.ArrayReply;
import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.redis.codec.SettleAndClaimCodec;
import io.delayqueue.internal.redis.codec.StuckHandlerCodec;
import io.delayqueue.internal.redis.codec.WriteScriptCodec;
import io.delayqueue.internal.redis.transport.WakeupSubscriber;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.ConsumerReport;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.IdleState;
import io.delayqueue.internal.store.MessageKey;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.RecoveryResult;
import io.delayqueue.internal.store.SettleAndClaimResult;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.WakeupListener;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.SerializedError;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/** The Redis implementation of {@link Partition}. Each operation runs one Lua script. */
@RequiredArgsConstructor
final class RedisPartition implements Partition {

    private static final LuaScript WRITE_MESSAGES = LuaScript.load("queue/write-messages");
    private static final LuaScript SETTLE_AND_CLAIM = LuaScript.load("queue/settle-and-claim");
    private static final LuaScript EXTEND_LEASES = LuaScript.load("queue/extend-leases");
    private static final LuaScript RECOVER_EXPIRED = LuaScript.load("queue/recover-expired");
    private static final LuaScript REMOVE_IDLE_CONSUMER = LuaScript.load("queue/remove-idle-consumer");
    private static final LuaScript ADD_DEAD_LETTERS = LuaScript.load("queue/add-dead-letters");
    private static final LuaScript SAVE_CONSUMER_REPORT = LuaScript.load("queue/save-consumer-report");
    private static final LuaScript REMOVE_STALE_METADATA = LuaScript.load("queue/remove-stale-metadata");
    private static final LuaScript TRIM_HISTORY = LuaScript.load("queue/trim-history");
    private static final LuaScript FIND_MESSAGE = LuaScript.load("queue/find-message");
    private static final LuaScript COUNT_MESSAGES = LuaScript.load("queue/count-messages");

    private final PartitionScriptExecutor scriptExecutor;
    private final WakeupSubscriber wakeupSubscriber;
    private final UnresolvedHoldReporter unresolvedHoldReporter;
    private final ShortHoldNotifier shortHoldNotifier = new ShortHoldNotifier(this::publishWakeup);

    PartitionScriptExecutor getScriptExecutor() {
        return scriptExecutor;
    }

    @Override
    public CompletableFuture<List<@Nullable Outcome>> write(IdempotencyToken token, List<WriteCommand> commands) {
        shortHoldNotifier.beforeWrite(commands);
        // DEAD_LETTER commands have a separate script, so that other writes need not pass the dead-letter keys.
        // Only the leading commands with the same script are sent; the caller resubmits the rest.
        boolean isDeadLetterBatch = commands.get(0).kind() == WriteCommand.Kind.DEAD_LETTER;
        int endIndex = 1;
        while (endIndex < commands.size()
                && (commands.get(endIndex).kind() == WriteCommand.Kind.DEAD_LETTER) == isDeadLetterBatch) {
            endIndex++;
        }
        List<WriteCommand> batchCommands = commands.subList(0, endIndex);
        CompletableFuture<Object> reply = isDeadLetterBatch
                ? scriptExecutor.executeWrite(
                        ADD_DEAD_LETTERS, token, WriteScriptCodec.encodeDeadLetterArgs(batchCommands))
                : scriptExecutor.executeWrite(WRITE_MESSAGES, token, WriteScriptCodec.encodeArgs(batchCommands));
        // Unless the token is pipelined, no outcome means that the first command is a cancel with more replays than one
        // call removes. A pipelined retry also gets the outcomes of later requests.
        return reply.thenApply(WriteScriptCodec::decodeOutcomes)
                .thenCompose(outcomes -> outcomes.isEmpty() && !token.isPipelined()
                        ? write(token, commands)
                        : CompletableFuture.completedFuture(
                                outcomes.subList(0, Math.min(outcomes.size(), commands.size()))));
    }

    @Override
    public CompletableFuture<SettleAndClaimResult> settleAndClaim(
            IdempotencyToken token, List<Settlement> settlements, ClaimRequest request) {
        SettleAndClaimCodec codec = new SettleAndClaimCodec(token.toLeaseId(), settlements);
        CompletableFuture<Object> reply =
                scriptExecutor.executeWrite(SETTLE_AND_CLAIM, token, codec.encodeArgs(request));
        return reply.thenApply(codec::decodeResult);
    }

    @Override
    public CompletableFuture<SettleAndClaimResult> claimIfDue(
            IdempotencyToken token, ClaimRequest request, long estimatedNowMicros) {
        SettleAndClaimCodec codec = new SettleAndClaimCodec(token.toLeaseId(), List.of());
        List<byte[]> args = new ArrayList<>(codec.encodeArgs(request));
        // Without settlements, the last argument has no stack traces to pass.
        args.set(args.size() - 1, encodeArg(estimatedNowMicros));
        return scriptExecutor.executeWrite(SETTLE_AND_CLAIM, token, args).thenApply(codec::decodeResult);
    }

    @Override
    public CompletableFuture<List<String>> renewLeases(List<String> leaseTokens, Duration leaseDuration) {
        List<byte[]> args = new ArrayList<>(List.of(encodeArg(leaseDuration.toMillis())));
        leaseTokens.forEach(leaseToken -> args.add(encodeArg(leaseToken)));
        return scriptExecutor
                .executeWrite(EXTEND_LEASES, args)
                .thenApply(ArrayReply::of)
                .thenApply(ArrayReply::toStringList);
    }

    @Override
    public CompletableFuture<RecoveryResult> recoverExpired(String consumerId, @Nullable Duration deadRetention) {
        return recoverExpired(consumerId, deadRetention, Long.MAX_VALUE, "", Duration.ZERO);
    }

    @Override
    public CompletableFuture<RecoveryResult> recoverExpired(
            String consumerId, @Nullable Duration deadRetention, Duration maxOutage, Duration idleInterval) {
        String instanceId = wakeupSubscriber.isReliable() ? wakeupSubscriber.getInstanceId() : "";
        return recoverExpired(consumerId, deadRetention, maxOutage.toMillis(), instanceId, idleInterval);
    }

    private CompletableFuture<RecoveryResult> recoverExpired(
            String consumerId,
            @Nullable Duration deadRetention,
            long maxOutageMillis,
            String instanceId,
            Duration idleInterval) {
        long retentionMillis = deadRetention == null ? -1 : deadRetention.toMillis();
        return scriptExecutor
                .executeWrite(
                        RECOVER_EXPIRED,
                        List.of(
                                encodeArg(consumerId),
                                encodeArg(retentionMillis),
                                encodeArg(maxOutageMillis),
                                encodeArg(instanceId),
                                encodeArg(idleInterval.toMillis())))
                .thenApply(ArrayReply::of)
                .thenApply(reply -> {
                    if (reply.getLong(4) >= 0) {
                        unresolvedHoldReporter.reportHolds(reply.getLong(4));
                    }
                    List<RecoveryResult.RecoveredMessage> recoveredMessages = reply.getArray(3)
                            .streamArrays()
                            .map(row -> new RecoveryResult.RecoveredMessage(
                                    MessageKey.fromBytes(row.getBytes(0)).id(),
                                    (int) row.getLong(1),
                                    LuaScript.fromCode(RecoveryResult.RecoveryOutcome.values(), (int) row.getLong(2))))
                            .toList();
                    return new RecoveryResult(
                            recoveredMessages,
                            (int) reply.getLong(2),
                            (int) reply.getLong(1),
                            reply.getLong(0),
                            reply.size() > 5
                                    ? new IdleState(reply.getLong(5), reply.getLong(6), reply.getLong(7))
                                    : null);
                });
    }

    @Override
    public CompletableFuture<Void> removeIdleConsumer(String consumerId) {
        return scriptExecutor
                .executeWrite(
                        REMOVE_IDLE_CONSUMER, List.of(encodeArg(consumerId + "@" + wakeupSubscriber.getInstanceId())))
                .thenAccept(reply -> {});
    }

    @Override
    public CompletableFuture<Void> saveConsumerReport(ConsumerReport report) {
        String error = Objects.toString(SerializedError.getFirstLine(Objects.toString(report.commonError(), "")), "");
        return scriptExecutor
                .executeWrite(
                        SAVE_CONSUMER_REPORT,
                        List.of(
                                encodeArg(report.consumerId()),
                                encodeArg(report.workersBusy()),
                                encodeArg(error),
                                StuckHandlerCodec.encodeReport(report.stuckHandlers())))
                .thenAccept(reply -> {});
    }

    @Override
    public CompletableFuture<Void> removeStaleMetadata() {
        return scriptExecutor
                .executeWrite(REMOVE_STALE_METADATA, List.of())
                .thenCompose(hasMore ->
                        hasMore.equals(0L) ? CompletableFuture.completedFuture(null) : removeStaleMetadata());
    }

    @Override
    public CompletableFuture<Void> setHistoryLimits(long maxBytes, Duration retention) {
        return scriptExecutor
                .executeWrite(TRIM_HISTORY, List.of(encodeArg(maxBytes), encodeArg(retention.toMillis())))
                .thenCompose(hasMore -> hasMore.equals(0L)
                        ? CompletableFuture.completedFuture(null)
                        : setHistoryLimits(maxBytes, retention));
    }

    @Override
    public CompletableFuture<Optional<MessageSummary>> findMessage(String id) {
        // The argument "timer" omits uncommitted writes, dead letters and secondary messages from the reply.
        return scriptExecutor
                .executeRead(FIND_MESSAGE, List.of(encodeArg(id), encodeArg(""), encodeArg("timer")))
                .thenApply(ArrayReply::of)
                .thenApply(rows -> rows.streamArrays()
                        .reduce((runningRow, replacementRow) -> replacementRow)
                        .map(row -> AdminScriptCodec.decodeSummary(scriptExecutor.getQueueCode(), row)));
    }

    @Override
    public CompletableFuture<QueueCounts> countMessages() {
        return scriptExecutor
                .executeRead(COUNT_MESSAGES, List.of())
                .thenApply(ArrayReply::of)
                .thenApply(reply -> new QueueCounts(
                        reply.getLong(0),
                        reply.getLong(1),
                        reply.getLong(2),
                        reply.getLong(3),
                        reply.getLong(4),
                        Duration.ofMillis(reply.getLong(5)),
                        reply.getLong(6) == 1));
    }

    @Override
    public Subscription subscribeToWakeups(WakeupListener listener) {
        return wakeupSubscriber.addListener(scriptExecutor.getHashTag(), listener);
    }

    private void publishWakeup() {
        wakeupSubscriber.publishWakeup(scriptExecutor.getHashTag());
    }
}
