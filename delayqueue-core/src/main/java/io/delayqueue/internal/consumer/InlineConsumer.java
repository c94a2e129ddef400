package io.delayqueue.internal.consumer;

import io.delayqueue.internal.consumer.execution.BatchAssembler;
import io.delayqueue.internal.consumer.execution.ConsumerContext;
import io.delayqueue.internal.consumer.execution.DeliveryAttempt;
import io.delayqueue.internal.consumer.execution.DeliveryEventReporter;
import io.delayqueue.internal.consumer.execution.DispositionPolicy;
import io.delayqueue.internal.consumer.execution.HandlerRegistration;
import io.delayqueue.internal.consumer.execution.Lease;
import io.delayqueue.internal.consumer.execution.WorkerTask;
import io.delayqueue.internal.store.BatchClaimOptions;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.IdempotencyToken;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.SettleAndClaimResult;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.SettlementResult;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.support.Ticker;
import io.delayqueue.internal.support.retry.Retrier;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;

/**
 * Runs due messages one at a time, for the test kit. It shares handler invocation and the disposition policy with
 * {@link QueueConsumer}, but has no retry jitter, handler timeout or poison message detection.
 */
public final class InlineConsumer {

    private final HandlerRegistration registration;
    private final Store store;
    private final ConsumerContext context;
    /** The attempts whose settlements wait for a transaction. Each {@link #runNext} sends them again. */
    private final Queue<DeliveryAttempt> deferredAttempts = new ConcurrentLinkedQueue<>();

    private IdempotencyToken token = IdempotencyToken.forNewClient();
    private boolean claimGroupsFirst;
    private volatile Executor executor = Runnable::run;

    public InlineConsumer(HandlerRegistration registration, Store store) {
        this.registration = registration;
        this.store = store;
        Ticker storeTicker = () -> TimeUnit.MILLISECONDS.toNanos(store.currentTimeMillis());
        this.context = new ConsumerContext(
                registration,
                "inline",
                new DispositionPolicy(registration.settings(), 0),
                new DeliveryEventReporter(registration, task -> executor.execute(task)),
                storeTicker,
                () -> {});
    }

    /**
     * Claims, runs and settles one message or batch. Returns the number of attempts executed, which excludes
     * dead-letter callbacks, or -1 if nothing is due.
     *
     * @param executor runs each handler invocation and event, and returns when it has ended
     */
    public int runNext(Executor executor) {
        this.executor = executor;
        List<Partition> partitions = Retrier.retryAndWait(() -> store.openQueue(
                registration.getQueueCode(), registration.settings().partitions()));
        for (int i = deferredAttempts.size(); i > 0; i--) {
            DeliveryAttempt attempt = deferredAttempts.poll();
            if (attempt != null) {
                settle(partitions, attempt);
            }
        }
        List<DeliveryAttempt> claimedAttempts = claimNext(partitions);
        executeAttempts(claimedAttempts);
        claimedAttempts.forEach(attempt -> settle(partitions, attempt));
        return claimedAttempts.isEmpty()
                ? -1
                : claimedAttempts.stream()
                        .filter(DeliveryAttempt::wasExecuted)
                        .mapToInt(attempt -> attempt.getKind().getAttemptIncrement())
                        .sum();
    }

    private void settle(List<Partition> partitions, DeliveryAttempt attempt) {
        SettlementResult result = settleAndClaim(
                        partitions,
                        attempt.getLease().getPartitionIndex(),
                        List.of(attempt.getSettlement()),
                        UnaryOperator.identity())
                .settlementResults()
                .get(0);
        if (result == SettlementResult.DEFERRED) {
            deferredAttempts.add(attempt);
        } else {
            context.eventReporter().onSettled(attempt, result);
        }
    }

    /** Claims one message or batch from the first partition that has one, or else a batch in parts from several. */
    private List<DeliveryAttempt> claimNext(List<Partition> partitions) {
        List<DeliveryAttempt> claimedAttempts = new ArrayList<>();
        int[] deferredCounts = new int[partitions.size()];
        for (int i = 0; i < partitions.size() && claimedAttempts.isEmpty(); i++) {
            Partition partition = partitions.get(i);
            context.eventReporter()
                    .onRecoveryResult(Retrier.retryAndWait(() -> partition.recoverExpired(
                            context.consumerName(), registration.settings().deadRetention())));
            deferredCounts[i] = claim(partitions, i, request -> request.withLimit(1), claimedAttempts);
        }
        BatchClaimOptions batchOptions = registration.createBatchOptions();
        if (batchOptions != null && claimedAttempts.isEmpty()) {
            int[] partSizes = batchOptions.computePartSizes(deferredCounts);
            for (int i = 0; i < partSizes.length; i++) {
                int partSize = partSizes[i];
                if (partSize > 0) {
                    claim(partitions, i, request -> request.toBatchPart(partSize), claimedAttempts);
                }
            }
        }
        return claimedAttempts;
    }

    /** Adds the claimed messages to {@code claimedAttempts}. Returns how many others wait for their batch to fill. */
    private int claim(
            List<Partition> partitions,
            int partitionIndex,
            UnaryOperator<ClaimRequest> requestCustomizer,
            List<DeliveryAttempt> claimedAttempts) {
        SettleAndClaimResult claimResult = settleAndClaim(partitions, partitionIndex, List.of(), requestCustomizer);
        claimGroupsFirst ^= !claimResult.claims().isEmpty();
        for (SettleAndClaimResult result : claimResult.splitByLease()) {
            long nowNanos = context.ticker().nanoTime();
            claimedAttempts.addAll(new Lease(
                            partitionIndex,
                            result,
                            nowNanos,
                            nowNanos,
                            nowNanos + registration.settings().lease().toNanos(),
                            context.ticker())
                    .getAttempts());
        }
        return claimResult.deferredCount();
    }

    private void executeAttempts(List<DeliveryAttempt> claimedAttempts) {
        long nowNanos = context.ticker().nanoTime();
        BatchAssembler batchAssembler = new BatchAssembler(context);
        claimedAttempts.stream()
                .filter(attempt -> context.dispositionPolicy().admitAttempt(attempt, nowNanos))
                .forEach(attempt -> batchAssembler.addSequence(List.of(attempt)));
        for (WorkerTask task : batchAssembler.drainTasks()) {
            while (task.hasPendingInvocations()) {
                executor.execute(task::invokeNext);
            }
        }
    }

    // Synchronized because a handler that outlives an interrupted test is settled concurrently with the next test.
    private synchronized SettleAndClaimResult settleAndClaim(
            List<Partition> partitions,
            int partitionIndex,
            List<Settlement> settlements,
            UnaryOperator<ClaimRequest> requestCustomizer) {
        token = token.next();
        ClaimRequest baseRequest =
                requestCustomizer.apply(registration.createClaimRequest(partitionIndex, partitions.size()));
        ClaimRequest request =
                baseRequest.withGroupOptions(baseRequest.groupOptions().withClaimGroupsFirst(claimGroupsFirst));
        return Retrier.retryAndWait(() -> partitions.get(partitionIndex).settleAndClaim(token, settlements, request));
    }
}
