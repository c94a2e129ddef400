package io.delayqueue.admin;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueException;
import io.delayqueue.Overview;
import io.delayqueue.Overview.Trouble;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.junit.jupiter.api.Test;

class ManyQueuesTest {

    static final int QUEUE_COUNT = 5000;

    @Test
    void overviewAndSearchCoverAllQueuesAndTimeOutOnceOnUnresponsiveRedis() {
        try (RedisServer redis = RedisServer.start()) {
            AdminFixture fixture = new AdminFixture(redis.getClient(), 1);
            fixture.applyCommand(PartitionClient.scheduleLater("a", "1"));
            redis.executeCommand("EVAL", """
                    for i = 2, tonumber(ARGV[2]) do
                      for _, name in ipairs({ 'meta', 'waiting', 'messages' }) do
                        redis.call('COPY', ARGV[1] .. ':{orders}:' .. name, ARGV[1] .. ':{q' .. i .. '}:' .. name)
                      end
                      redis.call('SADD', ARGV[1] .. ':{*}:queues', 'q' .. i)
                    end
                    redis.call('ZADD', ARGV[1] .. ':{q4999}:waiting', 1000, 'a')
                    """, "0", fixture.settings.keyPrefix(), Integer.toString(QUEUE_COUNT));

            List<Overview.Queue> queues = fixture.admin.overview().queues();
            assertThat(queues)
                    .hasSize(QUEUE_COUNT)
                    .allMatch(queue -> queue.problem() == null && queue.counts().waiting() == 1);
            assertThat(queues.get(0)).extracting("code", "trouble").containsExactly("q4999", Trouble.NO_CONSUMER);
            assertThat(fixture.admin.find("a")).satisfies(searchResult -> {
                assertThat(searchResult.problems()).isEmpty();
                assertThat(searchResult.messages()).hasSize(QUEUE_COUNT);
            });

            redis.suspend();
            try {
                // One timeout for each queue would take minutes.
                assertThat(CompletableFuture.supplyAsync(fixture.admin::overview))
                        .failsWithin(Duration.ofSeconds(60))
                        .withThrowableOfType(ExecutionException.class)
                        .withCauseInstanceOf(DelayQueueException.class);
            } finally {
                redis.resume();
            }
        }
    }
}
