package io.delayqueue.internal.redis;

import static io.delayqueue.internal.store.PartitionClient.IN_ONE_HOUR;
import static io.delayqueue.internal.store.PartitionClient.LONG_DURATION;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.GroupClaimOptions;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisServer;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Verifies with MONITOR that claims and settlements do not touch the messages that wait behind theirs. */
class ClaimCostTest {

    private static final int BACKLOG_SIZE = 255;
    private static final Pattern BACKLOG_ID = Pattern.compile("backlog-\\d+");
    private static final Pattern SCORE_LIMIT = Pattern.compile("\"LIMIT\" \"\\d+\" \"(\\d+)\" \"WITHSCORES\"");
    private static final ClaimRequest REQUEST = ClaimRequest.of(ClaimRequest.MAX_LIMIT, LONG_DURATION)
            .withGroupOptions(GroupClaimOptions.ORDERED.withMaxClaimsPerGroup(ClaimRequest.MAX_LIMIT));

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    @AutoClose
    private final Store store = Store.unwrap(new RedisStore(REDIS.getClient()));

    private final PartitionClient client =
            new PartitionClient(Retrier.retryAndWait(() -> store.openQueue("q-" + UUID.randomUUID(), null))
                    .get(0));

    @Test
    void claimDoesNotReadFutureMessagesOfGroup() throws IOException {
        client.write(createCommand("head", "g", DueTime.NOW));
        scheduleBacklog("g", IN_ONE_HOUR);

        List<String> commands =
                monitorScriptCommands(() -> assertThat(claim(REQUEST)).hasSize(1));

        assertThat(findBacklogIds(commands)).isEmpty();
    }

    /** With two feeds, the idle budget of 20 commands per second leaves 6 for the script of each poll. */
    @Test
    void idlePollWithGroupsAndExpiryExecutesAtMostSixCommands() throws IOException {
        client.write(createCommand("grouped", "g", IN_ONE_HOUR));
        client.write(createCommand("ungrouped", null, IN_ONE_HOUR));
        ClaimRequest request = REQUEST.withExpireAfter(LONG_DURATION);
        claim(request);

        assertThat(monitorScriptCommands(() -> claim(request))).hasSizeBetween(1, 6);
    }

    @Test
    void repeatedPostponementDoesNotTouchBacklog() throws IOException {
        client.write(createCommand("head", "g", DueTime.NOW));
        client.settle(client.claimOne(), Disposition.POSTPONE);
        scheduleBacklog("g", DueTime.NOW);

        assertThat(findBacklogIds(monitorScriptCommands(this::claimAndPostponeHead)))
                .isEmpty();
    }

    @Test
    void firstPostponementReturnsInitialWindowWithoutAccessingRecords() throws IOException {
        client.write(createCommand("head", "g", DueTime.NOW));
        scheduleBacklog("g", DueTime.NOW);

        List<String> commands = monitorScriptCommands(this::claimAndPostponeHead);

        assertThat(findBacklogIds(commands).stream().distinct()).hasSize(GroupClaimOptions.INITIAL_WINDOW - 1);
        // Only the claim's one read of each record names its id.
        assertThat(findBacklogIds(filterRecordCommands(commands))).hasSize(GroupClaimOptions.INITIAL_WINDOW - 1);
    }

    @Test
    void expiredMessageCausesNoSecondReadAndLittleReadAhead() throws IOException {
        client.write(createCommand("expired", null, DueTime.atEvenIfPast(1)));
        scheduleBacklog(null, DueTime.NOW);

        for (int limit : List.of(1, 40)) {
            client.write(createCommand("expired-" + limit, null, DueTime.atEvenIfPast(1)));
            List<String> commands =
                    monitorScriptCommands(() -> claim(REQUEST.withLimit(limit).withExpireAfter(LONG_DURATION)));

            assertThat(findBacklogIds(filterRecordCommands(commands)))
                    .doesNotHaveDuplicates()
                    .hasSizeBetween(limit, limit + 4);
        }
    }

