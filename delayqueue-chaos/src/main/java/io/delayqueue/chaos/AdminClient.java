package io.delayqueue.chaos;

import io.delayqueue.DeadFilter;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.redis.RedisStore;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** Performs an operator's dead-letter actions through the admin API during a fault. */
final class AdminClient implements AutoCloseable {

    private final RedissonClient client;
    private final RedisStore store;
    private final DelayQueueAdmin admin;

    AdminClient(Config config) {
        client = Redisson.create(config);
        store = new RedisStore(client);
        admin = new StoreAdmin(store.admin());
    }

    /**
     * Purges all dead letters of the main queue if one of them is a poison message, and returns whether it did. Any
     * other message that is purged with it is later reported as {@link Violation#LOST}.
     */
    boolean purgeIfPoisonMessageIsDead() {
        boolean hasPoisonMessage = admin.dead(NodeMain.QUEUE, DeadFilter.ALL, null, 100).messages().stream()
                .anyMatch(deadLetter ->
                        ScenarioType.fromMessageId(Long.parseLong(deadLetter.id())) == ScenarioType.POISON_MESSAGE);
        if (hasPoisonMessage) {
            admin.purge(admin.selectDead(NodeMain.QUEUE, DeadFilter.ALL));
        }
        return hasPoisonMessage;
    }

    long countDownstreamDeadLetters() {
        return admin.selectDead(NodeMain.DOWNSTREAM_QUEUE, DeadFilter.ALL).count();
    }

    void replayDownstreamDeadLetters() {
        admin.replay(admin.selectDead(NodeMain.DOWNSTREAM_QUEUE, DeadFilter.ALL), Duration.ZERO);
    }

    @Override
    public void close() {
        store.close();
        client.shutdown(0, 1, TimeUnit.SECONDS);
    }
}
