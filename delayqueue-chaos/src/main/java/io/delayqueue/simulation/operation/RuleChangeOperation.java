package io.delayqueue.simulation.operation;

import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.EventLog;
import io.delayqueue.simulation.event.Timestamp;
import io.delayqueue.simulation.runtime.Deployment;
import io.delayqueue.simulation.runtime.ScenarioContext;
import io.delayqueue.simulation.spec.Generators;
import io.delayqueue.simulation.spec.MessageSpec;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;

/**
 * Schedules a series, and after each delay schedules it again with another end time that it never reaches. Those calls
 * record no event, so the rules require the same occurrences, attempts and dead letters as without them.
 */
public record RuleChangeOperation(MessageSpec series, List<Integer> delaysMillis) implements Operation {

    public static Operation drawOperation(Generators generators) {
        return new RuleChangeOperation(
                generators.messages().drawSeries().toBuilder().group(null).build(),
                Stream.generate(() -> generators.random().drawInt(0, 150))
                        .limit(generators.random().drawInt(1, 4))
                        .toList());
    }

    @Override
    public void execute(ScenarioContext context) throws InterruptedException {
        EventLog log = context.getLog();
        Timestamp start = log.nextTimestamp();
        Event.Scheduled event = context.scheduleMessages(context.getService(), Deployment.QUEUE_CODE, List.of(series))
                .apply(log.endInterval(start))
                .get(0);
        log.addEvent(event);
        for (int delayMillis : delaysMillis) {
            new SleepOperation(delayMillis).execute(context);
            context.changeSeriesEnd(event, Instant.now().plus(Duration.ofDays(1)));
        }
    }
}