    @Test
    void emptiedGroupLeavesNoWindow() {
        scheduleBacklog("g", DueTime.NOW);
        List<Settlement> settlements = claim(REQUEST).stream()
                .map(PartitionClient::createDoneSettlement)
                .toList();
        client.write(createCommand("other", "h", DueTime.NOW));
        client.settleAndClaim(settlements, REQUEST.withLimit(1));
        assertThat(REDIS.getClient().getKeys().getKeysStream()).anyMatch(key -> key.endsWith(":group-windows"));

        client.writeAll(IntStream.range(0, BACKLOG_SIZE)
                .mapToObj(i -> WriteCommand.cancel("backlog-" + i))
                .toList());

        assertThat(REDIS.getClient().getKeys().getKeysStream()).noneMatch(key -> key.endsWith(":group-windows"));
    }

    @Test
    void historyOfFullLeaseIsWrittenOnce() throws IOException {
        List<String> commands = monitorScriptCommands(() -> {
            for (int i = 0; i < 4; i++) {
                scheduleBacklog(null, DueTime.NOW);
                client.settleAndClaim(
                        claim(REQUEST).stream()
                                .map(PartitionClient::createDoneSettlement)
                                .toList(),
                        REQUEST);
            }
        });

        assertThat(findBacklogIds(commands.stream()
                        .filter(command -> command.contains(":history\""))
                        .toList()))
                .hasSize(4 * BACKLOG_SIZE);
    }

    @Test
    void claimReadsFewScoresOfBurst() throws IOException {
        scheduleBacklog(null, DueTime.atEvenIfPast(1));

        List<String> commands =
                monitorScriptCommands(() -> assertThat(claim(REQUEST)).hasSize(BACKLOG_SIZE));

        assertThat(SCORE_LIMIT
                        .matcher(String.join("\n", commands))
                        .results()
                        .mapToInt(match -> Integer.parseInt(match.group(1)))
                        .sum())
                .isBetween(1, BACKLOG_SIZE / 10);
    }

    @Test
    void claimTestsForOptionalKeysWithOneCommand() throws IOException {
        claim(REQUEST);
        scheduleBacklog(null, DueTime.NOW);

        assertThat(monitorScriptCommands(() -> claim(REQUEST)))
                .filteredOn(command -> command.contains("\"EXISTS\""))
                .hasSize(1);
    }

    private void claimAndPostponeHead() {
        List<Settlement> settlements = claim(REQUEST).stream()
                .map(claim -> claim.id().equals("head")
                        ? Settlement.of(claim, Disposition.POSTPONE, IN_ONE_HOUR)
                        : Settlement.atOriginalDueTime(claim, Disposition.REQUEUE))
                .toList();
        assertThat(settlements).isNotEmpty();
        assertThat(client.settleAndClaim(settlements, REQUEST).claims()).isEmpty();
    }

    private List<ClaimedMessage> claim(ClaimRequest request) {
        return client.settleAndClaim(List.of(), request).claims();
    }

    private void scheduleBacklog(@Nullable String group, DueTime dueTime) {
        client.writeAll(IntStream.range(0, BACKLOG_SIZE)
                .mapToObj(i -> createCommand("backlog-" + i, group, dueTime))
                .toList());
    }

    private static WriteCommand createCommand(String id, @Nullable String group, DueTime dueTime) {
        return WriteCommand.schedule(
                id, dueTime, PartitionClient.createBody("").withOptions(MessageOptions.NONE.withGroup(group)));
    }

    private static List<String> filterRecordCommands(List<String> commands) {
        return commands.stream()
                .filter(command -> command.contains(":messages\""))
                .toList();
    }

    private static List<String> findBacklogIds(List<String> commands) {
        return BACKLOG_ID
                .matcher(String.join("\n", commands))
                .results()
                .map(MatchResult::group)
                .toList();
    }

    /** Returns MONITOR's lines for the commands that scripts execute during {@code action}. */
    private static List<String> monitorScriptCommands(Runnable action) throws IOException {
        try (Socket socket = new Socket(REDIS.getHost(), REDIS.getPort())) {
            socket.setSoTimeout(30_000);
            BufferedReader reader = new BufferedReader(new InputStreamReader(socket.getInputStream(), ISO_8859_1));
            socket.getOutputStream().write("MONITOR\r\n".getBytes(ISO_8859_1));
            assertThat(reader.readLine()).isEqualTo("+OK");
            action.run();
            REDIS.executeCommand("ECHO", "end-of-action");
            List<String> commands = new ArrayList<>();
            for (String line = reader.readLine(); !line.contains("end-of-action"); line = reader.readLine()) {
                if (line.contains(" lua] ")) {
                    commands.add(line);
                }
            }
            assertThat(commands).isNotEmpty();
            return commands;
        }
    }
}
