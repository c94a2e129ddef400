package io.delayqueue.internal.feed.expiry;

import io.delayqueue.internal.redis.FeedScriptExecutor;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** Runs the Lua scripts of the key-expiry feed, without retries. */
record ExpiryScripts(FeedScriptExecutor scripts) {

    /** Acquires or renews the lease, or releases it if {@code leaseDuration} is 0. False if another holds it. */
    CompletableFuture<Boolean> updateLeaderLease(
            String key, String instanceId, Duration leaseDuration, String channel, String checkpoint) {
        FeedScriptExecutor.SlotKeys keys = new FeedScriptExecutor.SlotKeys(key, Map.of("lease", key));
        return scripts.execute("update-leader-lease", keys, instanceId, leaseDuration.toMillis(), channel, checkpoint)
                .thenApply(reply -> reply.equals(1L));
    }

    /** Sets a key that expires after 1 ms, to test that expiry events arrive. Does not wait for the reply. */
    void setProbeKey(String key) {
        scripts.execute("set-probe-key", new FeedScriptExecutor.SlotKeys(key, Map.of("canary", key)));
    }
}
