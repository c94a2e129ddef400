package io.delayqueue.internal.redis;

import static io.delayqueue.internal.store.PartitionClient.IN_ONE_HOUR;
import static io.delayqueue.internal.store.PartitionClient.LONG_DURATION;
import static io.delayqueue.internal.store.PartitionClient.scheduleLater;
import static io.delayqueue.internal.store.PartitionClient.scheduleNow;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.Outcome;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisServer;
import java.util.List;
import java.util.UUID;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Counts the Redis commands that the write script runs for uncontended commands. */
class WriteScriptCostTest {

    private static final Pattern DATA_COMMAND_COUNT = Pattern.compile("cmdstat_(?:time|exists|[hz]\\w+):calls=(\\d+)");

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    @AutoClose
    private final RedisStore store = new RedisStore(REDIS.getClient());

    private final PartitionClient client =
            new PartitionClient(Retrier.retryAndWait(() -> Store.unwrap(store).openQueue("q" + UUID.randomUUID(), null))
                    .get(0));

    /** A client's first write and a partition's first group each need a further command. */
    @BeforeEach
    void writeFirstMessage() {
        client.write(withGroup(scheduleLater("first", "")));
    }

    @Test
    void loneCommandsNeedFewRedisCommands() {
        assertThat(countCommands(scheduleLater("a", ""))).isLessThanOrEqualTo(6);
        assertThat(countCommands(scheduleLater("a", "replacement"))).isLessThanOrEqualTo(8);
        assertThat(countCommands(WriteCommand.reschedule("a", IN_ONE_HOUR))).isLessThanOrEqualTo(7);
        assertThat(countCommands(WriteCommand.cancel("a"))).isLessThanOrEqualTo(10);
    }

    @Test
    void holdAndReleaseNeedFewRedisCommands() {
        assertThat(countCommands(hold(scheduleLater("a", "")), release("a"))).isLessThanOrEqualTo(13);
        assertThat(countCommands(hold(WriteCommand.cancel("a")), release("a"))).isLessThanOrEqualTo(18);
        assertThat(countCommands(hold(withGroup(scheduleLater("a", ""))), release("a")))
                .isLessThanOrEqualTo(22);
    }

    @Test
    void releaseAndNextHoldNeedFewRedisCommands() {
        client.write(hold(scheduleLater("a", "")));

        assertThat(countBatchCommands(List.of(release("a"), hold(scheduleLater("b", "")))))
                .isLessThanOrEqualTo(10);
        assertThat(countBatchCommands(List.of(release("b"), hold(WriteCommand.cancel("b")))))
                .isLessThanOrEqualTo(8);
        assertThat(client.countMessages().held()).isOne();
    }

    @Test
    void commandsAfterFirstConflictSeeEarlierCommandsOfBatch() {
        client.writeAll(List.of(hold(scheduleNow("released", "")), scheduleNow("cancelled", "")));

        List<Outcome> outcomes = client.writeAll(List.of(
                withGroup(scheduleNow("replaced", "old")),
                WriteCommand.cancel("cancelled"),
                release("released"),
                hold(WriteCommand.cancel("released")),
                scheduleNow("replaced", "new"),
                WriteCommand.cancel("cancelled"),
                release("released")));

        assertThat(outcomes)
                .containsExactly(
                        Outcome.CREATED,
                        Outcome.CANCELLED,
                        Outcome.DEFERRED,
                        Outcome.DEFERRED,
                        Outcome.REPLACED,
                        Outcome.NOT_FOUND,
                        Outcome.DEFERRED);
        assertThat(client.claimAll())
                .extracting(PartitionClient::getPayloadText)
                .containsExactly("new");
        assertThat(client.countMessages().held()).isZero();
    }

    /** Sends each of {@code commands} in a request of its own. */
    private long countCommands(WriteCommand... commands) {
        return Stream.of(commands)
                .map(List::of)
                .mapToLong(this::countBatchCommands)
                .sum();
    }

    private long countBatchCommands(List<WriteCommand> commands) {
        REDIS.executeCommand("CONFIG", "RESETSTAT");
        client.writeAll(commands);
        return DATA_COMMAND_COUNT
                .matcher(String.valueOf(REDIS.executeCommand("INFO", "commandstats")))
                .results()
                .mapToLong(match -> Long.parseLong(match.group(1)))
                .sum();
    }

    private static WriteCommand withGroup(WriteCommand command) {
        return command.withBody(command.body().withOptions(MessageOptions.NONE.withGroup("g")));
    }

    private static WriteCommand hold(WriteCommand command) {
        return command.withTransaction(new WriteCommand.TransactionRef("transaction", LONG_DURATION));
    }

    private static WriteCommand release(String id) {
        return hold(WriteCommand.cancel(id)).withKind(WriteCommand.Kind.RELEASE);
    }
}
