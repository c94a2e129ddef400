package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisServer;
import io.netty.channel.DefaultEventLoop;
import io.netty.util.concurrent.DefaultEventExecutor;
import io.netty.util.concurrent.EventExecutor;
import io.netty.util.concurrent.FastThreadLocalThread;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import reactor.core.scheduler.Schedulers;

/** Blocking calls throw on event loop threads, and only there. */
class EventLoopCallTest {

    private static final Duration HOUR = Duration.ofHours(1);
    private static final DelayedMessage MESSAGE = DelayedMessage.of("x").after(HOUR);

    private final String queueCode = "orders";
    private final RedisServer redis = RedisServer.start();
    private final DelayQueueEngine engine =
            DelayQueueEngine.builder(new RedisStore(redis.getClient())).build();
    private final DelayQueueService service = engine.service();
    // Its threads are not Redisson's, and their names do not identify them.
    private final EventExecutor eventLoop = new DefaultEventLoop(Executors.defaultThreadFactory());
    private final EventExecutor blockingExecutor = new DefaultEventExecutor();

    @AfterEach
    void closeResources() {
        engine.close();
        redis.close();
        eventLoop.shutdownGracefully(0, 0, TimeUnit.SECONDS);
        blockingExecutor.shutdownGracefully(0, 0, TimeUnit.SECONDS);
    }

    @Test
    void blockingCallsThrowOnNettyAndReactorEventLoops() {
        for (Executor executor : List.<Executor>of(eventLoop, Schedulers.parallel()::schedule)) {
            CompletableFuture.runAsync(this::assertBlockingCallsThrow, executor).join();
        }

        assertThat(engine.count(queueCode).waiting()).isZero();
    }

    @Test
    void blockingCallSucceedsOnNettyAndReactorThreadsThatMayBlock() {
        for (Executor executor : List.<Executor>of(
                blockingExecutor,
                task -> new FastThreadLocalThread(task).start(),
                Schedulers.boundedElastic()::schedule)) {
            assertThat(CompletableFuture.supplyAsync(() -> service.schedule(queueCode, MESSAGE), executor)
                            .join()
                            .outcome())
                    .isEqualTo(Outcome.CREATED);
        }
    }

    private void assertBlockingCallsThrow() {
        DelayQueueTransaction transaction = engine.transaction(HOUR);
        transaction.schedule(queueCode, MESSAGE);
        Stream.<ThrowingCallable>of(
                        () -> service.schedule(queueCode, MESSAGE),
                        () -> service.scheduleAll(queueCode, List.of(MESSAGE)),
                        () -> service.reschedule(queueCode, "a", HOUR),
                        () -> service.cancel(queueCode, "a"),
                        () -> service.find(queueCode, "a"),
                        () -> engine.count(queueCode),
                        transaction::hold)
                .forEach(call -> assertThatIllegalStateException()
                        .isThrownBy(call)
                        .withMessageContaining("ReactiveDelayQueueService"));
        transaction.discard();
    }
}
