package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.ChildJvm;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests recovery after a consumer JVM is killed or suspended. A poison message crashes the JVM that handles it; a
 * poison candidate is a message whose lease has expired twice.
 */
class CrashTest extends AbstractRedisTest {

    /**
     * Runs a consumer in a child JVM. The payload selects the handler's behavior.
     *
     * @param args the Redis address and, optionally, the lease in milliseconds
     */
    public static void main(String[] args) throws Exception {
        CountDownLatch resumeLatch = new CountDownLatch(1);
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            System.out.println("handling " + delivery.id());
            if (payload.equals("poison")) {
                Runtime.getRuntime().halt(1);
            }
            if (payload.equals("slow")) {
                // Simulates a healthy message that is still in flight when the poison message halts the JVM.
                resumeLatch.await(300, TimeUnit.MILLISECONDS);
                return;
            }
            resumeLatch.await();
            if (payload.equals("fail")) {
                throw new IllegalStateException();
            }
        });
        DelayQueueEngine.builder(new RedisStore(ChildJvmClientFactory.createClient(args[0])))
                .defaults(createSettingsBuilder()
                        .lease(ofMillis(args.length > 1 ? Long.parseLong(args[1]) : 1000))
                        .concurrency(4)
                        .retryDelays(List.of())
                        .build())
                .handler(String.class, handler)
                .listener(event -> System.out.println("event " + event))
                .build()
                .start();
        System.in.read();
        resumeLatch.countDown();
    }

    @Test
    void messageOfKilledConsumerIsRedeliveredWithIncrementedAttempt() {
        startProducer().schedule(QUEUE_CODE, DelayedMessage.of("ok").id("a"));
        try (ChildJvm childJvm = ChildJvm.start(CrashTest.class, redis.getAddress())) {
            childJvm.awaitLine("handling a");
            childJvm.kill();
        }
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE);
        startConsumer(createSettingsBuilder().retryDelays(List.of()), handler);
        assertThat(handler.awaitMessages(1).get(0).delivery().attempt()).isEqualTo(2);
        await().untilAsserted(() ->
                assertThat(events).containsExactly(new DelayQueueEvent.LeaseLost(QUEUE_CODE, "a", 1, false)));
    }

    @ParameterizedTest
    @ValueSource(strings = {"ok", "fail"})
    void lateResultOfSuspendedConsumerIsRejectedAndReported(String result) {
        startProducer().schedule(QUEUE_CODE, DelayedMessage.of(result).id("a"));
        try (ChildJvm suspendedJvm = ChildJvm.start(CrashTest.class, redis.getAddress())) {
            suspendedJvm.awaitLine("handling a");
            suspendedJvm.suspend();
            RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> handlerLatch.await());
            startConsumer(createSettingsBuilder(), handler);
            handler.awaitMessages(1);
            suspendedJvm.resume();
            suspendedJvm.sendLine("resume");

            suspendedJvm.awaitLine("resultRefused=true");
            assertThat(List.of(getQueueCounts().running(), getQueueCounts().dead()))
                    .containsExactly(1L, 0L);
            handlerLatch.countDown();
            awaitNoMessageKeys();
            assertThat(handler.getReceivedMessages()).hasSize(1);
        }
    }

    private PartitionClient createPoisonCandidates(int messageCount) {
        PartitionClient partitionClient = new PartitionClient(Retrier.retryAndWait(
                        () -> Store.unwrap(new RedisStore(redis.getClient())).openQueue(QUEUE_CODE, null))
                .get(0));
        Partition.BATCH_SPLITTER
                .split(
                        IntStream.range(0, messageCount)
                                .mapToObj(i -> PartitionClient.scheduleNow("m" + i, "\"old\""))
                                .toList(),
                        WriteCommand::estimateSizeBytes)
                .forEach(partitionClient::writeAll);
        for (int iteration = 0; iteration < 2; iteration++) {
            await().until(() ->
                    partitionClient.claim(ClaimRequest.MAX_LIMIT, ofMillis(1)).isEmpty());
            await().until(() ->
                    partitionClient.recoverExpired().recoveredMessages().isEmpty()
                            && partitionClient.countMessages().running() == 0);
        }
        return partitionClient;
    }

    @Test
    void poisonCandidatesUseAtMostHalfOfWorkers() {
        createPoisonCandidates(60);
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            if (payload.equals("old")) {
                handlerLatch.await();
            }
        });
        DelayQueueService service =
                startConsumer(createSettingsBuilder().concurrency(60), handler).service();
        handler.awaitMessages(30);

        service.schedule(QUEUE_CODE, "new", Duration.ZERO);

        assertThat(handler.awaitMessages(31))
                .hasSize(31)
                .last()
                .extracting(RecordingHandler.ReceivedMessage::payload)
                .isEqualTo("new");
        handlerLatch.countDown();
        awaitNoMessageKeys();
        assertThat(handler.getReceivedMessages()).hasSize(61);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 16})
    void poisonCandidateBacklogDoesNotStarveNewMessages(int concurrency) {
        createPoisonCandidates(2000);
        startProducer().schedule(QUEUE_CODE, "new", Duration.ZERO);
        RecordingHandler handler =
                new RecordingHandler(QUEUE_CODE, (payload, delivery) -> TimeUnit.MILLISECONDS.sleep(1));

        startConsumer(createSettingsBuilder().concurrency(concurrency), handler);

        handler.awaitMessages(2001);
        assertThat(handler.getPayloads().indexOf("new")).isLessThan(1500);
        awaitNoMessageKeys();
    }

    @Test
    @Tag("slow")
    void unrelatedCrashLoopDeadLettersNoMessage() {
        startProducer().scheduleAll(QUEUE_CODE, Collections.nCopies(3, DelayedMessage.of("ok")));

        // A poison message would be dead-lettered after 6 crashes.
        for (int crashIndex = 0; crashIndex < 10; crashIndex++) {
            redis.executeCommand("DEL", "delayqueue:{orders}:consumers");
            try (ChildJvm childJvm = ChildJvm.start(CrashTest.class, redis.getAddress())) {
                await().until(() -> redis.executeCommand("EXISTS", "delayqueue:{orders}:consumers")
                        .equals(1L));
                awaitRedisTimeElapsed(ofMillis(2000));
                childJvm.kill();
            }
        }

        RecordingHandler handler = new RecordingHandler(QUEUE_CODE);
        startConsumer(createSettingsBuilder().concurrency(4), handler);
        await().until(() -> getQueueCounts().waiting() + getQueueCounts().running() == 0);
        assertThat(getQueueCounts().dead()).isZero();
        assertThat(handler.getReceivedMessages())
                .hasSize(3)
                .allMatch(message -> message.delivery().attempt() > 3);
    }

    @Test
    void onlyPoisonMessageIsDeadLetteredAfterJvmCrashes() {
        startProducer()
                .scheduleAll(
                        QUEUE_CODE,
                        Stream.of("a", "b", "c", "poison", "x")
                                .map(id -> DelayedMessage.of(id.equals("poison") ? id : "slow")
                                        .id(id))
                                .toList());

        int crashCount = 0;
        while (getQueueCounts().dead() == 0) {
            try (ChildJvm consumer = ChildJvm.start(CrashTest.class, redis.getAddress(), "300")) {
                await().until(() -> !consumer.isAlive() || getQueueCounts().dead() > 0);
                crashCount += consumer.isAlive() ? 0 : 1;
            }
        }

        // 2 crashes make it a poison candidate, 1 occurs alongside another candidate, and 3 occur in isolation.
        assertThat(crashCount).isEqualTo(6);
        startConsumer(createSettingsBuilder(), new RecordingHandler(QUEUE_CODE));
        await().until(() -> getQueueCounts().waiting() + getQueueCounts().running() == 0);
        assertThat(getQueueCounts().dead()).isEqualTo(1);
        assertThat(String.valueOf(redis.executeCommand("HVALS", "delayqueue:{orders}:dead-records")))
                .contains("poison");
    }
}
