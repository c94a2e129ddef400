package io.delayqueue.testbed;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Holds the active faults of a {@link FaultProxy}, and selects the action for each command. Thread-safe. */
final class FaultRules {
    private static final Set<String> SUBSCRIBE_COMMANDS = Set.of("SUBSCRIBE", "PSUBSCRIBE", "SSUBSCRIBE");
    private static final Set<String> CONNECTION_COMMANDS =
            Set.of("AUTH", "HELLO", "SELECT", "CLIENT", "READONLY", "PING");

    private final List<DroppedReply> pendingDrops = new ArrayList<>();
    private final List<PausedCommand> pendingPauses = new ArrayList<>();
    private final List<PausedCommand> activePauses = new ArrayList<>();
    private Random random = new Random(0);
    private double failureRate;
    private boolean subscribeBlocked;
    private volatile long delayNanos;

    sealed interface FaultAction {}

    record Forward() implements FaultAction {}

    record Reject() implements FaultAction {}

    record DropCommand() implements FaultAction {}

    /** {@code droppedReply} is null if the drop is caused by {@code failureRate} and not by a drop rule. */
    record DropReply(@Nullable DroppedReply droppedReply) implements FaultAction {}

    record Pause(PausedCommand pausedCommand) implements FaultAction {}

    synchronized FaultAction selectAction(RespFrame command) {
        PausedCommand pausedCommand = removeFirstMatch(pendingPauses, PausedCommand::getCommandSubstring, command);
        if (pausedCommand != null) {
            activePauses.add(pausedCommand);
            return new Pause(pausedCommand);
        }
        DroppedReply droppedReply = removeFirstMatch(pendingDrops, DroppedReply::getCommandSubstring, command);
        if (droppedReply != null) {
            return new DropReply(droppedReply);
        }
        if (subscribeBlocked && SUBSCRIBE_COMMANDS.contains(command.getCommandName())) {
            return new Reject();
        }
        if (failureRate > 0
                && !CONNECTION_COMMANDS.contains(command.getCommandName())
                && random.nextDouble() < failureRate) {
            return random.nextBoolean() ? new DropCommand() : new DropReply(null);
        }
        return new Forward();
    }

    synchronized void addDropRule(DroppedReply droppedReply) {
        pendingDrops.add(droppedReply);
    }

    synchronized void addPauseRule(PausedCommand pausedCommand) {
        pendingPauses.add(pausedCommand);
    }

    synchronized void blockSubscribe() {
        subscribeBlocked = true;
    }

    synchronized void setFailureRate(double rate, long seed) {
        failureRate = rate;
        random = new Random(seed);
    }

    void setDelay(Duration delay) {
        delayNanos = delay.toNanos();
    }

    long getDelayNanos() {
        return delayNanos;
    }

    synchronized void clear() {
        pendingDrops.clear();
        pendingPauses.clear();
        activePauses.forEach(PausedCommand::resume);
        activePauses.clear();
        failureRate = 0;
        subscribeBlocked = false;
        delayNanos = 0;
    }

    private static <T> @Nullable T removeFirstMatch(
            List<T> rules, Function<T, String> substringGetter, RespFrame command) {
        for (int i = 0; i < rules.size(); i++) {
            if (command.contains(substringGetter.apply(rules.get(i)))) {
                return rules.remove(i);
            }
        }
        return null;
    }
}
