package io.delayqueue.upgrade;

import static io.delayqueue.upgrade.UpgradeTestApplication.QUEUE_CODE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.delayqueue.DeadFilter;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.QueueSettings;
import io.delayqueue.Repeat;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.engine.RecordingHandler;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.ChildJvm;
import io.delayqueue.testbed.RedisServer;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/**
 * Checks the stored format against the real jar of an earlier release, which runs {@link UpgradeTestApplication} in a
 * child JVM. {@code scripts/test} runs this with the last release, and {@code scripts/matrix upgrade} with each one.
 */
@EnabledIfSystemProperty(named = ReleaseLauncher.JARS_DIRECTORY_PROPERTY, matches = ".+")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class UpgradeTest {

    private static final Duration HOUR = Duration.ofHours(1);

    @AutoClose
    private final RedisServer redis = RedisServer.start();

    private final List<ChildJvm> childJvms = new ArrayList<>();
    private final ReleaseLauncher releaseLauncher;
    private DelayQueueEngine engine;
    private DelayQueueAdmin admin;

    UpgradeTest() throws IOException {
        releaseLauncher = new ReleaseLauncher(UpgradeTestApplication.class);
    }

    @BeforeEach
    void createEngine() {
        engine = DelayQueueEngine.builder(new RedisStore(redis.getClient())).build();
        admin = new StoreAdmin(new RedisStore(redis.getClient()).admin());
    }

    @AfterEach
    void resetFixture() {
        childJvms.forEach(ChildJvm::close);
        childJvms.clear();
        engine.close();
        redis.executeCommand("FLUSHALL");
    }

    private static ConditionFactory await() {
        return Awaitility.await().atMost(RecordingHandler.TIMEOUT).pollInterval(Duration.ofMillis(100));
    }

    private ChildJvm startRelease(int partitionCount) {
        ChildJvm releaseJvm = releaseLauncher.startJvm(List.of(), redis.getAddress(), Integer.toString(partitionCount));
        childJvms.add(releaseJvm);
        assertThat(releaseJvm.awaitLine("library ")).endsWith(ReleaseLauncher.getJarPath());
        return releaseJvm;
    }

    private static String sendCommand(ChildJvm child, String command) {
        child.sendLine(command);
        return child.awaitLine("reply: ");
    }

    private static ChildJvm sendCommandsExpectingOk(ChildJvm child, String... commands) {
        Stream.of(commands)
                .forEach(command -> assertThat(sendCommand(child, command)).isEqualTo("reply: ok"));
        return child;
    }

    @Test
    void dataStoredByReleaseIsReadableInEveryState() {
        sendCommandsExpectingOk(startRelease(2), "store-every-state").kill();

        assertThat(engine.count(QUEUE_CODE).paused()).isTrue();
        for (String[] queueAndId :
                new String[][] {{QUEUE_CODE, "dead"}, {QUEUE_CODE, "dead-large"}, {"webhooks", "retrying"}}) {
            String ref = admin.find(queueAndId[0], queueAndId[1]).get(0).ref();
            assertThat(admin.read(queueAndId[0], queueAndId[1], ref)
                            .orElseThrow()
                            .error())
                    .contains("java.io.IOException", "\tat io.delayqueue.upgrade.UpgradeTestApplication");
        }
        DeadFilter stackTraceFilter = DeadFilter.ALL.toBuilder()
                .errorText("UpgradeTestApplication.execute")
                .build();
        assertThat(admin.replay(admin.selectDead(QUEUE_CODE, stackTraceFilter), Duration.ZERO)
                        .removed())
                .isEqualTo(2);
        admin.runNow("webhooks", "retrying");
        RecordingHandler orderHandler = new RecordingHandler(QUEUE_CODE);
        RecordingHandler webhookHandler = new RecordingHandler("webhooks");
        engine.handler(String.class, orderHandler);
        engine.handler(String.class, webhookHandler);
        engine.start();
        // The release's open transaction cancels one of these messages, and replaces the other.
        await().until(() -> Stream.of("due", "later")
                .allMatch(id -> admin.find(QUEUE_CODE, id).get(0).note() == MessageSummary.Note.IN_DOUBT));
        admin.resume(QUEUE_CODE);

        orderHandler.awaitMessages(8);
        await().until(() -> engine.count(QUEUE_CODE).running() == 0);
        assertThat(engine.service().reschedule(QUEUE_CODE, "later", Duration.ZERO))
                .isEqualTo(Outcome.RESCHEDULED);
        assertThat(orderHandler.awaitMessages(9))
                .extracting(
                        RecordingHandler.ReceivedMessage::payload,
                        message -> message.delivery().attempt(),
                        message -> message.delivery().inDoubt())
                .containsExactlyInAnyOrder(
                        tuple("due", 1, true),
                        tuple(UpgradeTestApplication.createPayload("due-large"), 1, false),
                        tuple("later", 1, true),
                        tuple("dead", 1, false),
                        tuple(UpgradeTestApplication.createPayload("dead-large"), 1, false),
                        tuple("block-running", 2, false),
                        tuple("replacement", 1, false),
                        tuple("held", 1, true),
                        tuple("copy", 1, true));
        Delivery retryDelivery = webhookHandler.awaitMessages(1).get(0).delivery();
        assertThat(List.of(retryDelivery.attempt(), retryDelivery.headers()))
                .containsExactly(2, Map.of("tenant", "订单 retrying"));
    }

    /** The format guard: a release must fail with a clear error, not misread a partition that has a newer format. */
    @Test
    void releaseRejectsQueueUsingNewFeatureWithQueueCodeInError() throws IOException {
        assumeTrue(ReleaseLauncher.readVersion().equals("0.1.0"), "Releases after 0.1.0 read format 2");
        ChildJvm releaseJvm = startRelease(1);
        DelayedMessage baseMessage = DelayedMessage.of("x").after(HOUR);
        Map<String, DelayedMessage> messages = Map.of(
                "rule", baseMessage.repeat(Repeat.every(HOUR)),
                "group", baseMessage.group("g"),
                "expiry", baseMessage.expireAfter(HOUR),
                "max-wait", baseMessage.maxWait(HOUR));
        for (int partitionCount : new int[] {1, 4}) {
            QueueSettings settings = QueueSettings.DEFAULTS.toBuilder()
                    .partitions(partitionCount)
                    .build();
            for (String feature : List.of("rule", "group", "expiry", "max-wait", "held", "on-dead", "expire-after")) {
                if (feature.equals("group") && partitionCount > 1) {
                    continue;
                }
                String queueCode = feature + "-" + partitionCount;
                try (DelayQueueEngine currentEngine = DelayQueueEngine.builder(new RedisStore(redis.getClient()))
                        .defaults(settings.toBuilder()
                                .expireAfter(feature.equals("expire-after") ? HOUR : null)
                                .build())
                        .build()) {
                    // Each partition has its own format, and the release checks the first one's at start-up.
                    List<String> ids = createIdsInFirstPartition(queueCode + "/", partitionCount, 5);
                    currentEngine
                            .service()
                            .schedule(queueCode, baseMessage.id(ids.get(0)).at(Instant.EPOCH));
                    sendCommandsExpectingOk(releaseJvm, "write " + queueCode + "/before", "start-on " + queueCode);

                    applyFeature(currentEngine, queueCode, feature, messages.get(feature), ids.get(1));

                    for (String id : ids.subList(2, 5)) {
                        assertThat(sendCommand(releaseJvm, "write " + id)).contains("'" + queueCode + "'", "format 2");
                    }
                    assertThat(sendCommand(releaseJvm, "start-on " + queueCode))
                            .contains("SetupException", "'" + queueCode + "'", "format 2");
                }
            }
        }
        sendCommandsExpectingOk(releaseJvm, "write untouched/0");
    }

    private static List<String> createIdsInFirstPartition(String prefix, int partitionCount, int idCount) {
        return IntStream.range(0, 100)
                .mapToObj(i -> prefix + i)
                .filter(id -> Partition.indexOf(id, partitionCount) == 0)
                .limit(idCount)
                .toList();
    }

    private void applyFeature(
            DelayQueueEngine currentEngine, String queueCode, String feature, DelayedMessage message, String id) {
        if (message != null) {
            currentEngine.service().schedule(queueCode, message.id(id));
        } else if (feature.equals("held")) {
            DelayQueueTransaction transaction = currentEngine.transaction(HOUR);
            transaction.schedule(queueCode, DelayedMessage.of("x").id(id).expireAfter(HOUR));
            transaction.hold();
        } else {
            CountDownLatch executionLatch = new CountDownLatch(1);
            currentEngine.service().schedule(queueCode, DelayedMessage.of("x").id(id));
            currentEngine.handler(
                    String.class,
                    feature.equals("on-dead")
                            ? new OnDeadHandler(queueCode, executionLatch)
                            : new RecordingHandler(queueCode, (payload, delivery) -> executionLatch.countDown()));
            currentEngine.start();
            await().pollInterval(Duration.ofMillis(5)).until(() -> executionLatch.getCount() == 0);
        }
    }

    private record OnDeadHandler(String queueCode, CountDownLatch executionLatch) implements DelayQueueHandler<String> {
        @Override
        public void execute(String payload, Delivery delivery) {
            executionLatch.countDown();
        }

        @Override
        public void onDead(String payload, Delivery delivery, String error) {}
    }
}
