package io.delayqueue.feed;

import static io.delayqueue.feed.FeedTestApplication.createFeedSettingsBuilder;
import static io.delayqueue.feed.FeedTestApplication.createListItem;
import static io.delayqueue.feed.FeedTestApplication.waitUntil;
import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueEvent;
import io.delayqueue.FeedStatus;
import io.delayqueue.QueueSettings;
import io.delayqueue.feed.FeedTestApplication.Order;
import io.delayqueue.internal.feed.batch.SourcePoller;
import io.delayqueue.testbed.RedisTopology;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.redisson.api.RBlockingDeque;
import org.redisson.api.RDelayedQueue;
import org.redisson.api.RedissonClient;

/** Tests the list, sorted set and RDelayedQueue feeds. Each subclass provides a Redis topology. */
@SuppressWarnings("deprecation")
abstract class FeedContract {

    final String queueCode = FeedTestApplication.createQueueCode();
    final String sourceKey = "source:" + queueCode;

    abstract RedisTopology getRedis();

    RedissonClient getClient() {
        return getRedis().getClient();
    }

    Object executeCommand(String... arguments) {
        return FeedTestApplication.executeCommand(getRedis(), arguments);
    }

    @Test
    void listItemsAreDeliveredWhenDueAndInvalidItemsAreDeadLettered() {
        long dueMillis = System.currentTimeMillis() + 700;
        String epochSecondsItem = createListItem(dueMillis / 1000, "{\"id\":3}");
        executeCommand(
                "LPUSH",
                sourceKey,
                createListItem(dueMillis, "{\"id\":1}"),
                "not json",
                epochSecondsItem,
                createListItem(dueMillis - 9000, "\"{\\\"id\\\":2}\""));
        try (FeedTestApplication app = new FeedTestApplication(
                        getClient(), queueCode, createFeedSettingsBuilder().listKey(sourceKey))
                .startHandler(Order.class)) {
            assertThat(app.awaitPayloads(2)).containsExactly(new Order(2, null), new Order(1, null));
            assertThat(app.getReceivedMessages().get(0).delivery().dueAt().toEpochMilli())
                    .isEqualTo(dueMillis - 9000);
            assertThat(app.getReceivedMessages().get(1).receivedAtMillis()).isGreaterThanOrEqualTo(dueMillis);
            waitUntil(() -> app.events.size() == 2);
            assertThat(app.events).allMatch(event -> event instanceof DelayQueueEvent.Dead && event.attempt() == 0);
            assertThat(app.getQueueCounts().dead()).isEqualTo(2);
            assertThat(app.getDeadLetterErrors().toString()).contains("too small to be a due time");
        }
        assertThat(readHashValues("dead-records")).contains("not json", epochSecondsItem);
        assertThat(findKeys("*" + sourceKey + "*")).isEmpty();
    }

    @Test
    void threeInstancesDeliverEachItemOnceWithoutDeduplicatingEqualItems() {
        QueueSettings.QueueSettingsBuilder partitionedSettings =
                QueueSettings.DEFAULTS.toBuilder().partitions(3);
        try (FeedTestApplication firstApp = new FeedTestApplication(
                                getClient(),
                                queueCode,
                                createFeedSettingsBuilder().listKey(sourceKey),
                                partitionedSettings)
                        .startHandler(Long.class);
                FeedTestApplication secondApp = new FeedTestApplication(
                                getClient(),
                                queueCode,
                                createFeedSettingsBuilder().listKey(sourceKey),
                                partitionedSettings)
                        .startHandler(Long.class);
                FeedTestApplication thirdApp = new FeedTestApplication(
                                getClient(),
                                queueCode,
                                createFeedSettingsBuilder().listKey(sourceKey),
                                partitionedSettings)
                        .startHandler(Long.class)) {
            pushDueItems(3000);
            pushDueItems(3000);
            waitUntil(() -> findKeys("*" + sourceKey + "*").isEmpty());
            firstApp.awaitDrained();
            Map<Object, Long> deliveryCounts = Stream.of(firstApp, secondApp, thirdApp)
                    .flatMap(app -> app.getPayloads().stream())
                    .collect(Collectors.groupingBy(payload -> payload, Collectors.counting()));
            assertThat(deliveryCounts).hasSize(3000);
            assertThat(Set.copyOf(deliveryCounts.values())).containsExactly(2L);
        }
    }

