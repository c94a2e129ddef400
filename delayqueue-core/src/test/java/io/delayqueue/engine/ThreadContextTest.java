package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ForkJoinTask;
import org.junit.jupiter.api.Test;
import org.slf4j.MDC;

/** Verifies that the engine's threads keep no context of a caller or of an earlier attempt. */
class ThreadContextTest extends AbstractRedisTest {

    @Test
    void callbackThreadInheritsNothingFromThreadThatStartsIt() {
        ThreadLocal<String> tenant = new InheritableThreadLocal<>();
        DelayQueueService service = startProducer();
        CompletableFuture<String> inheritedTenant = new CompletableFuture<>();

        // A stage that is added after completion runs on the calling thread, so this repeats until one runs in the
        // pool.
        await().until(() -> service.scheduleAsync(QUEUE_CODE, DelayedMessage.of("x"))
                .thenApply(result -> {
                    if (ForkJoinTask.inForkJoinPool()) {
                        tenant.set("acme");
                        // This thread stays busy, so the pool starts a second one for the task.
                        ForkJoinTask.getPool().execute(() -> inheritedTenant.complete(tenant.get()));
                        await().until(inheritedTenant::isDone);
                    }
                    return inheritedTenant.isDone();
                })
                .join());

        assertThat(inheritedTenant.join()).isNull();
    }

    @Test
    void attemptDoesNotSeeMdcOfPreviousAttempt() {
        List<String> tenants = new CopyOnWriteArrayList<>();
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            tenants.add(MDC.get("tenant"));
            MDC.put("tenant", payload);
        });

        startConsumer(createSettingsBuilder().concurrency(1), handler)
                .service()
                .scheduleAll(QUEUE_CODE, List.of(DelayedMessage.of("a"), DelayedMessage.of("b")));

        await().untilAsserted(() -> assertThat(tenants).containsExactly(null, null));
    }
}
