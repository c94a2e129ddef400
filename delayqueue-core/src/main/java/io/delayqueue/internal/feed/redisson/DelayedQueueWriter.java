package io.delayqueue.internal.feed.redisson;

import io.delayqueue.DelayQueueException;
import io.delayqueue.internal.feed.batch.SourcePoller;
import io.delayqueue.internal.json.JsonTrees;
import io.delayqueue.internal.json.JsonVariants;
import io.delayqueue.internal.producer.FeedWriter;
import io.delayqueue.internal.support.retry.Futures;
import io.delayqueue.internal.support.retry.Retrier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import lombok.RequiredArgsConstructor;
import org.redisson.client.codec.Codec;

/** Adds values to and removes them from one RDelayedQueue, using short scripts. Thread-safe. */
@RequiredArgsConstructor
public final class DelayedQueueWriter {

    private final RedissonDelayedQueue queue;
    private final FeedWriter feedWriter;

    /** Adds {@code value}, replacing all waiting values with equal JSON. */
    public void addValue(Object value, long delayMillis) {
        Codec codec = queue.codec();
        List<byte[]> jsonVariants = JsonVariants.listVariants(feedWriter.getCodec(), value);
        feedWriter.checkPayloadSize(jsonVariants.get(0));
        if (codec == null) {
            // Without a codec, an equal value has the bytes of a variant, so the script replaces it without a scan.
            Retrier.retryAndWait(() -> queue.addValue(
                    jsonVariants.get(0), delayMillis, null, jsonVariants.subList(1, jsonVariants.size())));
            return;
        }
        byte[] encodedValue = RedissonCodecs.encode(codec, value);
        List<byte[]> matchingElements = findMatchingElements(jsonVariants);
        // The script that adds the value removes the remaining match, so a crash or race always leaves one copy.
        matchingElements.stream().skip(1).forEach(element -> removeWithRetry(() -> queue.removeElement(element)));
        Retrier.retryAndWait(() -> queue.addValue(
                encodedValue, delayMillis, matchingElements.isEmpty() ? null : matchingElements.get(0), List.of()));
    }

    /** Removes the waiting values with equal JSON, and returns whether there were any. */
    public boolean removeValue(Object value) {
        List<byte[]> jsonVariants = JsonVariants.listVariants(feedWriter.getCodec(), value);
        if (queue.codec() == null) {
            return removeWithRetry(() -> queue.removeValues(jsonVariants));
        }
        boolean wasRemoved = false;
        for (byte[] element : findMatchingElements(jsonVariants)) {
            wasRemoved |= removeWithRetry(() -> queue.removeElement(element));
        }
        return wasRemoved;
    }

    private static boolean removeWithRetry(Supplier<CompletableFuture<Boolean>> request) {
        AtomicBoolean mayHaveExecuted = new AtomicBoolean();
        boolean wasRemoved = Futures.awaitResult(
                Retrier.retryWithDefaultTimeout(request, failure -> mayHaveExecuted.set(failure.mayHaveExecuted())));
        if (!wasRemoved && mayHaveExecuted.get()) {
            throw new DelayQueueException(
                    "The value is not in the queue, but a reply from Redis was lost, so this call may have removed it.",
                    true,
                    null);
        }
        return wasRemoved;
    }

    /** Scans and decodes every element, because a Redisson codec can encode equal values as different bytes. */
    private List<byte[]> findMatchingElements(List<byte[]> jsonVariants) {
        RedissonItemDecoder decoder = new RedissonItemDecoder(queue.codec(), feedWriter.getCodec());
        List<byte[]> matchingElements = new ArrayList<>();
        String cursor = RedissonDelayedQueue.ScanPage.INITIAL_CURSOR;
        do {
            String pageCursor = cursor;
            RedissonDelayedQueue.ScanPage page = Retrier.retryAndWait(
                    () -> queue.scanElements(pageCursor, SourcePoller.computeMaxItemBytes(feedWriter.getSettings())));
            page.elements().stream()
                    .filter(element -> matchesJson(decoder, element, jsonVariants))
                    .forEach(matchingElements::add);
            cursor = page.cursor();
        } while (!cursor.equals(RedissonDelayedQueue.ScanPage.INITIAL_CURSOR));
        return matchingElements;
    }

    private static boolean matchesJson(RedissonItemDecoder decoder, byte[] element, List<byte[]> jsonVariants) {
        byte[] value = RedissonItemDecoder.extractElementValue(element);
        if (value == null) {
            return false;
        }
        try {
            byte[] storedJson = JsonTrees.sortKeys(decoder.toJson(value));
            return jsonVariants.stream().anyMatch(variant -> Arrays.equals(variant, storedJson));
        } catch (IllegalArgumentException decodeError) {
            return false;
        }
    }
}
