package io.delayqueue.internal.consumer.execution;

import io.delayqueue.internal.store.BatchClaimOptions;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.MessageBody;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Builds {@link WorkerTask}s from sequences: lists of attempts that must run in order (see {@link GroupSequencer}).
 *
 * <p>Without batching, each sequence becomes one task. With batching, the store has decided when to claim and which
 * messages form batches (see {@link BatchClaimOptions}), and this class forms the same ones from the first attempt of
 * each sequence. The same task then runs the second attempts of those sequences, and so on, so a batch never has two
 * messages of an ordered group. Accessed only by the event loop.
 */
public final class BatchAssembler {

    /** The approximate number of batches in {@link #getMeanBatchSize}. */
    private static final int MOVING_AVERAGE_WINDOW = 4;

    private final ConsumerContext context;
    private final @Nullable BatchClaimOptions options;
    private final List<List<DeliveryAttempt>> pendingSequences = new ArrayList<>();
    private double meanBatchSize;

    private static final class PlannedBatch {
        final List<List<DeliveryAttempt>> sequences = new ArrayList<>();
        long sizeBytes;
    }

    public BatchAssembler(ConsumerContext context) {
        this.context = context;
        this.options = context.registration().createBatchOptions();
        this.meanBatchSize = context.registration().getBatchSize();
    }

    public void addSequence(List<DeliveryAttempt> sequence) {
        pendingSequences.add(sequence);
    }

    /** Returns the moving average of the batch size. Headers and groups can keep it far below {@code batch-size}. */
    public double getMeanBatchSize() {
        return meanBatchSize;
    }

    /** Removes and returns all tasks, in the order of their first messages. */
    public List<WorkerTask> drainTasks() {
        if (pendingSequences.isEmpty()) {
            return List.of();
        }
        List<WorkerTask> tasks = new ArrayList<>(pendingSequences.size());
        if (options == null) {
            for (List<DeliveryAttempt> sequence : pendingSequences) {
                tasks.add(new WorkerTask(
                        context,
                        sequence.size() == 1
                                ? List.of(sequence)
                                : sequence.stream().map(List::of).toList()));
            }
        } else {
            for (PlannedBatch firstBatch : planBatches(options, pendingSequences, 0)) {
                meanBatchSize += (firstBatch.sequences.size() - meanBatchSize) / MOVING_AVERAGE_WINDOW;
                tasks.add(new WorkerTask(context, planInvocations(options, firstBatch.sequences)));
            }
        }
        pendingSequences.clear();
        return tasks;
    }

    /** Returns the invocations of one task, given sequences whose first attempts form one batch. */
    private static List<List<DeliveryAttempt>> planInvocations(
            BatchClaimOptions options, List<List<DeliveryAttempt>> sequences) {
        List<List<DeliveryAttempt>> invocations = new ArrayList<>();
        invocations.add(getAttemptsAt(sequences, 0));
        int maxLength = sequences.stream().mapToInt(List::size).max().orElseThrow();
        for (int index = 1; index < maxLength; index++) {
            for (PlannedBatch batch : planBatches(options, sequences, index)) {
                invocations.add(getAttemptsAt(batch.sequences, index));
            }
        }
        return invocations;
    }

    private static List<DeliveryAttempt> getAttemptsAt(List<List<DeliveryAttempt>> sequences, int index) {
        return sequences.stream().map(sequence -> sequence.get(index)).toList();
    }

    /** Divides {@code sequences} by the batch of their attempt at {@code index}, and omits the shorter ones. */
    private static List<PlannedBatch> planBatches(
            BatchClaimOptions options, List<List<DeliveryAttempt>> sequences, int index) {
        List<PlannedBatch> batches = new ArrayList<>();
        Map<@Nullable Map<String, String>, PlannedBatch> lastBatchByKey = new HashMap<>();
        for (List<DeliveryAttempt> sequence : sequences) {
            if (index >= sequence.size()) {
                continue;
            }
            ClaimedMessage claim = sequence.get(index).getClaim();
            Map<String, String> batchKey = options.computeBatchKey(claim);
            int sizeBytes = countContentBytes(claim.body());
            PlannedBatch batch = batchKey == null ? null : lastBatchByKey.get(batchKey);
            if (batch == null
                    || batch.sequences.size() == options.size()
                    || batch.sizeBytes + sizeBytes > BatchClaimOptions.MAX_BYTES) {
                batch = new PlannedBatch();
                lastBatchByKey.put(batchKey, batch);
                batches.add(batch);
            }
            batch.sequences.add(sequence);
            batch.sizeBytes += sizeBytes;
        }
        return batches;
    }

    /**
     * Returns the size of the payload and headers. Unlike {@link ClaimedMessage#estimateSizeBytes} it never exceeds the
     * size of the stored record, so a batch that the store has claimed for one worker is not split.
     */
    private static int countContentBytes(MessageBody body) {
        int sizeBytes = body.payload().length;
        for (Map.Entry<String, String> header : body.headers().entrySet()) {
            sizeBytes += header.getKey().length() + header.getValue().length();
        }
        return sizeBytes;
    }

    /** Requeues all buffered attempts and returns them for settlement. */
    public List<DeliveryAttempt> requeueAll() {
        return drainTasks().stream()
                .flatMap(task -> task.requeueUnstarted().stream())
                .toList();
    }
}
