package io.delayqueue.admin;

import static io.delayqueue.admin.AdminFixture.QUEUE;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.ActivitySample;
import io.delayqueue.Overview.Trouble;
import io.delayqueue.StuckHandler;
import io.delayqueue.internal.store.ConsumerReport;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.StuckHandlerReport;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.retry.Futures;
import io.delayqueue.testbed.RedisServer;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class ConsumerReportAdminTest {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    final AdminFixture fixture = new AdminFixture(REDIS.getClient(), 2);
    final String metaKey = fixture.settings.keyPrefix() + ":{orders}:meta";

    @Test
    void statusIsFailingWhileLiveConsumerReportsError() {
        sendReport("test", false, "java.io.IOException: refused\nmore");
        assertThat(fixture.getQueueOverview().trouble())
                .as("status before the consumer's first heartbeat")
                .isNull();

        fixture.partitionClients.forEach(PartitionClient::recoverExpired);
        sendReport("another", false, null);
        assertThat(fixture.getQueueOverview())
                .extracting("trouble", "commonError")
                .containsExactly(Trouble.FAILING, "java.io.IOException: refused");
        sendReport("test", false, null);
        assertThat(fixture.getQueueOverview().trouble()).isNull();
    }

    @Test
    void statusIsWorkersBusyOnlyWhenQueueLags() {
        fixture.partitionClients.forEach(PartitionClient::recoverExpired);
        sendReport("test", true, null);
        assertThat(fixture.getQueueOverview().trouble()).isNull();
        fixture.applyCommand(WriteCommand.schedule("a", DueTime.atEvenIfPast(1000), PartitionClient.createBody("1")));
        assertThat(fixture.getQueueOverview().trouble()).isEqualTo(Trouble.WORKERS_BUSY);
        fixture.admin.pause(QUEUE);
        assertThat(fixture.getQueueOverview().trouble()).isEqualTo(Trouble.PAUSED);
    }

    @Test
    void overviewMergesStuckHandlersOfAllConsumers() {
        sendStuckReport("first", 1, new StuckHandler("a\nb", "first", Duration.ofMinutes(1)));
        sendStuckReport("second", 12, new StuckHandler("\u00fc", "second", Duration.ofMinutes(5)));
        sendReport("healthy", false, null);

        assertThat(fixture.getQueueOverview())
                .extracting("trouble", "stuckHandlers")
                .containsExactly(Trouble.STUCK, 13);
        assertThat(fixture.getQueueOverview().longestStuckHandlers())
                .map(handler -> handler.id() + " " + handler.consumer() + " "
                        + handler.runningTime().toMinutes())
                .containsExactly("\u00fc second 5", "a\nb first 1");

        sendReport("second", false, null);
        assertThat(fixture.getQueueOverview().stuckHandlers()).isOne();
        sendReport("first", false, null);
        assertThat(fixture.getQueueOverview().trouble()).isNull();
        assertThat(REDIS.executeCommand("HEXISTS", metaKey, "stuck")).isEqualTo(0L);
    }

    @Test
    void stuckHandlersOfExitedProcessAreNotShown() {
        sendStuckReport("exited", 1, new StuckHandler("a", "exited", Duration.ofMinutes(1)));
        for (String key : REDIS.getClient().getKeys().getKeysStream().toList()) {
            if (key.endsWith(":meta")
                    && REDIS.executeCommand("HEXISTS", key, "stuck").equals(1L)) {
                // Moves the report's time 7 seconds back.
                REDIS.executeCommand("EVAL", """
                        local field = redis.call('HGET', KEYS[1], 'stuck')
                        local reportedAt = struct.unpack('>d', field)
                        redis.call('HSET', KEYS[1], 'stuck', struct.pack('>d', reportedAt - 7000) .. field:sub(9))
                        """, "1", key);
            }
        }

        assertThat(fixture.getQueueOverview().trouble()).isNull();
        sendReport("healthy", false, null);
        assertThat(REDIS.executeCommand("HEXISTS", metaKey, "stuck")).isEqualTo(0L);
    }

    @Test
    void samplesCountEachAttemptOnceAndKeepMaxLag() {
        sendReport("test", false, null);
        assertThat(fixture.admin.lastHour()).isEmpty();
        IntStream.range(0, 10).forEach(i -> fixture.deliverAndDeadLetter("m" + i, "1", "boom"));
        fixture.applyCommand(PartitionClient.scheduleNow("done", "1"));
        fixture.getPartitionClient("done")
                .settle(fixture.getPartitionClient("done").claimOne(), Disposition.DONE);
        fixture.applyCommand(WriteCommand.schedule(
                "late", DueTime.atEvenIfPast(System.currentTimeMillis() - 90_000), PartitionClient.createBody("1")));
        sendReport("test", false, null);
        sendReport("another", false, null);

        for (List<ActivitySample> samples : List.of(fixture.admin.lastHour(), fixture.admin.lastHour(QUEUE))) {
            assertThat(samples.stream().mapToLong(ActivitySample::done).sum()).isOne();
            assertThat(samples.stream().mapToLong(ActivitySample::failed).sum()).isEqualTo(10);
            assertThat(samples.stream()
                            .map(ActivitySample::lag)
                            .max(Duration::compareTo)
                            .orElseThrow())
                    .isBetween(Duration.ofSeconds(90), Duration.ofSeconds(150));
        }
    }

    @Test
    void samplesOlderThanOneHourOrInFutureAreRemoved() {
        long periodStartMillis = System.currentTimeMillis() / 30_000 * 30_000;
        // Samples from two hours before now to one hour after now, as a step of Redis's clock would leave them.
        REDIS.executeCommand("EVAL", """
                local field = struct.pack('>ddd', ARGV[1], 0, 0)
                for i = -240, 120 do field = field .. struct.pack('>dI4I4f', ARGV[1] + i * 30000, 1, 0, 0) end
                redis.call('HSET', KEYS[1], 'samples', field, 'done', 1)
                """, "1", metaKey, Long.toString(periodStartMillis));
        sendReport("test", false, null);
        assertThat(REDIS.executeCommand("HSTRLEN", metaKey, "samples")).isEqualTo(24L + 120 * 20);
        assertThat(fixture.admin.lastHour(QUEUE)).hasSizeBetween(119, 120);
    }

    private void sendReport(String consumerName, boolean busy, String error) {
        saveReport(new ConsumerReport(consumerName, busy, error, StuckHandlerReport.NONE));
    }

    private void sendStuckReport(String consumerName, int count, StuckHandler handler) {
        saveReport(new ConsumerReport(consumerName, false, null, new StuckHandlerReport(count, List.of(handler))));
    }

    private void saveReport(ConsumerReport report) {
        fixture.partitionClients.forEach(
                partitionClient -> Futures.awaitResult(partitionClient.partition.saveConsumerReport(report)));
    }
}
