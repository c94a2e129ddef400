package io.delayqueue.internal.redis;

import static io.delayqueue.internal.store.PartitionClient.LONG_DURATION;
import static io.delayqueue.internal.store.PartitionClient.createBody;
import static io.delayqueue.internal.store.PartitionClient.scheduleNow;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.MessageBody;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.store.WriteCommand.Kind;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisServer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Sends the same random batches to two queues, one of which cannot use the write script's fast path. */
class WriteScriptFastPathTest {

    private static final List<Kind> KINDS = List.of(
            Kind.SCHEDULE,
            Kind.SCHEDULE,
            Kind.SCHEDULE,
            Kind.SCHEDULE,
            Kind.CANCEL,
            Kind.CANCEL,
            Kind.RESCHEDULE,
            Kind.IF_ABSENT);

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    @AutoClose
    private final RedisStore store = new RedisStore(REDIS.getClient());

    private final Random random = new Random(1);
    private final List<WriteCommand> holds = new ArrayList<>();
    private String lastId = "0";

    @ParameterizedTest
    @ValueSource(ints = {4, 30})
    void fastPathGivesResultsOfGeneralPath(int idCount) {
        String fastQueue = "fast" + idCount;
        String generalQueue = "general" + idCount;
        PartitionClient fastClient = openWithRunningMessage(fastQueue);
        PartitionClient generalClient = openWithRunningMessage(generalQueue);
        // Version 0.1.0 set this field for records that are not in `large`, which only the general path can handle.
        REDIS.executeCommand("HSET", getKey(generalQueue, "meta"), "largest", "1000000");

        for (int i = 0; i < 400; i++) {
            List<WriteCommand> commands = Stream.generate(() -> createCommand(idCount))
                    .limit(1 + random.nextInt(1 + random.nextInt(8)))
                    .toList();

            assertThat(fastClient.writeAll(commands)).as("%s", commands).isEqualTo(generalClient.writeAll(commands));
            assertThat(readState(fastQueue)).as("%s", commands).isEqualTo(readState(generalQueue));
        }
        for (WriteCommand hold : holds) {
            fastClient.write(hold.withKind(Kind.RELEASE));
            generalClient.write(hold.withKind(Kind.RELEASE));
        }
        assertThat(claimPayloads(fastClient)).isNotEmpty().isEqualTo(claimPayloads(generalClient));
    }

    private PartitionClient openWithRunningMessage(String queueCode) {
        PartitionClient client = new PartitionClient(
                Retrier.retryAndWait(() -> Store.unwrap(store).openQueue(queueCode, null))
                        .get(0));
        client.write(scheduleNow("0", "running"));
        client.claimOne();
        return client;
    }

    private WriteCommand createCommand(int idCount) {
        if (!holds.isEmpty() && random.nextInt(3) == 0) {
            return holds.remove(random.nextInt(holds.size()))
                    .withKind(random.nextInt(8) == 0 ? Kind.DISCARD : Kind.RELEASE);
        }
        lastId = random.nextInt(4) == 0 ? lastId : Integer.toString(random.nextInt(idCount));
        Kind kind = KINDS.get(random.nextInt(KINDS.size()));
        MessageBody body = createBody("payload" + random.nextInt())
                .withOptions(
                        random.nextInt(5) == 0
                                ? MessageOptions.NONE.withGroup("g" + random.nextInt(2))
                                : MessageOptions.NONE);
        WriteCommand command = new WriteCommand(
                kind,
                lastId,
                DueTime.atEvenIfPast(1000 + random.nextInt(1000)),
                kind.isSchedule() ? body : null,
                random.nextInt(3) == 0
                        ? new WriteCommand.TransactionRef("t" + random.nextInt(2), LONG_DURATION)
                        : null);
        if (command.transactionRef() != null) {
            holds.add(command);
        }
        return command;
    }

    /** Returns only the sizes of values that have deadlines or the serial numbers of positions, which may differ. */
    private static Object readState(String queueCode) {
        return REDIS.executeCommand("EVAL", """
                local prefix = ARGV[1]
                local state = redis.call('ZRANGE', prefix .. 'waiting', 0, -1, 'WITHSCORES')
                for _, suffix in ipairs({ 'messages', 'held' }) do
                  state[#state + 1] = #table.concat(redis.call('HVALS', prefix .. suffix))
                end
                for _, suffix in ipairs({ 'holds', 'group-order', 'group-reserved' }) do
                  state[#state + 1] = redis.call('ZCARD', prefix .. suffix)
                end
                return table.concat(state, ' ')
                """, "0", getKey(queueCode, ""));
    }

    private static List<String> claimPayloads(PartitionClient client) {
        return client.claimAll().stream()
                .map(PartitionClient::getPayloadText)
                .sorted()
                .toList();
    }

    private static String getKey(String queueCode, String suffix) {
        return "delayqueue:{" + queueCode + "}:" + suffix;
    }
}
