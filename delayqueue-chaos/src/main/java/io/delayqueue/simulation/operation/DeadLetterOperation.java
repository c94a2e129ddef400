package io.delayqueue.simulation.operation;

import io.delayqueue.DeadSelection;
import io.delayqueue.MessageSummary;
import io.delayqueue.simulation.event.DeadLetter;
import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Interval;
import io.delayqueue.simulation.event.Timestamp;
import io.delayqueue.simulation.runtime.QueueInspector;
import io.delayqueue.simulation.runtime.ScenarioContext;
import io.delayqueue.simulation.spec.Generators;
import java.time.Duration;
import java.util.List;

/** Replays or purges all dead letters. It finds out which ones were removed by listing them before and after. */
public record DeadLetterOperation(boolean replay) implements Operation {

    public static Operation drawOperation(Generators generators) {
        return new DeadLetterOperation(generators.random().drawBoolean(80));
    }

    @Override
    public void execute(ScenarioContext context) {
        QueueInspector inspector = new QueueInspector(context);
        // A selection excludes later dead letters, so the list that follows it contains all that it selects.
        DeadSelection selection = inspector.selectDeadLetters();
        List<DeadLetter> deadLetters = inspector.listDeadLetters().stream()
                .map(inspector::readDeadLetter)
                .toList();
        boolean replayed = replay && deadLetters.stream().allMatch(inspector::isIdentifiable);
        Timestamp start = context.getLog().nextTimestamp();
        if (replayed) {
            context.getAdmin().replay(selection, Duration.ZERO);
        } else {
            context.getAdmin().purge(selection);
        }
        Interval interval = context.getLog().endInterval(start);
        List<MessageSummary> remaining = inspector.listDeadLetters();
        for (DeadLetter deadLetter : deadLetters) {
            if (remaining.stream()
                    .noneMatch(summary -> summary.id().equals(deadLetter.id())
                            && summary.ref().equals(deadLetter.ref()))) {
                context.getLog().addEvent(new Event.DeadLetterRemoved(interval, deadLetter, replayed));
            }
        }
    }
}
