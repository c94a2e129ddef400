package io.delayqueue.internal.producer;

import io.delayqueue.Outcome;
import io.delayqueue.ScheduleAllException;
import io.delayqueue.ScheduleResult;
import io.delayqueue.internal.store.MessageSize;
import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.EventLoopGuard;
import io.delayqueue.internal.support.retry.Futures;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.function.Function;

/** The non-transactional service, which submits each write to the store immediately. */
final class ImmediateDelayQueueService extends AbstractDelayQueueService {

    private final Executor callbackExecutor;

    ImmediateDelayQueueService(Producer producer, Executor callbackExecutor) {
        super(producer);
        this.callbackExecutor = callbackExecutor;
    }

    @Override
    protected Outcome apply(QueueWriter writer, WriteCommand command) {
        EventLoopGuard.requireBlockingAllowed();
        PendingWrite write = producer.createWrite(writer, command);
        writer.submit(List.of(write), false);
        return Futures.awaitResult(write);
    }

    @Override
    protected <R> CompletableFuture<R> applyAsync(
            QueueWriter writer, WriteCommand command, Function<Outcome, R> resultMapper) {
        PendingWrite write = producer.createWrite(writer, command);
        writer.submit(List.of(write), true);
        return write.handleAsync(
                (outcome, error) -> {
                    if (error != null) {
                        throw StoreException.of(error).toDelayQueueException();
                    }
                    return resultMapper.apply(outcome);
                },
                callbackExecutor);
    }

    @Override
    protected List<ScheduleResult> applyAll(QueueWriter writer, List<WriteCommand> commands) {
        List<ScheduleResult> results = new ArrayList<>(commands.size());
        while (results.size() < commands.size()) {
            List<WriteCommand> segment;
            try {
                segment = readSegment(commands, results.size());
            } catch (UncheckedIOException e) {
                throw createPartialFailureException(commands.size(), results, List.of(), e);
            }
            BulkWriter.Result result =
                    new BulkWriter(producer).addAll(writer, segment).writeAndWait();
            StoreException failure = result.firstFailure();
            if (failure != null) {
                throw createPartialFailureException(commands.size(), results, result.writes(), failure);
            }
            for (PendingWrite write : result.writes()) {
                results.add(new ScheduleResult(write.command.id(), write.join()));
            }
        }
        return Collections.unmodifiableList(results);
    }

    /** Returns the commands from {@code firstIndex} until their size reaches the heap budget. */
    private static List<WriteCommand> readSegment(List<WriteCommand> commands, int firstIndex) {
        List<WriteCommand> segment = new ArrayList<>();
        long segmentBytes = 0;
        for (int i = firstIndex; i < commands.size() && segmentBytes < MessageSize.HEAP_BUDGET_BYTES; i++) {
            WriteCommand command = commands.get(i);
            segment.add(command);
            segmentBytes += command.estimateSizeBytes();
        }
        return segment;
    }

    /** Reports {@code earlierResults}, which are those of the previous segments, and then {@code writes}. */
    private static ScheduleAllException createPartialFailureException(
            int totalCount, List<ScheduleResult> earlierResults, List<PendingWrite> writes, RuntimeException failure) {
        SortedMap<Integer, ScheduleResult> storedResults = new TreeMap<>();
        SortedSet<Integer> uncertainIndexes = new TreeSet<>();
        int index = 0;
        for (ScheduleResult result : earlierResults) {
            storedResults.put(index++, result);
        }
        for (PendingWrite write : writes) {
            try {
                storedResults.put(index, new ScheduleResult(write.command.id(), write.join()));
            } catch (CompletionException e) {
                if (StoreException.of(e).mayHaveExecuted()) {
                    uncertainIndexes.add(index);
                }
            }
            index++;
        }
        return new ScheduleAllException(totalCount, storedResults, uncertainIndexes, failure);
    }
}
