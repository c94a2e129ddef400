package io.delayqueue.redis;

import io.delayqueue.DelayQueueStore;
import io.delayqueue.internal.redis.RedisQueueStore;
import io.delayqueue.internal.redis.RedissonVersionValidator;
import io.delayqueue.internal.redis.transport.ReplicaWait;
import io.delayqueue.internal.store.StoreHandle;
import org.redisson.api.RedissonClient;

/**
 * Stores queues in Redis 6.2 or later, or in Valkey. Thread-safe. The caller owns the Redisson client: this store never
 * shuts it down.
 */
public final class RedisStore extends StoreHandle implements DelayQueueStore {

    private final RedisQueueStore delegate;

    /** Creates a store with {@link RedisSettings#DEFAULTS}. */
    public RedisStore(RedissonClient redisson) {
        this(redisson, RedisSettings.DEFAULTS);
    }

    /**
     * Creates a store with the given settings.
     *
     * @throws io.delayqueue.DelayQueueSetupException if Redisson is older than 3.52
     */
    public RedisStore(RedissonClient redisson, RedisSettings settings) {
        this(new RedisQueueStore(
                requireSupportedVersion(redisson),
                settings.keyPrefix(),
                new ReplicaWait(settings.replicas(), settings.replicaTimeout()),
                settings.acceptEviction()));
    }

    private RedisStore(RedisQueueStore delegate) {
        super(delegate);
        this.delegate = delegate;
    }

    private static RedissonClient requireSupportedVersion(RedissonClient redisson) {
        RedissonVersionValidator.validateVersion(RedissonClient.class.getClassLoader());
        return redisson;
    }

    /** Returns the admin view of this store's queues, for {@code new StoreAdmin(store.admin())}. */
    public AdminView admin() {
        return delegate.createAdminStore();
    }
}
