package io.delayqueue.internal.admin;

import io.delayqueue.internal.store.StoreException;
import io.delayqueue.internal.support.retry.Futures;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;

/**
 * Applies a short timeout to admin reads and collects their results. Reads are not retried: the caller is interactive,
 * and can repeat them.
 */
public final class TimedReads {

    private static final int TIMEOUT_SECONDS = 2;

    private TimedReads() {}

    /** The replies of the requests that succeeded, and the failures of the others. */
    public record PartialResults<T>(List<T> replies, List<StoreException> failures) {

        List<String> getErrorMessages() {
            return failures.stream()
                    .map(failure -> String.valueOf(failure.getMessage()))
                    .distinct()
                    .toList();
        }
    }

    /**
     * Returns a copy of {@code read} that fails after {@code TIMEOUT_SECONDS}. Its failures have
     * {@code mayHaveExecuted} false, because a read changes nothing.
     */
    static <T> CompletableFuture<T> withTimeout(CompletableFuture<T> read) {
        return read.copy().orTimeout(TIMEOUT_SECONDS, TimeUnit.SECONDS).exceptionally(error -> {
            StoreException failure = StoreException.of(error);
            String message = failure.getCause() instanceof TimeoutException
                    ? "Redis did not reply within " + TIMEOUT_SECONDS + " seconds."
                    : String.valueOf(failure.getMessage());
            throw new StoreException(failure.getKind(), false, message, failure.getCause());
        });
    }

    /** Blocks for the result of one read, for at most {@code TIMEOUT_SECONDS}. */
    public static <T> T awaitRead(CompletableFuture<T> read) {
        return Futures.awaitResult(withTimeout(read));
    }

    /** Reads from all sources concurrently, each with the timeout. The future fails if any read fails. */
    public static <S, T> CompletableFuture<List<T>> readAll(List<S> sources, Function<S, CompletableFuture<T>> read) {
        return collectResults(sources, source -> withTimeout(read.apply(source)))
                .thenApply(partialResults -> {
                    if (!partialResults.failures().isEmpty()) {
                        throw partialResults.failures().get(0);
                    }
                    return partialResults.replies();
                });
    }

    /** Sends a request to all sources concurrently. The future completes when each has succeeded or failed. */
    public static <S, T> CompletableFuture<PartialResults<T>> collectResults(
            List<S> sources, Function<S, CompletableFuture<T>> request) {
        List<CompletableFuture<T>> futures = sources.stream().map(request).toList();
        return CompletableFuture.allOf(futures.toArray(CompletableFuture<?>[]::new))
                .handle((ignoredResult, ignoredError) -> {
                    PartialResults<T> partialResults = new PartialResults<>(new ArrayList<>(), new ArrayList<>());
                    for (CompletableFuture<T> future : futures) {
                        try {
                            partialResults.replies().add(future.join());
                        } catch (CompletionException e) {
                            partialResults.failures().add(StoreException.of(e));
                        }
                    }
                    return partialResults;
                });
    }
}
