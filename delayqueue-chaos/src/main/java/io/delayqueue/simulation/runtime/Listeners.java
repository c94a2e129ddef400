package io.delayqueue.simulation.runtime;

import io.delayqueue.Batch;
import io.delayqueue.Delivery;
import io.delayqueue.simulation.spec.InstanceSpec;
import io.delayqueue.spring.DelayQueueDeadListener;
import io.delayqueue.spring.DelayQueueListener;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;

/** The listener beans: one class for each {@link HandlerKind}, and the dead listener. */
final class Listeners {

    private Listeners() {}

    static Object createListener(SimulatedHandler handler, InstanceSpec instance) {
        return switch (instance.handlerKind()) {
            case SINGLE -> new SingleListener(handler, instance);
            case BATCH -> new BatchListener(handler, instance);
            case ASYNC -> new AsyncListener(handler, instance);
        };
    }

    record SingleListener(SimulatedHandler handler, InstanceSpec instance) {

        @DelayQueueListener(Deployment.QUEUE_CODE)
        void handleMessage(Integer serial, Delivery delivery) {
            handler.startCall(instance, List.of(serial), List.of(delivery)).execute(null);
        }
    }

    record BatchListener(SimulatedHandler handler, InstanceSpec instance) {

        @DelayQueueListener(Deployment.QUEUE_CODE)
        void handleBatch(Batch<Integer> batch) {
            List<Delivery> deliveries = IntStream.range(0, batch.payloads().size())
                    .mapToObj(batch::delivery)
                    .toList();
            handler.startCall(instance, batch.payloads(), deliveries).execute(batch);
        }
    }

    record AsyncListener(SimulatedHandler handler, InstanceSpec instance) {

        private static final Executor EXECUTOR = Executors.newCachedThreadPool(task -> {
            Thread thread = new Thread(task, "simulation-async");
            thread.setDaemon(true);
            return thread;
        });

        @DelayQueueListener(Deployment.QUEUE_CODE)
        CompletableFuture<Void> handleMessage(Integer serial, Delivery delivery) {
            HandlerCall call = handler.startCall(instance, List.of(serial), List.of(delivery));
            return CompletableFuture.runAsync(() -> call.execute(null), EXECUTOR);
        }
    }

    record DeadListener(SimulatedHandler handler) {

        @DelayQueueDeadListener(Deployment.QUEUE_CODE)
        void handleDeadLetter(Integer serial) {
            handler.handleDeadLetter(serial);
        }
    }
}
