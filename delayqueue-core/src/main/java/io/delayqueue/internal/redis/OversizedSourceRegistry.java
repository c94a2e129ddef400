package io.delayqueue.internal.redis;

import io.delayqueue.internal.redis.codec.ArrayReply;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import lombok.RequiredArgsConstructor;

/**
 * The Redis set of feed sources that have oversized items. It lets any instance find those items, even if it runs no
 * feed or the feed has ended. A member is a queue code, a space and the source's key.
 */
@RequiredArgsConstructor
public final class OversizedSourceRegistry {

    private final FeedScriptExecutor scripts;

    /** A feed's source, and the queue that it feeds. */
    public record Source(String queueCode, String sourceKey) {}

    /** Adds {@code source} to the set. Idempotent. */
    public CompletableFuture<Object> registerSource(Source source) {
        return runScript("add", encodeSource(source));
    }

    CompletableFuture<Object> unregisterSource(Source source) {
        return runScript("remove", encodeSource(source));
    }

    CompletableFuture<List<Source>> listSources() {
        return runScript("list", "")
                .thenApply(reply -> ArrayReply.of(reply).toStringList().stream()
                        .map(member -> member.split(" ", 2))
                        .map(parts -> new Source(parts[0], parts[1]))
                        .toList());
    }

    private static String encodeSource(Source source) {
        return source.queueCode() + " " + source.sourceKey();
    }

    private CompletableFuture<Object> runScript(String action, String member) {
        String key = scripts.getSharedKey("oversized-sources");
        return scripts.execute(
                "update-oversized-sources",
                new FeedScriptExecutor.SlotKeys(key, Map.of("oversized-sources", key)),
                action,
                member);
    }
}
