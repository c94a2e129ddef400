package io.delayqueue.internal.redis;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import io.delayqueue.DeadFilter;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import io.delayqueue.FinishedMessage;
import io.delayqueue.Outcome;
import io.delayqueue.QueueCounts;
import io.delayqueue.RunResult;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.engine.RecordingHandler;
import io.delayqueue.feed.FeedSettings;
import io.delayqueue.feed.Feeds;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Store;
import io.delayqueue.redis.RedisSettings;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisServer;
import java.io.IOException;
import java.net.URLDecoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.redisson.api.RScript;
import org.redisson.client.codec.ByteArrayCodec;

/** Reads the fixture of each released storage format. A fixture is a list of commands that store every state. */
class ReleasedFormatTest {

    @AutoClose
    final RedisServer redis = RedisServer.start();

    /** Omits the heartbeats of consumers: their age would count as an outage, after which holds get a grace period. */
    private void loadFixture(String fileName) throws IOException {
        RScript script = redis.getClient().getScript(ByteArrayCodec.INSTANCE);
        for (String line : Files.readAllLines(Path.of("src/test/resources", fileName))) {
            if (!line.startsWith("#") && !line.contains(":consumers ")) {
                Object[] commandArgs = Stream.of(line.split(" ", -1))
                        .map(commandArg ->
                                URLDecoder.decode(commandArg, ISO_8859_1).getBytes(ISO_8859_1))
                        .toArray();
                script.eval(
                        RScript.Mode.READ_WRITE,
                        "return redis.call(unpack(ARGV))",
                        RScript.ReturnType.VALUE,
                        List.of(),
                        commandArgs);
            }
        }
    }

    @Test
    void readsAllMessageStatesOfFormat1() throws IOException {
        loadFixture("format-1.txt");
        RedisStore store = new RedisStore(redis.getClient());
        DelayQueueAdmin admin = new StoreAdmin(store.admin());
        RecordingHandler handler = new RecordingHandler("orders");
        FeedSettings feedSettings =
                FeedSettings.NONE.toBuilder().listKey("inbox").build();
        try (DelayQueueEngine engine = DelayQueueEngine.builder(store)
                .feeds(new Feeds(redis.getClient(), RedisSettings.DEFAULTS, code -> feedSettings))
                .handler(String.class, handler)
                .build()) {
            assertThat(engine.count("分片:a")).isEqualTo(new QueueCounts(3, 0, 0, 0, 0, Duration.ZERO, true));
            assertThat(Stream.of("a", "b", "c").map(id -> engine.service().cancel("分片:a", id)))
                    .containsOnly(Outcome.CANCELLED);
            assertThat(admin.find("orders", "dead")).singleElement().asString().contains("IOException: gone");
            assertThat(admin.find("orders", "retrying"))
                    .singleElement()
                    .asString()
                    .contains("IOException: busy");

            admin.replay(admin.selectDead("orders", DeadFilter.ALL), Duration.ZERO);
            engine.start();
            handler.awaitMessages(10);
            await().until(() -> engine.count("orders").running() == 0);
            assertThat(engine.count("orders").waiting()).isEqualTo(1);
            assertThat(engine.service().reschedule("orders", "taken", Duration.ZERO))
                    .isEqualTo(Outcome.RESCHEDULED);

            assertThat(handler.awaitMessages(11))
                    .extracting(
                            RecordingHandler.ReceivedMessage::payload,
                            received -> received.delivery().attempt(),
                            received -> received.delivery().inDoubt())
                    .containsExactlyInAnyOrder(
                            tuple("waiting", 1, false),
                            tuple("later", 1, false),
                            tuple("retrying", 2, false),
                            tuple("running", 2, false),
                            tuple("suspect", 2, false),
                            tuple("successor", 1, false),
                            tuple("held", 1, true),
                            tuple("spare", 1, true),
                            tuple("dead", 1, false),
                            tuple("utility", 1, false),
                            tuple("fed", 1, false));
            assertThat(handler.getReceivedMessages())
                    .extracting(
                            received -> received.delivery().id(),
                            received -> received.delivery().headers(),
                            received -> received.delivery().dueAt().toEpochMilli())
                    .contains(tuple("订单 1", Map.of("tenant", "é"), 1_700_000_100_000L));
        }
    }

