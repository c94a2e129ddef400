package io.delayqueue.internal.spring.transaction;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.params.provider.Arguments.arguments;
import static org.springframework.transaction.HeuristicCompletionException.STATE_MIXED;
import static org.springframework.transaction.HeuristicCompletionException.STATE_ROLLED_BACK;

import io.delayqueue.DelayQueueException;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.engine.Engine;
import io.delayqueue.testbed.ChildJvm;
import io.delayqueue.testbed.FaultProxy;
import io.delayqueue.testbed.RedisServer;
import jakarta.validation.ConstraintViolationException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.transaction.HeuristicCompletionException;
import org.springframework.transaction.TransactionException;
import org.springframework.transaction.TransactionSystemException;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * Tests that a failure during the commit can leave an extra message, but never a committed order without its message.
 */
class CommitFailureTest {

    private static final String QUEUE = "timeouts";

    @AutoClose
    private final RedisServer redis = RedisServer.start();

    @AutoClose
    private final FaultProxy proxy = FaultProxy.start(redis);

    @TempDir
    private Path directory;

    @ParameterizedTest(name = "killed {0} the commit")
    @ValueSource(strings = {"before", "after"})
    void processKillLeavesMessageInDoubt(String killPhase) {
        try (ChildJvm child =
                ChildJvm.start(BlockingCommitMain.class, proxy.getAddress(), directory.toString(), killPhase)) {
            child.awaitLine("blocked in commit");
            child.kill();
        }

        try (ConfigurableApplicationContext context = startApplication(proxy.getAddress(), directory.toString())) {
            assertThat(findOrderIds(context)).isEqualTo(killPhase.equals("after") ? List.of("order") : List.of());
            assertThat(createRecordingHandler(context).drainQueue())
                    .containsExactlyInAnyOrder("order in doubt", "to be cancelled in doubt");
        }
    }

    static final class BlockingCommitMain {
        public static void main(String[] args) {
            ConfigurableApplicationContext context = startApplication(args[0], args[1]);
            context.getBean(CommitHookTransactionManager.class).interceptNextCommit(commit -> {
                if (args[2].equals("after")) {
                    commit.run();
                }
                System.out.println("blocked in commit");
                new CompletableFuture<Void>().join();
            });
            scheduleInitialMessage(context);
            placeOrder(context);
        }
    }

    @Test
    void unknownCommitOutcomeLeavesMessageInDoubt() {
        try (ConfigurableApplicationContext context = startApplication(proxy.getAddress(), directory.toString())) {
            context.getBean(CommitHookTransactionManager.class).interceptNextCommit(commit -> {
                commit.run();
                throw new TransactionSystemException("The reply to the commit was lost");
            });
            scheduleInitialMessage(context);

            assertThatThrownBy(() -> placeOrder(context)).isInstanceOf(TransactionSystemException.class);

            assertThat(findOrderIds(context)).containsExactly("order");
            assertThat(createRecordingHandler(context).drainQueue())
                    .containsExactlyInAnyOrder("order in doubt", "to be cancelled in doubt");
        }
    }

    @Test
    void rollbackOnBrokenConnectionLeavesMessageInDoubt() {
        try (ConfigurableApplicationContext context = startApplication(proxy.getAddress(), directory.toString())) {
            context.getBean(CommitHookTransactionManager.class).dropNextCommitReply();

            assertThatThrownBy(() -> placeOrder(context)).hasMessage("The reply to the commit was lost");

            assertThat(findOrderIds(context)).containsExactly("order");
            assertThat(createRecordingHandler(context).drainQueue()).containsExactly("order in doubt");
        }
    }

    @ParameterizedTest
    @MethodSource("provideCommitFailures")
    void commitFailureDiscardsWritesOnlyOnDefiniteRollback(
            TransactionException failure, List<String> expectedPayloads) {
        try (ConfigurableApplicationContext context = startApplication(proxy.getAddress(), directory.toString())) {
            context.getBean(CommitHookTransactionManager.class).interceptNextCommit(commit -> {
                throw failure;
            });

            assertThatThrownBy(() -> placeOrder(context)).isSameAs(failure);

            assertThat(createRecordingHandler(context).drainQueue()).isEqualTo(expectedPayloads);
        }
    }

