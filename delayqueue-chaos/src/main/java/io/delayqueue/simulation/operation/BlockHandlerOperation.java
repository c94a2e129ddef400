package io.delayqueue.simulation.operation;

import io.delayqueue.MessageSummary;
import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.runtime.QueueInspector;
import io.delayqueue.simulation.runtime.ScenarioContext;
import io.delayqueue.simulation.spec.Generators;
import io.delayqueue.simulation.spec.MessageSpec;
import io.delayqueue.testbed.Polling;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.awaitility.core.ConditionTimeoutException;

/**
 * Schedules messages in one group, blocks the handler of the middle one, and waits until the later ones are not
 * claimed. The handler stays blocked meanwhile, so only a requeue can end the wait.
 */
public record BlockHandlerOperation(List<MessageSpec> messages) implements Operation {

    private static final Duration START_TIMEOUT = Duration.ofMillis(300);
    private static final Duration REQUEUE_TIMEOUT = Duration.ofSeconds(10);

    public static Operation drawOperation(Generators generators) {
        String group = generators.messages().drawGroup();
        return new BlockHandlerOperation(Stream.generate(() -> generators.messages().drawDueMessage(group).toBuilder()
                        .behaviors(List.of())
                        .build())
                .limit(8)
                .toList());
    }

    @Override
    public void execute(ScenarioContext context) throws InterruptedException {
        int blockedIndex = messages.size() / 2;
        CountDownLatch started = new CountDownLatch(1);
        CompletableFuture<Boolean> released = new CompletableFuture<>();
        context.getHandler().addHook(messages.get(blockedIndex), () -> {
            started.countDown();
            released.join();
        });
        try {
            new ScheduleOperation(messages).execute(context);
            // The handler does not start if the queue is paused or the group is blocked.
            if (isSequential(context) && started.await(START_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)) {
                List<String> laterIds = messages.stream()
                        .skip(blockedIndex + 1L)
                        .map(MessageSpec::id)
                        .toList();
                context.recordCall(
                        () -> awaitRequeue(new QueueInspector(context), laterIds), Event.RequeueAwaited::new);
            }
        } finally {
            released.complete(true);
        }
    }

    private boolean isSequential(ScenarioContext context) {
        return messages.get(0).group() != null
                && context.getDeployment().getInstances().stream()
                        .allMatch(instance -> instance.settings().groupConcurrency() == 1);
    }

    /** Returns those of {@code ids} that are still claimed at the timeout. */
    private static List<String> awaitRequeue(QueueInspector inspector, List<String> ids) {
        Supplier<List<String>> claimedIds = () -> inspector.listRunning().stream()
                .map(MessageSummary::id)
                .filter(ids::contains)
                .toList();
        try {
            return Polling.await("later messages are requeued", Duration.ofMillis(20), REQUEUE_TIMEOUT)
                    .until(claimedIds::get, List::isEmpty);
        } catch (ConditionTimeoutException e) {
            return claimedIds.get();
        }
    }
}
