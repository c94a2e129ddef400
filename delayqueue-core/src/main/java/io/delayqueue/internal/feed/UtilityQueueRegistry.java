package io.delayqueue.internal.feed;

import io.delayqueue.internal.redis.FeedScriptExecutor;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** The Redis set of queue codes that {@code RedisDelayQueueUtil} has written to. Consumers poll only those deques. */
public final class UtilityQueueRegistry {

    /** The SSCAN cursor that starts an iteration, and that is returned at its end. */
    private static final String INITIAL_CURSOR = "0";

    private final FeedScriptExecutor scripts;
    private final FeedScriptExecutor.SlotKeys keys;

    /** Creates the registry, and sends no command. */
    public UtilityQueueRegistry(FeedClient client) {
        scripts = client.scripts();
        String key = scripts.getSharedKey("utility-queues");
        keys = new FeedScriptExecutor.SlotKeys(key, Map.of("utility-queues", key));
    }

    /** Adds {@code queueCode} to the set. Idempotent. */
    public CompletableFuture<Object> registerQueue(String queueCode) {
        return scripts.execute("register-utility-queue", keys, queueCode);
    }

    CompletableFuture<Set<String>> readQueueCodes() {
        return readQueueCodesFrom(INITIAL_CURSOR, new HashSet<>());
    }

    private CompletableFuture<Set<String>> readQueueCodesFrom(String cursor, Set<String> queueCodes) {
        return scripts.execute("list-utility-queues", keys, cursor).thenCompose(reply -> {
            List<?> page = (List<?>) reply;
            ((List<?>) page.get(1)).forEach(code -> queueCodes.add(Utf8.decode((byte[]) code)));
            String nextCursor = Utf8.decode((byte[]) page.get(0));
            return nextCursor.equals(INITIAL_CURSOR)
                    ? CompletableFuture.completedFuture(queueCodes)
                    : readQueueCodesFrom(nextCursor, queueCodes);
        });
    }
}
