package io.delayqueue.internal.transaction;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.Outcome;
import io.delayqueue.Repeat;
import io.delayqueue.internal.recurrence.RecurrenceRule;
import io.delayqueue.internal.recurrence.RecurrenceState;
import io.delayqueue.internal.store.ClaimedMessage;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.MessageOptions;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.SerializedRecurrence;
import io.delayqueue.internal.store.Settlement;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.store.WriteCommand.Kind;
import io.delayqueue.test.memory.MemoryStore;
import io.delayqueue.test.memory.VirtualClock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * Property test: holding and releasing a coalesced list of commands has the same effect as applying the original
 * commands one by one. It runs on {@link MemoryStore}, which {@code StoreModelTest} compares with Redis.
 */
class ChangeCoalescerModelTest {

    private static final int SEED_COUNT = 20_000;
    private static final String ID = "id";
    private static final Instant START = Instant.parse("2030-01-01T00:00:00Z");
    private static final Duration LEASE_DURATION = Duration.ofDays(365);
    private static final WriteCommand.TransactionRef TRANSACTION =
            new WriteCommand.TransactionRef("transaction", Duration.ofHours(1));

    /** What happens to the message of the first command before the transaction begins. */
    private enum InitialState {
        WAITING,
        RUNNING,
        RETRYING
    }

    @Test
    void coalescedCommandsHaveSameEffectAsOriginalCommands() {
        for (int seed = 0; seed < SEED_COUNT; seed++) {
            compareEffects(seed);
        }
    }

    /** A CANCEL also cancels the replays of a series, which the model does not create. */
    @Test
    void coalescedCommandsContainCancelExactlyIfOriginalCommandsDo() {
        for (int seed = 0; seed < SEED_COUNT; seed++) {
            List<WriteCommand> commands = new CommandGenerator(seed).generateCommands(2, 6);
            List<WriteCommand> coalescedCommands = new ArrayList<>();
            commands.forEach(command -> ChangeCoalescer.coalesce(coalescedCommands, command));

            assertThat(coalescedCommands.stream().anyMatch(command -> command.kind() == Kind.CANCEL))
                    .as("seed %d", seed)
                    .isEqualTo(commands.stream().anyMatch(command -> command.kind() == Kind.CANCEL));
        }
    }

    private static void compareEffects(int seed) {
        CommandGenerator generator = new CommandGenerator(seed);
        InitialState initialState = generator.pick(InitialState.values());
        WriteCommand firstCommand = generator.generateCommand();
        List<WriteCommand> earlierCommands = generator.generateCommands(0, 1);
        List<WriteCommand> commands = generator.generateCommands(2, 6);
        List<WriteCommand> laterCommands = generator.generateCommands(0, 2);
        Disposition disposition = generator.pick(Disposition.DONE, Disposition.RETRY, Disposition.DEAD);
        QueueFixture direct = new QueueFixture(firstCommand, initialState, earlierCommands);
        QueueFixture transactional = new QueueFixture(firstCommand, initialState, earlierCommands);

        List<WriteCommand> coalescedCommands = new ArrayList<>();
        List<Outcome> outcomesOfIgnoredCommands = new ArrayList<>();
        for (WriteCommand command : commands) {
            Outcome outcome = direct.client.write(command);
            if (!ChangeCoalescer.coalesce(coalescedCommands, command)) {
                outcomesOfIgnoredCommands.add(outcome);
            }
        }
        transactional.holdAndRelease(coalescedCommands);

        assertThat(transactional.observe(laterCommands, disposition))
                .as(() -> "seed %d, %s%nbefore:%s%s%ncommands:%s%ncoalesced:%s%nafter:%s"
                        .formatted(
                                seed,
                                initialState,
                                formatCommands(List.of(firstCommand)),
                                formatCommands(earlierCommands),
                                formatCommands(commands),
                                formatCommands(coalescedCommands),
                                formatCommands(laterCommands)))
                .isEqualTo(direct.observe(laterCommands, disposition));
        assertThat(outcomesOfIgnoredCommands).as("seed %d", seed).isSubsetOf(Outcome.KEPT, Outcome.NOT_FOUND);
    }

    private static String formatCommands(List<WriteCommand> commands) {
        return commands.stream()
                .map(command -> "\n  %s %s %s"
                        .formatted(
                                command.kind(),
                                command.dueTime(),
                                command.body() == null ? "" : command.body().options()))
                .collect(Collectors.joining());
    }

    /** A queue in its own store, on its own virtual clock. */
    private static final class QueueFixture {
        private final VirtualClock clock = new VirtualClock(START.minus(Duration.ofDays(2)));
        private final PartitionClient client = new PartitionClient(
                new MemoryStore(clock).openQueue("queue", null).join().get(0));
        private final List<ClaimedMessage> runningClaims = new ArrayList<>();

