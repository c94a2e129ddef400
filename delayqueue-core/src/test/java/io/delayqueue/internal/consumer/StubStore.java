package io.delayqueue.internal.consumer;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.delayqueue.internal.consumer.execution.ConsumerFixture;
import io.delayqueue.internal.store.AttemptHistory;
import io.delayqueue.internal.store.BatchClaimOptions;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.SettleAndClaimResult;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.Settlement.SettlementResult;
import io.delayqueue.internal.store.Store;
import java.lang.reflect.Proxy;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;

/** A single-partition store that returns {@link #dueIds} as claims and records settlements. Not thread-safe. */
final class StubStore {

    final Deque<String> dueIds = new ArrayDeque<>();
    /** Each settlement as "id DISPOSITION". */
    final List<String> recordedSettlements = new ArrayList<>();

    final List<IdempotencyToken> tokens = new ArrayList<>();
    int renewalCount;
    /** If not null, collects a task per request that completes its reply. If null, replies are immediate. */
    Deque<Runnable> delayedReplies;
    /** If not null, every settleAndClaim request fails with this exception. */
    RuntimeException failure;
    /** Whether requeued messages become due again. If false, they behave as if another instance had claimed them. */
    boolean redeliverRequeued;

    /** Whether settlements that are not forced get the result DEFERRED. */
    boolean deferSettlements;

    private final ConsumerFixture fixture;

    StubStore(ConsumerFixture fixture) {
        this.fixture = fixture;
    }

    @SuppressWarnings("unchecked")
    Store createStore() {
        Partition partition = createStub(Partition.class, (method, args) -> switch (method) {
            case "settleAndClaim" ->
                settleAndClaim((IdempotencyToken) args[0], (List<Settlement>) args[1], (ClaimRequest) args[2]);
            case "subscribeToWakeups" -> (Partition.Subscription) () -> {};
            case "renewLeases" -> {
                renewalCount++;
                yield completedFuture(List.of());
            }
            // Recovery and report requests never complete, which must not block the consumer.
            default -> new CompletableFuture<>();
        });
        return createStub(Store.class, (method, args) -> completedFuture(List.of(partition)));
    }

    private static <T> T createStub(Class<T> type, BiFunction<String, Object[], Object> methodHandler) {
        return type.cast(Proxy.newProxyInstance(
                type.getClassLoader(),
                new Class<?>[] {type},
                (proxy, method, args) -> methodHandler.apply(method.getName(), args)));
    }

    private CompletableFuture<SettleAndClaimResult> settleAndClaim(
            IdempotencyToken token, List<Settlement> settlements, ClaimRequest request) {
        tokens.add(token);
        if (failure != null) {
            return CompletableFuture.failedFuture(failure);
        }
        for (Settlement settlement : settlements) {
            recordedSettlements.add(settlement.claim().id() + " " + settlement.disposition());
            if (redeliverRequeued && settlement.disposition() == Disposition.REQUEUE) {
                dueIds.addFirst(settlement.claim().id());
            }
        }
        List<ClaimedMessage> claims = new ArrayList<>();
        BatchClaimOptions batchOptions = request.batchOptions();
        int messageLimit = request.limit() * (batchOptions == null ? 1 : batchOptions.size());
        boolean batchWaits =
                batchOptions != null && !batchOptions.maxWait().isZero() && dueIds.size() < batchOptions.size();
        while (claims.size() < messageLimit && !dueIds.isEmpty() && !batchWaits) {
            int leaseIndex = claims.size() / ClaimRequest.MAX_LIMIT;
            String leaseId = token.toLeaseId() + (leaseIndex == 0 ? "" : "/" + leaseIndex);
            claims.add(fixture.createClaim(
                    leaseId, claims.size() % ClaimRequest.MAX_LIMIT + 1, dueIds.remove(), AttemptHistory.NONE));
        }
        List<SettlementResult> settlementResults = settlements.stream()
                .map(settlement ->
                        deferSettlements && !settlement.forced() ? SettlementResult.DEFERRED : SettlementResult.APPLIED)
                .toList();
        SettleAndClaimResult result = new SettleAndClaimResult(
                settlementResults,
                claims,
                List.of(),
                0,
                fixture.getNowNanos() / 1000,
                dueIds.isEmpty() || batchWaits ? -1 : 0,
                0);
        if (delayedReplies == null) {
            return completedFuture(result);
        }
        CompletableFuture<SettleAndClaimResult> reply = new CompletableFuture<>();
        delayedReplies.add(() -> reply.complete(result));
        return reply;
    }
}
