package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.delayqueue.Batch;
import io.delayqueue.DeadFilter;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueBatchHandler;
import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.GiveUpException;
import io.delayqueue.PostponeException;
import io.delayqueue.QueueCounts;
import io.delayqueue.RateLimit;
import io.delayqueue.Repeat;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.redis.RedisStore;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GroupsTest extends AbstractRedisTest {

    /** Creates messages whose payload and id are both {@code <group>-<index>}. */
    private static List<DelayedMessage> createGroupMessages(String group, int messageCount) {
        return IntStream.range(0, messageCount)
                .mapToObj(i ->
                        DelayedMessage.of(group + "-" + i).id(group + "-" + i).group(group))
                .toList();
    }

    private static List<String> extractPayloads(List<DelayedMessage> messages) {
        return messages.stream().map(message -> (String) message.payload()).toList();
    }

    @Test
    void failingMessageBlocksOnlyItsGroupAndKeepsOtherAttemptCounts() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            if (payload.equals("A-0") && delivery.attempt() < 3) {
                throw new IllegalStateException();
            }
        });
        DelayQueueService service = startProducer();
        service.scheduleAll(QUEUE_CODE, createGroupMessages("A", 2));
        service.scheduleAll(QUEUE_CODE, createGroupMessages("B", 1));
        for (int i = 0; i < 2; i++) {
            startConsumer(
                    createSettingsBuilder().concurrency(2).retryDelays(List.of(ofMillis(500), ofMillis(50))), handler);
        }

        List<RecordingHandler.ReceivedMessage> receivedMessages = handler.awaitMessages(5);

        assertThat(handler.getPayloads().subList(2, 5)).containsExactly("A-0", "A-0", "A-1");
        assertThat(receivedMessages.get(4).delivery().attempt()).isOne();
        assertThat(receivedMessages.get(4).delivery().group()).contains("A");
        awaitNoMessageKeys();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void groupOrderIsPreservedAcrossInstancesFailuresPostponementsAndRestarts(boolean useBatchHandler) {
        Map<String, List<String>> completedPayloadsByGroup = new ConcurrentHashMap<>();
        Set<String> activeGroups = ConcurrentHashMap.newKeySet();
        Set<String> failedPayloads = ConcurrentHashMap.newKeySet();
        List<String> overlappingPayloads = new CopyOnWriteArrayList<>();
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            String group = delivery.group().orElseThrow();
            if (!activeGroups.add(group)) {
                overlappingPayloads.add(payload);
            }
            try {
                if (payload.hashCode() % 23 == 0 && failedPayloads.add(payload)) {
                    throw payload.hashCode() % 2 == 0
                            ? new PostponeException(ofMillis(2))
                            : new IllegalStateException();
                }
                completedPayloadsByGroup
                        .computeIfAbsent(group, name -> new CopyOnWriteArrayList<>())
                        .add(payload);
            } finally {
                activeGroups.remove(group);
            }
        });
        List<DelayQueueEngine> engines = Stream.generate(() -> {
                    EngineBuilder builder = createEngineBuilder(redis.getClient())
                            .defaults(createSettingsBuilder()
                                    .concurrency(4)
                                    .batchSize(7)
                                    .retryDelays(List.of(ofMillis(2)))
                                    .build());
                    return startEngine(
                            useBatchHandler
                                    ? builder.handler(String.class, toBatchHandler(handler))
                                    : builder.handler(String.class, handler));
                })
                .limit(3)
                .toList();
        List<String> groups = IntStream.range(0, 40).mapToObj(i -> "g" + i).toList();

        for (String group : groups) {
            engines.get(0).service().scheduleAll(QUEUE_CODE, createGroupMessages(group, 150));
            if (group.endsWith("5")) {
                engines.get(1).stop(RecordingHandler.TIMEOUT).join();
                engines.get(1).start();
            }
        }
        awaitNoMessageKeys();

        assertThat(overlappingPayloads).isEmpty();
        assertThat(failedPayloads).hasSizeGreaterThan(100);
        groups.forEach(group -> assertThat(completedPayloadsByGroup.get(group))
                .isEqualTo(extractPayloads(createGroupMessages(group, 150))));
    }

    private static DelayQueueBatchHandler<String> toBatchHandler(RecordingHandler handler) {
        return new DelayQueueBatchHandler<>() {
            @Override
            public String queueCode() {
                return QUEUE_CODE;
            }

            @Override
            public void execute(Batch<String> batch) {
                for (int i = 0; i < batch.payloads().size(); i++) {
                    try {
                        handler.execute(batch.payloads().get(i), batch.delivery(i));
                    } catch (Exception e) {
                        batch.fail(i, e);
                    }
                }
            }
        };
    }

    @Test
    void groupConcurrencyAppliesAcrossInstances() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> handlerLatch.await());
        for (int i = 0; i < 2; i++) {
            startConsumer(createSettingsBuilder().concurrency(8).groupConcurrency(3), handler);
        }
        DelayQueueService service = startProducer();
        service.scheduleAll(QUEUE_CODE, createGroupMessages("A", 20));
        service.scheduleAll(QUEUE_CODE, createGroupMessages("B", 2));
        service.schedule(QUEUE_CODE, "ungrouped", Duration.ZERO);

        handler.awaitMessages(6);
        awaitRedisTimeElapsed(ofMillis(100));

        assertThat(handler.getPayloads()).containsExactlyInAnyOrder("A-0", "A-1", "A-2", "B-0", "B-1", "ungrouped");
        handlerLatch.countDown();
        awaitNoMessageKeys();
    }

    @Test
    void throttledGroupNeitherDelaysOtherGroupsNorAddsRedisLoad() {
        DelayQueueService service = startProducer();
        service.scheduleAll(QUEUE_CODE, createGroupMessages("A", 20_000));
        service.scheduleAll(QUEUE_CODE, createGroupMessages("B", 10));
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE);
        long startMicros = getRedisTimeMicros();
        long initialCommandCount = Long.parseLong(redis.getInfoField("total_commands_processed"));

        startConsumer(createSettingsBuilder().groupRateLimit(new RateLimit(5, ofMillis(250))), handler);
        await().until(() -> handler.getPayloads().contains("B-9"));

        long commandCount = Long.parseLong(redis.getInfoField("total_commands_processed")) - initialCommandCount;
        List<String> payloads = handler.getPayloads();
        assertThat(getRedisTimeMicros() - startMicros).isGreaterThanOrEqualTo(9 * 50_000);
        assertThat(payloads.subList(0, 2)).containsExactlyInAnyOrder("A-0", "B-0");
        assertThat(payloads).hasSizeLessThan(25);
        assertThat(commandCount).isLessThan(3000);
    }

    @Test
    void groupedAndUngroupedMessagesDoNotStarveEachOther() {
        DelayQueueService service = startProducer();
        service.scheduleAll(QUEUE_CODE, createGroupMessages("A", 5000));
        service.scheduleAll(
                QUEUE_CODE,
                IntStream.range(0, 5000)
                        .mapToObj(i -> DelayedMessage.of("ungrouped"))
                        .toList());
        service.scheduleAll(QUEUE_CODE, createGroupMessages("B", 1));
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE);

        startConsumer(createSettingsBuilder(), handler);

        handler.awaitMessages(10_001);
        assertThat(handler.getPayloads().subList(0, 2000)).contains("A-100", "ungrouped", "B-0");
        awaitNoMessageKeys();
    }

    @Test
    void messageExpiringBeforeRetryUnblocksGroupAtExpiry() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            if (payload.equals("first")) {
                throw new IllegalStateException();
            }
        });
        startConsumer(createSettingsBuilder().retryDelays(List.of(HOUR)), handler)
                .service()
                .scheduleAll(
                        QUEUE_CODE,
                        List.of(
                                DelayedMessage.of("first").group("g").expireAfter(ofMillis(500)),
                                DelayedMessage.of("second").group("g")));

        await().until(() -> handler.getPayloads().contains("second"));

        await().until(() -> events.stream().anyMatch(DelayQueueEvent.Expired.class::isInstance));
        awaitNoMessageKeys();
    }

    @Test
    void occurrenceReplayedWithDelayKeepsItsPositionInGroup() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            if (payload.equals("series")) {
                throw new GiveUpException("non-retryable");
            }
        });
        DelayQueueService service =
                startConsumer(createSettingsBuilder(), handler).service();
        Stream.of("a", "b")
                .forEach(id -> service.schedule(
                        QUEUE_CODE,
                        DelayedMessage.of("series").id(id).group("g").repeat(Repeat.every(HOUR))));
        await().until(() -> getQueueCounts().dead() == 2);
        DelayQueueAdmin admin = new StoreAdmin(new RedisStore(redis.getClient()).admin());
        admin.replay(admin.selectDead(QUEUE_CODE, DeadFilter.ALL), HOUR);

        service.schedule(QUEUE_CODE, DelayedMessage.of("next").group("g"));
        handler.awaitMessages(3);
        service.schedule(QUEUE_CODE, "no group", ofMillis(50));

        handler.awaitMessages(4);
        assertThat(handler.getPayloads()).containsExactly("series", "series", "series", "no group");
    }

    @Test
    void misfiredOccurrencesRunBeforeLaterMessageOfGroup() {
        Instant startTime = Instant.ofEpochMilli(getRedisTimeMicros() / 1000).minus(HOUR);
        DelayQueueService service = startProducer();
        // 100 fast messages run first, so that the consumer prefetches several messages of the group per claim.
        service.scheduleAll(
                QUEUE_CODE,
                createGroupMessages("g", 100).stream()
                        .map(message -> message.at(startTime.minusSeconds(1)))
                        .toList());
        service.schedule(
                QUEUE_CODE,
                DelayedMessage.of("occurrence")
                        .group("g")
                        .at(startTime)
                        .repeat(Repeat.every(ofMillis(1000)).times(3).missed(Repeat.Missed.ALL)));
        service.schedule(QUEUE_CODE, DelayedMessage.of("later").group("g").at(startTime.plusSeconds(5)));
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE);

        startConsumer(createSettingsBuilder(), handler);

        handler.awaitMessages(104);
        assertThat(handler.getPayloads()).endsWith("occurrence", "occurrence", "occurrence", "later");
    }

    @Test
    void handlerIsInterruptedWhenLeaseLossIsDetected() {
        CountDownLatch interruptLatch = new CountDownLatch(1);
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> {
            try {
                handlerLatch.await();
            } catch (InterruptedException e) {
                interruptLatch.countDown();
            }
        });
        startConsumer(createSettingsBuilder().lease(ofMillis(500)), handler)
                .service()
                .scheduleAll(QUEUE_CODE, createGroupMessages("A", 1));
        handler.awaitMessages(1);

        redis.executeCommand("DEL", "delayqueue:{orders}:leases");

        await().until(() -> interruptLatch.getCount() == 0);
    }

    @Test
    void cancelledMessagesLeaveNoGroupState() {
        DelayQueueService service = startProducer();
        service.schedule(QUEUE_CODE, DelayedMessage.of("x").id("a").group("g").after(HOUR));
        service.schedule(QUEUE_CODE, DelayedMessage.of("x").id("a").group("h").after(HOUR));
        service.reschedule(QUEUE_CODE, "a", HOUR.plus(HOUR));
        assertThat(getQueueCounts())
                .extracting(QueueCounts::waiting, QueueCounts::overdue)
                .containsExactly(1L, 0L);

        service.cancel(QUEUE_CODE, "a");

        awaitNoMessageKeys();
    }

    @Test
    void partitionedQueueRejectsGroupsEvenWithoutLocalPartitionSetting() {
        DelayQueueService configuredService = startConsumer(
                        createSettingsBuilder().partitions(2), new RecordingHandler(QUEUE_CODE))
                .service();

        DelayQueueService unconfiguredService = startProducer();
        DelayedMessage message = DelayedMessage.of("x").group("g");

        assertThatThrownBy(() -> unconfiguredService.scheduleAll(
                        QUEUE_CODE, List.of(DelayedMessage.of("ungrouped").after(HOUR), message)))
                .hasMessageContainingAll("1 were stored", "group", "2 partitions");
        for (DelayQueueService service : List.of(configuredService, unconfiguredService)) {
            await().untilAsserted(() -> assertThatThrownBy(() -> service.schedule(QUEUE_CODE, message))
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessageContainingAll("group", "2 partitions"));
        }
        assertThat(getQueueCounts().waiting()).isOne();
    }
}
