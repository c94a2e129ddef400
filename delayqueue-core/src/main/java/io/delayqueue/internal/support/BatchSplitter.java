package io.delayqueue.internal.support;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Queue;
import java.util.function.Predicate;
import java.util.function.ToIntFunction;

/**
 * Splits items into batches of bounded size, preserving their order.
 *
 * @param maxItems the maximum number of items in a batch
 * @param maxBytes a batch ends with the item that reaches this total size, so it can exceed it by one item
 */
public record BatchSplitter(int maxItems, int maxBytes) {

    /** Removes one batch from the head of {@code items}. The batch is empty only if {@code items} is empty. */
    public <T> List<T> pollBatch(Queue<T> items, ToIntFunction<? super T> sizeInBytes) {
        return pollBatchWhile(items, sizeInBytes, item -> true);
    }

    /** Removes one batch from the head of {@code items}, ending before the first item that fails {@code isEligible}. */
    public <T> List<T> pollBatchWhile(
            Queue<T> items, ToIntFunction<? super T> sizeInBytes, Predicate<? super T> isEligible) {
        List<T> batch = new ArrayList<>(Math.min(items.size(), maxItems));
        long batchBytes = 0;
        while (!items.isEmpty()
                && batch.size() < maxItems
                && batchBytes < maxBytes
                && isEligible.test(items.element())) {
            batchBytes += sizeInBytes.applyAsInt(items.element());
            batch.add(items.remove());
        }
        return batch;
    }

    /** Returns all of {@code items} as batches. */
    public <T> List<List<T>> split(Collection<T> items, ToIntFunction<? super T> sizeInBytes) {
        List<List<T>> batches = new ArrayList<>();
        for (Queue<T> remainingItems = new ArrayDeque<>(items); !remainingItems.isEmpty(); ) {
            batches.add(pollBatch(remainingItems, sizeInBytes));
        }
        return batches;
    }
}