    @Test
    void abandonedBatchIsRedeliveredInOrder() {
        pushDueItems(1500);
        try (FeedTestApplication app = new FeedTestApplication(
                getClient(), queueCode, createFeedSettingsBuilder().listKey(sourceKey))) {
            SourcePoller abandonedPoller = app.createPoller(
                    app.createListSource(sourceKey), SourcePoller.PollMode.FEED, Duration.ofSeconds(1));
            assertThat(abandonedPoller.pollBatch().items()).hasSize(1000);

            assertThat(app.startHandler(Integer.class).awaitPayloads(1500))
                    .isEqualTo(IntStream.range(0, 1500).boxed().toList());
        }
    }

    @Test
    void sortedSetMembersCanBeRemovedUntilDue() {
        long dueMillis = System.currentTimeMillis() + 1000;
        String hashTaggedKey = "a{" + queueCode + "}b";
        try (FeedTestApplication app = new FeedTestApplication(
                        getClient(), queueCode, createFeedSettingsBuilder().sortedSetKey(hashTaggedKey))
                .startHandler(String.class)) {
            executeCommand("ZADD", hashTaggedKey, "" + dueMillis, "order-1", "" + (dueMillis + 60_000), "order-2");
            executeCommand(
                    "ZADD",
                    hashTaggedKey,
                    "" + dueMillis / 1000,
                    "seconds",
                    dueMillis + "000",
                    "micros",
                    "+inf",
                    "never");

            assertThat(app.awaitPayloads(1)).containsExactly("order-1");
            assertThat(app.getReceivedMessages().get(0).receivedAtMillis()).isGreaterThanOrEqualTo(dueMillis);
            waitUntil(() -> app.getQueueCounts().dead() == 3);
            assertThat(executeCommand("ZREM", hashTaggedKey, "order-2")).isEqualTo(1L);
            assertThat(app.getQueueCounts().waiting()).isZero();
        }
    }

    @Test
    void utilityDeliversToHandlerInOtherApplicationWithoutSettings() {
        try (FeedTestApplication producer =
                new FeedTestApplication(getClient(), queueCode, createFeedSettingsBuilder())) {
            producer.util.addDelayQueue(createOrderedMap(false), 1, HOURS, queueCode);
            producer.util.addDelayQueue(createOrderedMap(true), 300, MILLISECONDS, queueCode);
            producer.util.addDelayQueue(new Order(2, "removed"), 1, HOURS, queueCode);
            assertThat(producer.util.removeDelayQueue(new Order(2, "removed"), queueCode))
                    .isTrue();
            assertThat(producer.util.removeDelayQueue(new Order(2, "removed"), queueCode))
                    .isFalse();
        }
        try (FeedTestApplication consumer = new FeedTestApplication(getClient(), queueCode, createFeedSettingsBuilder())
                .startHandler(Order.class)) {
            assertThat(consumer.awaitPayloads(1)).containsExactly(new Order(1, "a"));
            waitUntil(() -> findKeys("*{" + queueCode + "}:*deque*").isEmpty());
        }
    }

    @Test
    void runningConsumerStartsUtilityFeedWhenQueueIsRegistered() {
        try (FeedTestApplication consumer = new FeedTestApplication(getClient(), queueCode, createFeedSettingsBuilder())
                        .startHandler(String.class);
                FeedTestApplication producer =
                        new FeedTestApplication(getClient(), queueCode, createFeedSettingsBuilder())) {
            assertThat(consumer.engine.feedStatus()).isEmpty();
            producer.util.addDelayQueue("late", -1, SECONDS, queueCode);
            assertThat(consumer.awaitPayloads(1)).containsExactly("late");
            assertThat(consumer.engine.feedStatus()).containsExactly(new FeedStatus(queueCode, "utility", null));
        }
    }