        QueueFixture(WriteCommand firstCommand, InitialState initialState, List<WriteCommand> earlierCommands) {
            client.write(firstCommand);
            // Most first commands are due by now; the others stay WAITING.
            clock.setMillis(START.plus(CommandGenerator.MAX_OFFSET).toEpochMilli());
            if (initialState != InitialState.WAITING) {
                runningClaims.addAll(client.claim(1, LEASE_DURATION));
            }
            if (initialState == InitialState.RETRYING) {
                settleRunningClaims(Disposition.RETRY);
            }
            earlierCommands.forEach(client::write);
            advanceClock(Duration.ofMinutes(1));
        }

        void holdAndRelease(List<WriteCommand> commands) {
            commands.forEach(command -> client.write(command.withTransaction(TRANSACTION)));
            client.write(commands.get(0).withTransaction(TRANSACTION).withKind(Kind.RELEASE));
        }

        /** Returns all that a client can see from now on: lookups, outcomes, settlement results and deliveries. */
        List<Object> observe(List<WriteCommand> laterCommands, Disposition disposition) {
            List<Object> observations = new ArrayList<>();
            observations.add(client.countMessages());
            observations.add(client.partition.findMessage(ID).join());
            advanceClock(Duration.ofMinutes(1));
            laterCommands.forEach(command -> observations.add(client.write(command)));
            observations.add(settleRunningClaims(disposition));
            observations.add(client.partition.findMessage(ID).join());
            advanceClock(Duration.ofDays(2));
            for (ClaimedMessage claim : client.claimAll()) {
                observations.add(List.of(
                        claim.dueMillis(),
                        claim.scheduledForMillis(),
                        claim.attemptHistory(),
                        claim.body().options(),
                        PartitionClient.getPayloadText(claim)));
            }
            observations.add(client.countMessages());
            return observations;
        }

        private List<Settlement.SettlementResult> settleRunningClaims(Disposition disposition) {
            List<Settlement.SettlementResult> results = runningClaims.stream()
                    .map(claim -> client.settle(claim, disposition))
                    .toList();
            runningClaims.clear();
            return results;
        }

        private void advanceClock(Duration duration) {
            clock.setMillis(clock.millis() + duration.toMillis());
        }
    }

    /** Generates commands for one id, from few enough values that rules, start times and groups often coincide. */
    private static final class CommandGenerator {
        /** Absolute times lie up to twice this long after {@code START}, so about half of them are past. */
        static final Duration MAX_OFFSET = Duration.ofHours(1);

        private final Random random;
        /** Payloads are distinct but equally long: a cancelled running attempt reports the size of a superseded one. */
        private int nextPayload = 100;

        CommandGenerator(long seed) {
            // The first values of Random are correlated for consecutive seeds.
            random = new Random(new SplittableRandom(seed).nextLong());
        }

        @SafeVarargs
        final <T> T pick(T... values) {
            return values[random.nextInt(values.length)];
        }

        List<WriteCommand> generateCommands(int minCount, int maxCount) {
            return Stream.generate(this::generateCommand)
                    .limit(random.nextInt(minCount, maxCount + 1))
                    .toList();
        }

        WriteCommand generateCommand() {
            return switch (random.nextInt(10)) {
                case 0 -> WriteCommand.cancel(ID);
                case 1, 2 -> WriteCommand.reschedule(ID, generateDueTime());
                case 3 -> generateSchedule().withKind(Kind.IF_ABSENT);
                case 4 -> generateSchedule().withKind(Kind.IF_ABSENT_OR_RUNNING);
                default -> generateSchedule();
            };
        }

        private WriteCommand generateSchedule() {
            MessageOptions options = MessageOptions.NONE
                    .withGroup(pick(null, null, null, "a", "b"))
                    .withExpireAfter(pick(null, Duration.ofDays(30)));
            DueTime dueTime = generateDueTime();
            switch (random.nextInt(5)) {
                case 0 -> {}
                case 1, 2 -> options = options.withMaxWait(Duration.ofMinutes(pick(5, 20)));
                default -> {
                    RecurrenceState recurrence = RecurrenceState.create(
                            RecurrenceRule.of(Repeat.every(Duration.ofHours(pick(1, 1, 1, 2)))),
                            START.plus(MAX_OFFSET.multipliedBy(pick(0, 1, 2))).toEpochMilli(),
                            random.nextBoolean());
                    options = options.withSeries(SerializedRecurrence.of(recurrence));
                    dueTime = DueTime.atEvenIfPast(recurrence.fireTimeMillis());
                }
            }
            String payload = Integer.toString(nextPayload++);
            return WriteCommand.schedule(
                    ID, dueTime, PartitionClient.createBody(payload).withOptions(options));
        }

        /**
         * Returns no zero delay. On a stopped clock it would tie with a past instant, and the store then keeps the
         * earlier scheduledFor; on a real clock that depends on whether both commands run in the same millisecond.
         */
        private DueTime generateDueTime() {
            Duration offset = Duration.ofMinutes(random.nextInt(1, 2 * (int) MAX_OFFSET.toMinutes()));
            return random.nextBoolean() ? DueTime.after(offset) : DueTime.atOrNow(START.plus(offset));
        }
    }
}
