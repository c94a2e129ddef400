package io.delayqueue.admin;

import static io.delayqueue.admin.AdminFixture.QUEUE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.Overview.Trouble;
import io.delayqueue.RunResult;
import io.delayqueue.SweepProgress;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.testbed.RedisServer;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class GroupAdminTest {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    final AdminFixture fixture = new AdminFixture(REDIS.getClient(), 1);
    final DelayQueueAdmin admin = fixture.admin;
    final PartitionClient partitionClient = fixture.partitionClients.get(0);

    @Test
    void findsLargestGroupsAmongThousands() {
        IntStream.range(0, 3000)
                .forEach(i -> partitionClient.write(
                        createGroupedCommand("g" + (1000 + i), "m" + i, PartitionClient.IN_ONE_HOUR)));
        populateGroup("g3500x", 150);
        populateGroup("g3777", 40);
        assertThat(admin.largestGroups(QUEUE, 3))
                .extracting("waiting", "blockedBy")
                .containsExactly(tuple(150L, null), tuple(41L, null), tuple(1L, null));
        assertThat(admin.largestGroups(QUEUE, 1)).extracting("group").containsExactly("g3500x");
        assertThat(admin.find(QUEUE, "m0")).extracting("group").containsExactly("g1000");
    }

    @Test
    void listsBlockedGroupWithBlockingMessage() {
        partitionClient.write(createGroupedCommand("订单", "first", DueTime.atEvenIfPast(1000)));
        partitionClient.settle(PartitionClient.createSettlement(
                partitionClient.claimOne(), Disposition.RETRY, PartitionClient.IN_ONE_HOUR, "boom"));
        partitionClient.recoverExpired();
        assertThat(fixture.getQueueOverview())
                .extracting("blockedGroups", "trouble")
                .containsExactly(1L, null);

        partitionClient.write(createGroupedCommand("订单", "second", DueTime.atEvenIfPast(2000)));
        populateGroup("other", 5);
        assertThat(fixture.getQueueOverview().trouble()).isEqualTo(Trouble.BLOCKED_GROUPS);
        assertThat(admin.blockedGroups(QUEUE, 10))
                .extracting("group", "waiting", "blockedBy.id", "blockedBy.error")
                .containsExactly(tuple("订单", 2L, "first", "boom"));
        assertThat(admin.largestGroups(QUEUE, 10)).extracting("group").containsExactly("other", "订单");
    }

    @Test
    void cancelGroupCancelsWaitingAndRunningMessagesOfThatGroupOnly() {
        partitionClient.write(createGroupedCommand("a", "running", DueTime.NOW));
        ClaimedMessage claim = partitionClient.claimOne();
        populateGroup("a", 250);
        populateGroup("ab", 1);

        assertThat(admin.cancelGroup(QUEUE, "a")).isEqualTo(new SweepProgress(251, 0, null));
        partitionClient.settle(PartitionClient.createSettlement(claim, Disposition.RETRY, DueTime.NOW, "boom"));
        assertThat(admin.waiting(QUEUE, null, 10).messages())
                .extracting("group")
                .containsExactly("ab");
        assertThat(admin.history(QUEUE, "a-7").finished()).extracting("result").containsExactly(RunResult.CANCELLED);
        assertThat(admin.cancelGroup(QUEUE, "a").removed()).isZero();
        admin.cancelGroup(QUEUE, "ab");
        assertThat(REDIS.executeCommand("KEYS", fixture.settings.keyPrefix() + ":*group*"))
                .isEqualTo(List.of());
    }

    @Test
    void cancelGroupMatchesRunningMessageByGroupOfPendingReplacement() {
        partitionClient.writeAll(List.of(
                createGroupedCommand("a", "moved-out", DueTime.NOW),
                createGroupedCommand("b", "moved-in", DueTime.NOW),
                PartitionClient.scheduleNow("ungrouped", "x")));
        List<ClaimedMessage> claims = partitionClient.claimAll();
        partitionClient.writeAll(List.of(
                createGroupedCommand("b", "moved-out", PartitionClient.IN_ONE_HOUR),
                createGroupedCommand("a", "moved-in", PartitionClient.IN_ONE_HOUR),
                createGroupedCommand("a", "ungrouped", PartitionClient.IN_ONE_HOUR)));

        assertThat(admin.cancelGroup(QUEUE, "a").removed()).isEqualTo(2);

        claims.forEach(claim -> partitionClient.settle(PartitionClient.createDoneSettlement(claim)));
        assertThat(admin.waiting(QUEUE, null, 10).messages()).extracting("id").containsExactly("moved-out");
    }

    @Test
    void movePreservesGroupOrder() {
        PartitionClient sourceClient = new PartitionClient(
                Retrier.retryAndWait(() -> fixture.store.openQueue("ordres", 1)).get(0));
        // The due times are equal and the ids descend, so only the write order gives the expected sequence.
        List<String> ids =
                IntStream.range(0, 120).mapToObj(i -> "m" + (999 - i)).toList();
        ids.forEach(id -> sourceClient.write(createGroupedCommand("a", id, DueTime.atEvenIfPast(1000))));
        sourceClient.write(PartitionClient.scheduleLater("plain", "1"));

        assertThat(admin.move("ordres", QUEUE)).isEqualTo(new SweepProgress(121, 0, null));
        for (String id : ids) {
            ClaimedMessage claim =
                    partitionClient.claim(1, PartitionClient.LONG_DURATION).get(0);
            assertThat(claim.id()).isEqualTo(id);
            partitionClient.settle(claim, Disposition.DONE);
        }
    }

    private void populateGroup(String group, int messageCount) {
        partitionClient.writeAll(IntStream.range(0, messageCount)
                .mapToObj(i -> createGroupedCommand(group, group + "-" + i, PartitionClient.IN_ONE_HOUR))
                .toList());
    }

    private static WriteCommand createGroupedCommand(String group, String id, DueTime dueTime) {
        return WriteCommand.schedule(
                id, dueTime, PartitionClient.createBody("1").withOptions(MessageOptions.NONE.withGroup(group)));
    }
}
