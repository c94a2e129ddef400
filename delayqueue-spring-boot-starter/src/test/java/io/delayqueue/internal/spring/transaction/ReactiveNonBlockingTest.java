package io.delayqueue.internal.spring.transaction;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.delayqueue.DelayQueueException;
import io.delayqueue.DelayedMessage;
import io.delayqueue.internal.support.Threads;
import io.delayqueue.spring.ReactiveDelayQueueService;
import io.delayqueue.spring.TestApplications;
import io.delayqueue.spring.transaction.TransactionAutoConfiguration;
import io.delayqueue.testbed.ChildJvm;
import io.delayqueue.testbed.RedisServer;
import io.r2dbc.spi.ConnectionFactories;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.r2dbc.connection.R2dbcTransactionManager;
import org.springframework.transaction.reactive.TransactionalOperator;
import reactor.blockhound.BlockHound;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Runs the reactive service under BlockHound, in a child JVM because that instruments the JDK permanently. */
@Tag("slow")
class ReactiveNonBlockingTest {

    private static final Duration HOUR = Duration.ofHours(1);

    @Test
    void noCallBlocksAnEventLoop() {
        try (ChildJvm child = ChildJvm.start(
                List.of("-XX:+AllowRedefinitionToAddDeleteMethods", "-Djdk.attach.allowAttachSelf=true"), Main.class)) {
            assertThat(child.awaitLine("Blocking calls:", Duration.ofMinutes(3)))
                    .as(() -> String.join("\n", child.getOutput()))
                    .isEqualTo("Blocking calls: 0");
            assertThat(child.awaitExit()).isZero();
        }
    }

    static final class Main {

        private static final Queue<Throwable> BLOCKING_CALLS = new ConcurrentLinkedQueue<>();

        public static void main(String[] arguments) {
            try (RedisServer redis = RedisServer.start();
                    ConfigurableApplicationContext context = TestApplications.createWithSharedRedis(
                                    TransactionAutoConfiguration.class)
                            .run(
                                    "--spring.data.redis.host=" + redis.getHost(),
                                    "--spring.data.redis.port=" + redis.getPort())) {
                installBlockHound();
                makeCalls(context.getBean(ReactiveDelayQueueService.class), redis);
                BLOCKING_CALLS.stream().limit(50).forEach(Throwable::printStackTrace);
                System.out.println("Blocking calls: " + BLOCKING_CALLS.size());
            }
            System.exit(0);
        }

        private static void installBlockHound() {
            BlockHound.builder()
                    .loadIntegrations()
                    // Netty's integration marks all its threads, including those of Redisson's blocking executor.
                    .nonBlockingThreadPredicate(predicate ->
                            predicate.and(thread -> !thread.getName().matches("redisson-\\d+-\\d+")))
                    // These wait only for computation on another thread: a short critical section, and a thread's
                    // constructor.
                    .allowBlockingCallsInside(ReentrantLock.class.getName(), "lock")
                    .allowBlockingCallsInside(Threads.class.getName(), "createWithoutInheritance")
                    // It reads /dev/urandom, which never waits.
                    .allowBlockingCallsInside(SecureRandom.class.getName(), "nextBytes")
                    .blockingMethodCallback(method -> BLOCKING_CALLS.add(new AssertionError(
                            method + " on " + Thread.currentThread().getName())))
                    .install();
            subscribeOnEventLoop(Mono.delay(Duration.ZERO)
                            .map(ignored -> new CompletableFuture<>()
                                    .completeOnTimeout("", 200, TimeUnit.MILLISECONDS)
                                    .join()))
                    .join();
            assertThat(BLOCKING_CALLS).as("BlockHound detects a blocking call").isNotEmpty();
            BLOCKING_CALLS.clear();
        }

        private static void makeCalls(ReactiveDelayQueueService service, RedisServer redis) {
            TransactionalOperator operator = TransactionalOperator.create(new R2dbcTransactionManager(
                    ConnectionFactories.get("r2dbc:h2:mem:///blockhound?options=DB_CLOSE_DELAY=-1")));
            operator.transactional(Mono.empty()).block();
            subscribeOnEventLoop(createCalls(service, "immediate")).join();
            subscribeOnEventLoop(operator.transactional(createCalls(service, "committed")))
                    .join();
            subscribeOnEventLoop(operator.transactional(
                                    createCalls(service, "rolled-back").then(Mono.error(new IllegalStateException())))
                            .onErrorComplete(IllegalStateException.class))
                    .join();

            redis.suspend();
            CompletableFuture<?> suspendedCalls;
            try {
                suspendedCalls = CompletableFuture.allOf(
                        subscribeOnEventLoop(
                                createCalls(service, "suspended").onErrorComplete(DelayQueueException.class)),
                        subscribeOnEventLoop(operator.transactional(service.schedule("committed", "x", HOUR))
                                .onErrorComplete(DelayQueueException.class)));
                Mono<Void> overflow = Flux.range(0, 21_000)
                        .flatMap(index -> service.schedule("immediate", index, HOUR), 21_000)
                        .then();
                assertThatThrownBy(subscribeOnEventLoop(overflow)::join).hasCauseInstanceOf(DelayQueueException.class);
            } finally {
                redis.resume();
            }
            suspendedCalls.join();
        }

        /** Returns concurrent calls of every kind, each of them on a queue that is used for the first time. */
        private static Mono<Void> createCalls(ReactiveDelayQueueService service, String queueCode) {
            return Mono.when(
                    service.schedule(queueCode, new Order("a"), HOUR),
                    service.scheduleAll(
                            queueCode + "-all", List.of(DelayedMessage.of("x").after(HOUR))),
                    service.reschedule(queueCode + "-reschedule", "a", HOUR),
                    service.cancel(queueCode + "-cancel", "a"),
                    service.find(queueCode + "-find", "a"));
        }

        private static CompletableFuture<?> subscribeOnEventLoop(Mono<?> call) {
            return call.subscribeOn(Schedulers.parallel()).toFuture();
        }
    }

    record Order(String id) {}
}
