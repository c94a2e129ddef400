package io.delayqueue.simulation.operation;

import io.delayqueue.simulation.runtime.ScenarioContext;
import io.delayqueue.simulation.spec.MessageSpec;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * Schedules a message, and executes {@code operations} in its handler while the caller waits. The caller executes them
 * itself if the handler does not start, as in a paused queue or a blocked group.
 */
record InHandlerOperation(MessageSpec message, List<Operation> operations) implements Operation {

    private static final Duration START_TIMEOUT = Duration.ofMillis(100);

    @Override
    public void execute(ScenarioContext context) throws InterruptedException {
        CountDownLatch started = new CountDownLatch(1);
        CompletableFuture<Boolean> runsInHandler = new CompletableFuture<>();
        CompletableFuture<Boolean> finished = new CompletableFuture<>();
        context.getHandler().addHook(message, () -> {
            started.countDown();
            if (runsInHandler.join()) {
                try {
                    new CompositeOperation(operations).execute(context);
                    finished.complete(true);
                } catch (InterruptedException | RuntimeException e) {
                    finished.completeExceptionally(e);
                }
            }
        });
        try {
            new ScheduleOperation(List.of(message)).execute(context);
            runsInHandler.complete(started.await(START_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS));
        } finally {
            runsInHandler.complete(false);
        }
        if (runsInHandler.join()) {
            finished.join();
        } else {
            new CompositeOperation(operations).execute(context);
        }
    }
}
