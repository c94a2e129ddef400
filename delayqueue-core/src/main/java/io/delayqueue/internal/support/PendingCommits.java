package io.delayqueue.internal.support;

import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Gives a thread read-your-writes consistency for the transaction commits (releases) that it sent asynchronously. Its
 * later writes are ordered behind them by the write buffer. Reads bypass that buffer, so they call {@link #awaitAll}
 * first.
 */
public final class PendingCommits {

    private static final ThreadLocal<@Nullable CompletableFuture<?>> IN_FLIGHT = new ThreadLocal<>();

    /** The commits of reactive transactions, whose callers may continue on any thread. */
    private static final Map<Object, CompletableFuture<?>> SHARED_IN_FLIGHT = new ConcurrentHashMap<>();

    private static final Set<Runnable> FLUSH_ACTIONS = ConcurrentHashMap.newKeySet();

    private PendingCommits() {}

    /** Registers {@code flushAction}, which sends the releases that linger in a write buffer, and must not block. */
    public static void addFlushAction(Runnable flushAction) {
        FLUSH_ACTIONS.add(flushAction);
    }

    /** Reverses {@link #addFlushAction}. */
    public static void removeFlushAction(Runnable flushAction) {
        FLUSH_ACTIONS.remove(flushAction);
    }

    /** Sends all lingering releases. Their timer may be blocked, even by the thread that is about to wait for them. */
    public static void flushReleases() {
        FLUSH_ACTIONS.forEach(Runnable::run);
    }

    /** Registers a commit of the current thread. {@code release} must complete normally, within the retry timeout. */
    public static void add(CompletableFuture<?> release) {
        CompletableFuture<?> previous = IN_FLIGHT.get();
        IN_FLIGHT.set(previous == null || previous.isDone() ? release : CompletableFuture.allOf(previous, release));
    }

    /** As {@link #add}, for a commit that the reads of all threads wait for. */
    public static void addShared(CompletableFuture<?> release) {
        Object key = new Object();
        SHARED_IN_FLIGHT.put(key, release);
        release.thenRun(() -> SHARED_IN_FLIGHT.remove(key));
    }

    /** Returns a future that completes with the shared commits and those of the current thread, as of this call. */
    public static CompletableFuture<?> getCompletion() {
        CompletableFuture<?> completion = CompletableFuture.allOf(
                Stream.concat(Stream.ofNullable(IN_FLIGHT.get()), SHARED_IN_FLIGHT.values().stream())
                        .toArray(CompletableFuture<?>[]::new));
        if (!completion.isDone()) {
            flushReleases();
        }
        return completion;
    }

    /** Waits uninterruptibly for {@link #getCompletion}. */
    public static void awaitAll() {
        getCompletion().join();
        IN_FLIGHT.remove();
    }
}