    static Stream<Arguments> provideCommitFailures() {
        List<String> inDoubtPayloads = List.of("order in doubt");
        return Stream.of(
                arguments(new TransactionSystemException("Invalid", new ConstraintViolationException(null)), List.of()),
                arguments(new HeuristicCompletionException(STATE_ROLLED_BACK, null), List.of()),
                arguments(new HeuristicCompletionException(STATE_MIXED, null), inDoubtPayloads),
                arguments(
                        new TransactionSystemException("Unknown", new SQLException("Unknown", "40003")),
                        inDoubtPayloads));
    }

    @Test
    void noMessageIsDeliveredDuringSlowCommit() {
        try (ConfigurableApplicationContext context =
                startApplication(proxy.getAddress(), directory.toString(), "3s")) {
            RecordingHandler recordingHandler = createRecordingHandler(context);
            context.getBean(CommitHookTransactionManager.class).interceptNextCommit(commit -> {
                await().during(Duration.ofSeconds(4))
                        .atMost(RecordingHandler.TIMEOUT)
                        .until(() -> Engine.unwrap(context.getBean(DelayQueueEngine.class))
                                        .processNext(Runnable::run)
                                < 0);
                commit.run();
            });

            placeOrder(context);

            assertThat(recordingHandler.drainQueue()).containsExactly("order");
        }
    }

    @Test
    void redisOutageBeforeCommitRollsBackTransaction() {
        try (ConfigurableApplicationContext context = startApplication(proxy.getAddress(), directory.toString())) {
            scheduleInitialMessage(context);
            proxy.refuseConnections();

            assertThatThrownBy(() -> placeOrder(context)).isInstanceOf(DelayQueueException.class);

            assertThat(findOrderIds(context)).isEmpty();
            proxy.clearFaults();
            assertThat(createRecordingHandler(context).drainQueue()).containsExactly("to be cancelled");
        }
    }

    @Test
    void redisOutageAfterCommitSucceedsAndReleaseIsRetried() {
        try (ConfigurableApplicationContext context =
                startApplication(proxy.getAddress(), directory.toString(), "1h")) {
            context.getBean(CommitHookTransactionManager.class).interceptNextCommit(commit -> {
                commit.run();
                proxy.refuseConnections();
            });

            placeOrder(context);

            assertThat(findOrderIds(context)).containsExactly("order");
            proxy.clearFaults();
            assertThat(createRecordingHandler(context).drainQueue()).containsExactly("order");
        }
    }

    @Test
    void redisOutOfMemoryRollsBackTransaction() {
        try (ConfigurableApplicationContext context = startApplication(proxy.getAddress(), directory.toString())) {
            scheduleInitialMessage(context);
            redis.executeCommand("CONFIG", "SET", "maxmemory", "1");

            assertThatThrownBy(() -> placeOrder(context)).hasMessageContaining("Redis is full");

            assertThat(findOrderIds(context)).isEmpty();
            assertThat(createRecordingHandler(context).drainQueue()).containsExactly("to be cancelled");
        }
    }

    private static ConfigurableApplicationContext startApplication(String redisAddress, String directory) {
        return startApplication(redisAddress, directory, "1s");
    }

    private static ConfigurableApplicationContext startApplication(
            String redisAddress, String directory, String inDoubtAfter) {
        return ShopApplication.createBuilder(redisAddress)
                .run(
                        "--shop.database=jdbc:h2:file:" + directory + "/shop;WRITE_DELAY=0",
                        "--delayqueue.key-prefix=shop",
                        "--delayqueue.consumers-enabled=false",
                        "--delayqueue.transactions.in-doubt-after=" + inDoubtAfter);
    }

    private static void scheduleInitialMessage(ConfigurableApplicationContext context) {
        context.getBean(DelayQueueService.class)
                .schedule(QUEUE, DelayedMessage.of("to be cancelled").id("old"));
    }

    private static void placeOrder(ConfigurableApplicationContext context) {
        DelayQueueService service = context.getBean(DelayQueueService.class);
        new TransactionTemplate(context.getBean(CommitHookTransactionManager.class)).executeWithoutResult(status -> {
            context.getBean(ShopApplication.OrderRepository.class).insert("order");
            service.schedule(QUEUE, "order", Duration.ZERO);
            service.cancel(QUEUE, "old");
        });
    }

    private static List<String> findOrderIds(ConfigurableApplicationContext context) {
        return context.getBean(ShopApplication.OrderRepository.class).findAllIds();
    }

    private static RecordingHandler createRecordingHandler(ConfigurableApplicationContext context) {
        return new RecordingHandler(context.getBean(DelayQueueEngine.class), QUEUE);
    }
}
