package io.delayqueue.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.redisson.api.RedissonClient;

class ScriptLoadAclTest {

    @AutoClose
    final RedisServer redis = RedisServer.start();

    @AutoClose("shutdown")
    final RedissonClient client = MinimalAclUser.connect(redis.createConfig(), List.of(redis), "-eval", "+script|load");

    @Test
    void userWithScriptLoadButWithoutEvalCanRunScripts() {
        try (DelayQueueEngine engine =
                DelayQueueEngine.builder(new RedisStore(client)).build()) {
            engine.service().schedule("orders", DelayedMessage.of("x").id("1").after(Duration.ofHours(1)));
            redis.executeCommand("SCRIPT", "FLUSH");

            assertThat(engine.service().cancel("orders", "1")).isEqualTo(Outcome.CANCELLED);
        }
        assertThat((List<?>) redis.executeCommand("ACL", "LOG")).isNotEmpty();
    }
}