    @Test
    void readsAllMessageStatesOfFormat2() throws IOException {
        loadFixture("format-2.txt");
        RedisStore store = new RedisStore(redis.getClient());
        DelayQueueAdmin admin = new StoreAdmin(store.admin());
        for (String id : List.of("dead", "retrying")) {
            String ref = admin.find("orders", id).get(0).ref();
            assertThat(admin.read("orders", id, ref).orElseThrow().error())
                    .isEqualTo(
                            "java.io.IOException: 503 for " + id + "\n\tat com.example.Partner.call(Partner.java:7)");
        }
        assertThat(admin.listSchedules(null, 10).messages()).extracting("id").containsExactly("series");
        assertThat(Stream.of("done", "cancelled").flatMap(id -> admin.history("orders", id).finished().stream()))
                .extracting(FinishedMessage::result)
                .containsExactly(RunResult.DONE, RunResult.CANCELLED);

        RecordingHandler handler = new RecordingHandler("orders");
        try (DelayQueueEngine engine = DelayQueueEngine.builder(store)
                .handler(String.class, new OnDeadRecordingHandler(handler))
                .build()) {
            DelayedMessage debouncedMessage =
                    DelayedMessage.of("debounced again").id("debounced");
            engine.service()
                    .schedule(
                            "orders", debouncedMessage.after(Duration.ofDays(1)).maxWait(Duration.ofMillis(1)));
            engine.start();
            handler.awaitMessages(15);
            await().until(() ->
                    engine.count("orders").overdue() + engine.count("orders").running() == 0);

            assertThat(handler.getReceivedMessages())
                    .extracting(
                            received -> received.payload().strip(),
                            received -> received.delivery().attempt(),
                            received -> received.delivery().inDoubt())
                    .containsExactlyInAnyOrder(
                            tuple("past", 1, false),
                            tuple("large", 1, false),
                            tuple("retrying", 2, false),
                            tuple("running", 2, false),
                            tuple("on trial", 4, false),
                            tuple("successor", 1, false),
                            tuple("held", 1, true),
                            tuple("onDead: dead, java.io.IOException: 503 for dead", 1, false),
                            tuple("series", 1, false),
                            tuple("in time", 1, false),
                            tuple("debounced again", 1, false),
                            tuple("a1", 2, false),
                            tuple("a2", 1, false),
                            tuple("b1", 2, false),
                            tuple("b2", 1, false));
            assertThat(handler.getPayloads()).containsSubsequence("a1", "a2").containsSubsequence("b1", "b2");
            assertThat(handler.getReceivedMessages())
                    .extracting(RecordingHandler.ReceivedMessage::delivery)
                    .extracting(Delivery::id, Delivery::headers, Delivery::scheduledFor, Delivery::group)
                    .contains(tuple("订单 1", Map.of("tenant", "é"), Instant.EPOCH, Optional.of("客户")));
            assertThat(admin.history("orders", "too late").finished())
                    .extracting(FinishedMessage::result)
                    .containsExactly(RunResult.EXPIRED);
            assertThat(admin.find("orders", "series").get(0).schedule().runs()).isEqualTo(2);
            assertThat(engine.count("orders")).isEqualTo(new QueueCounts(1, 0, 0, 0, 1, Duration.ZERO, false));
        }
    }

    @Test
    void cancelHeldByEarlierReleaseBlocksClaim() {
        RedisStore store = new RedisStore(redis.getClient());
        PartitionClient client = new PartitionClient(
                Store.unwrap(store).openQueue("orders", null).join().get(0));
        client.write(PartitionClient.scheduleNow("a", "a"));
        redis.executeCommand("EVAL", """
                redis.call('HSET', 'delayqueue:{orders}:held', 'a', cmsgpack.pack({ { 'old', 5, 0, 9e12, '' } }))
                redis.call('ZADD', 'delayqueue:{orders}:holds', '9000000000000', 'a')
                """, "0");

        assertThat(client.claimAll()).isEmpty();
    }

    private record OnDeadRecordingHandler(RecordingHandler delegate) implements DelayQueueHandler<String> {
        @Override
        public String queueCode() {
            return delegate.queueCode();
        }

        @Override
        public void execute(String payload, Delivery delivery) throws Exception {
            delegate.execute(payload, delivery);
        }

        @Override
        public void onDead(String payload, Delivery delivery, String error) throws Exception {
            delegate.execute("onDead: " + payload + ", " + error, delivery);
        }
    }
}
