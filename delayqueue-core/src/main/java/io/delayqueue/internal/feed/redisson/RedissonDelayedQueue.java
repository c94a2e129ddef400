package io.delayqueue.internal.feed.redisson;

import io.delayqueue.internal.feed.FeedClient;
import io.delayqueue.internal.feed.FeedThread;
import io.delayqueue.internal.feed.Utf8;
import io.delayqueue.internal.feed.batch.FeedSource;
import io.delayqueue.internal.feed.batch.PollingFeed;
import io.delayqueue.internal.producer.FeedWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.redisson.client.codec.Codec;

/**
 * Runs this library's scripts on one RDelayedQueue and its deque, without retries. An element is a value wrapped in
 * RDelayedQueue's header.
 *
 * @param codec the codec of the application that shares the queue; null for this library's keys, which hold JSON
 */
public record RedissonDelayedQueue(@Nullable Codec codec, FeedSource source) {

    private static final byte[] EMPTY_BYTES = {};

    /** One ZSCAN page of elements. {@code cursor} is {@link #INITIAL_CURSOR} on the last page. */
    record ScanPage(String cursor, List<byte[]> elements) {
        static final String INITIAL_CURSOR = "0";
    }

    /** The number of values in the queue, and a sample of the first ones. */
    record ValueSample(long totalCount, List<byte[]> values) {}

    /** Returns the queue that {@code RedisDelayQueueUtil} uses by default, under this library's key prefix. */
    public static RedissonDelayedQueue ofUtilityQueue(FeedClient client, String queueCode) {
        return of(client, client.scripts().getQueueKey(queueCode, "deque"), null);
    }

    /** Returns the queue of an existing Redisson application. */
    public static RedissonDelayedQueue ofSharedQueue(FeedClient client, String dequeName, Codec codec) {
        return of(client, client.scripts().getRedissonKey(dequeName), codec);
    }

    private static RedissonDelayedQueue of(FeedClient client, String dequeKey, @Nullable Codec codec) {
        String sortedSetKey = buildRedissonKey("redisson_delay_queue_timeout", dequeKey);
        String offerListKey = buildRedissonKey("redisson_delay_queue", dequeKey);
        return new RedissonDelayedQueue(
                codec, FeedSource.ofDelayedQueue(client.scripts(), dequeKey, sortedSetKey, offerListKey));
    }

    private static String buildRedissonKey(String keyPrefix, String dequeName) {
        return keyPrefix + ":" + (dequeName.contains("{") ? dequeName : "{" + dequeName + "}");
    }

    /** Creates a feed that moves this queue's due values to {@code feedWriter}. */
    public FeedThread createFeed(String queueCode, String feedName, FeedWriter feedWriter) {
        return new PollingFeed(
                queueCode, feedName, source, new RedissonItemDecoder(codec, feedWriter.getCodec()), feedWriter);
    }

    /**
     * Adds {@code value}, and returns the due time in epoch ms. Removes {@code replacedElement} unless null, and the
     * {@code replacedValues} that this method added.
     */
    CompletableFuture<Long> addValue(
            byte[] value, long delayMillis, byte @Nullable [] replacedElement, List<byte[]> replacedValues) {
        String channel = buildRedissonKey("redisson_delay_queue_channel", source.sourceKey());
        Stream<Object> arguments =
                Stream.of(value, delayMillis, channel, Objects.requireNonNullElse(replacedElement, EMPTY_BYTES));
        return runScript(
                        "add-element",
                        Stream.concat(arguments, replacedValues.stream()).toArray())
                .thenApply(Long.class::cast);
    }

    /** Removes {@code element}, and returns whether it existed. */
    CompletableFuture<Boolean> removeElement(byte[] element) {
        return runScript("remove-element", (Object) element).thenApply(reply -> reply.equals(1L));
    }

    /** Removes those of {@code values} that {@link #addValue} added, and returns whether there were any. */
    CompletableFuture<Boolean> removeValues(List<byte[]> values) {
        return runScript(
                        "remove-element",
                        Stream.concat(Stream.of(EMPTY_BYTES), values.stream()).toArray())
                .thenApply(reply -> reply.equals(1L));
    }

    /** Reads one page of elements, omitting those larger than {@code maxBytes}. */
    CompletableFuture<ScanPage> scanElements(String cursor, long maxBytes) {
        return runScript("scan-elements", cursor, maxBytes)
                .thenApply(reply -> (List<?>) reply)
                .thenApply(page -> new ScanPage(Utf8.decode((byte[]) page.get(0)), toByteArrays(page.get(1))));
    }

    /** Samples the first values, omitting those larger than {@code maxBytes} and malformed elements. */
    CompletableFuture<ValueSample> sampleValues(long maxBytes) {
        return runScript("sample-elements", maxBytes)
                .thenApply(reply -> (List<?>) reply)
                .thenApply(sample -> {
                    List<byte[]> values = new ArrayList<>(toByteArrays(sample.get(1)));
                    toByteArrays(sample.get(2)).stream()
                            .map(RedissonItemDecoder::extractElementValue)
                            .filter(Objects::nonNull)
                            .forEach(values::add);
                    return new ValueSample((Long) sample.get(0), values);
                });
    }

    private CompletableFuture<Object> runScript(String scriptName, Object... arguments) {
        return source.scripts().execute(scriptName, source.keys(), arguments);
    }

    private static List<byte[]> toByteArrays(Object reply) {
        return ((List<?>) reply).stream().map(byte[].class::cast).toList();
    }
}