    @Test
    void getDelayQueueReturnsEachValueWhenDue() throws Exception {
        try (FeedTestApplication app = new FeedTestApplication(getClient(), queueCode, createFeedSettingsBuilder())) {
            long startMillis = System.currentTimeMillis();
            app.util.addDelayQueue("not an order", 0, SECONDS, queueCode);
            app.util.addDelayQueue(new Order(1, "a"), 200, MILLISECONDS, queueCode);
            app.util.addDelayQueue(new Order(2, "b"), 400, MILLISECONDS, queueCode);

            assertThat(app.util.getDelayQueue(queueCode, Order.class)).isEqualTo(new Order(1, "a"));
            assertThat(app.util.<Object>getDelayQueue(queueCode)).isEqualTo(Map.of("id", 2, "note", "b"));
            assertThat(System.currentTimeMillis() - startMillis).isGreaterThanOrEqualTo(400);
            assertThat(app.getQueueCounts().dead()).isOne();
            assertThat(findKeys("*{" + queueCode + "}:*deque*")).isEmpty();
        }
    }

    @Test
    void existingRedissonProducerCanOfferAndRemoveValues() {
        RDelayedQueue<Object> redissonQueue =
                getClient().getDelayedQueue(getClient().getBlockingDeque(queueCode));
        try (FeedTestApplication app = new FeedTestApplication(
                        getClient(), queueCode, createFeedSettingsBuilder().redisson(true))
                .startHandler(Order.class)) {
            redissonQueue.offer(new HashMap<>(Map.of("id", 1, "note", "a")), 200, MILLISECONDS);
            redissonQueue.offer(new HashMap<>(Map.of("id", 2)), 1, HOURS);

            assertThat(app.awaitPayloads(1)).containsExactly(new Order(1, "a"));
            assertThat(redissonQueue.remove(new HashMap<>(Map.of("id", 2)))).isTrue();
        } finally {
            redissonQueue.destroy();
        }
    }

    @Test
    void existingRedissonConsumerReceivesValuesAddedByUtility() throws Exception {
        RBlockingDeque<Object> deque = getClient().getBlockingDeque(queueCode);
        RDelayedQueue<Object> redissonQueue = getClient().getDelayedQueue(deque);
        redissonQueue.offer(createOrderedMap(false), 1, HOURS);
        redissonQueue.offer(createOrderedMap(false), 2, HOURS);
        redissonQueue.offer("removed", 1, HOURS);
        redissonQueue.destroy();
        try (FeedTestApplication app = new FeedTestApplication(
                getClient(), queueCode, createFeedSettingsBuilder().redisson(true))) {
            app.util.addDelayQueue(createOrderedMap(true), 200, MILLISECONDS, queueCode);
            assertThat(app.util.removeDelayQueue("removed", queueCode)).isTrue();

            assertThat(deque.poll(60, SECONDS)).isEqualTo(createOrderedMap(true));
            assertThat(findKeys("redisson*" + queueCode + "}")).isEmpty();
        }
    }

    private static Map<String, Object> createOrderedMap(boolean idFirst) {
        Map<String, Object> map = new LinkedHashMap<>(idFirst ? Map.of("id", 1) : Map.of("note", "a"));
        map.putAll(Map.of("id", 1, "note", "a"));
        return map;
    }

    void pushDueItems(int itemCount) {
        long dueMillis = System.currentTimeMillis() - 1000;
        executeCommand(Stream.concat(
                        Stream.of("LPUSH", sourceKey),
                        IntStream.range(0, itemCount).mapToObj(i -> createListItem(dueMillis, "" + i)))
                .toArray(String[]::new));
    }

    List<Object> findKeys(String pattern) {
        return getRedis().getMasters().stream()
                .<Object>flatMap(master -> ((List<?>) master.executeCommand("KEYS", pattern)).stream())
                .toList();
    }

    String readHashValues(String keyName) {
        return executeCommand("HVALS", (String)
                        findKeys("*{" + queueCode + "}:" + keyName).get(0))
                .toString();
    }
}
