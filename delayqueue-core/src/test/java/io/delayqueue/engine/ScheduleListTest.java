package io.delayqueue.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.tuple;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.MessagePage;
import io.delayqueue.MessageSummary;
import io.delayqueue.MessageSummary.State;
import io.delayqueue.Repeat;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.redis.RedisStore;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Tests {@link DelayQueueAdmin#listSchedules} and its index. */
class ScheduleListTest extends AbstractRedisTest {

    private static final String META_KEY = "delayqueue:{orders}:meta";
    private static final String HISTORY_KEY = "delayqueue:{orders}:history";
    private static final String INDEX_KEY = "delayqueue:{orders}:series";

    private final DelayQueueAdmin admin = new StoreAdmin(new RedisStore(redis.getClient()).admin());

    @Test
    void seriesOfAllQueuesAndPartitionsAreListedByQueueAndId() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> handlerLatch.await());
        DelayQueueService service =
                startConsumer(createSettingsBuilder().partitions(3), handler).service();
        List<String> ids = IntStream.range(0, 30).mapToObj("s%02d"::formatted).toList();
        service.scheduleAll(
                QUEUE_CODE, ids.stream().map(ScheduleListTest::createSeries).toList());
        service.schedule(QUEUE_CODE, DelayedMessage.of("a").id("running").repeat(Repeat.every(HOUR)));
        startProducer().schedule("audit", createSeries("z").group("tenant"));
        service.schedule("mails", "ordinary", HOUR);
        service.schedule("prüfung", createSeries("\0"));
        handler.awaitMessages(1);
        admin.runNow(QUEUE_CODE, "running");

        List<MessageSummary> schedules = listAllSchedules(4);

        assertThat(schedules)
                .map(summary -> summary.queueCode() + "/" + summary.id())
                .isEqualTo(Stream.of(
                                Stream.of("audit/z", "orders/running"),
                                ids.stream().map("orders/"::concat),
                                Stream.of("prüfung/\0"))
                        .flatMap(names -> names)
                        .toList());
        assertThat(schedules.subList(0, 2))
                .extracting(MessageSummary::state, summary -> summary.schedule().rule())
                .containsExactly(tuple(State.WAITING, "every hour"), tuple(State.RUNNING, "every hour"));
        assertThat(listAllSchedules(1)).isEqualTo(schedules);
    }

    @Test
    void indexFollowsCancellationReplacementAndMove() {
        DelayQueueService service = startProducer();
        Stream.of("cancelled", "moved", "replaced").forEach(id -> service.schedule(QUEUE_CODE, createSeries(id)));
        service.schedule(QUEUE_CODE, DelayedMessage.of("a").id("converted").after(HOUR));
        service.schedule("target", "ordinary", HOUR);

        service.cancel(QUEUE_CODE, "cancelled");
        assertThat(redis.executeCommand("ZCARD", INDEX_KEY)).isEqualTo(2L);
        service.schedule(QUEUE_CODE, DelayedMessage.of("a").id("replaced").after(HOUR));
        service.schedule(QUEUE_CODE, createSeries("converted"));
        assertThat(listAllIds()).containsExactly("converted", "moved");
        assertThat(redis.executeCommand("ZCARD", INDEX_KEY)).isEqualTo(2L);

        admin.move(QUEUE_CODE, "target");
        assertThat(redis.executeCommand("EXISTS", INDEX_KEY)).isEqualTo(0L);
        assertThat(listAllSchedules(9))
                .extracting(MessageSummary::queueCode, MessageSummary::id)
                .containsExactly(tuple("target", "converted"), tuple("target", "moved"));
    }

    @Test
    void seriesThatReplacesRunningMessageIsListedAfterThatAttempt() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> handlerLatch.await());
        DelayQueueService service =
                startConsumer(createSettingsBuilder(), handler).service();
        service.schedule(QUEUE_CODE, DelayedMessage.of("a").id("a"));
        handler.awaitMessages(1);
        service.schedule(QUEUE_CODE, createSeries("a"));
        assertThat(listAllIds()).isEmpty();

        handlerLatch.countDown();

        await().untilAsserted(() -> assertThat(listAllIds()).containsExactly("a"));
    }

    @Test
    void commandCountDoesNotDependOnOrdinaryMessages() {
        DelayQueueService service = startProducer();
        service.schedule(QUEUE_CODE, createSeries("a"));
        scheduleOrdinaryMessages(service, 2000);
        redis.executeCommand("CONFIG", "RESETSTAT");

        assertThat(admin.listSchedules(null, 100).messages()).hasSize(1);

        assertThat(redis.executeCommand("INFO", "commandstats").toString())
                .doesNotContain("cmdstat_zscan")
                .containsPattern("cmdstat_hget\\W+calls=\\d\\d?,");
    }

    @Test
    void unindexedSeriesAreListedInEveryState() {
        RecordingHandler handler = new RecordingHandler(QUEUE_CODE, (payload, delivery) -> handlerLatch.await());
        DelayQueueService service =
                startConsumer(createSettingsBuilder(), handler).service();
        scheduleOrdinaryMessages(service, 2000);
        String largePayload = "x".repeat(5000);
        service.schedule(
                QUEUE_CODE, DelayedMessage.of(largePayload).id("large-ordinary").after(HOUR));
        service.schedule(
                QUEUE_CODE,
                DelayedMessage.of(largePayload).id("large").after(HOUR).repeat(Repeat.every(HOUR)));
        service.schedule(QUEUE_CODE, createSeries("grouped").group("tenant"));
        service.schedule(QUEUE_CODE, createSeries("waiting"));
        service.schedule(QUEUE_CODE, createSeries("paused"));
        admin.pauseSchedule(QUEUE_CODE, "paused");
        service.schedule(QUEUE_CODE, DelayedMessage.of("a").id("running").repeat(Repeat.every(HOUR)));
        handler.awaitMessages(1);
        redis.executeCommand("DEL", INDEX_KEY);
        redis.executeCommand("HDEL", META_KEY, "series-scan");

        assertThat(listAllIds()).containsExactly("grouped", "large", "paused", "running", "waiting");
        assertThat(redis.executeCommand("ZCARD", INDEX_KEY)).isEqualTo(5L);
        assertThat(listAllSchedules(9))
                .filteredOn(summary -> summary.schedule().paused())
                .map(MessageSummary::id)
                .containsExactly("paused");
    }

    @Test
    void scanIsRepeatedUntilOneDayAfterFirstScan() {
        startProducer().schedule(QUEUE_CODE, createSeries("a"));
        long nowMillis = getRedisTimeMicros() / 1000;
        for (long ageMillis : List.of(HOUR.toMillis(), 25 * HOUR.toMillis())) {
            redis.executeCommand("DEL", INDEX_KEY);
            String scanStart = Long.toString(nowMillis - ageMillis);
            redis.executeCommand("HSET", META_KEY, "series-scan", scanStart + " " + scanStart + " done");

            assertThat(listAllIds()).containsExactly("a");
        }
        assertThat(redis.executeCommand("HGET", META_KEY, "series-scan")).isEqualTo("indexed");
    }

    @Test
    void seriesFromRollbackAreListedAfterNextUpgrade() {
        DelayQueueService service = startProducer();
        Stream.of("a", "b", "cancelled").forEach(id -> service.schedule(QUEUE_CODE, createSeries(id)));
        service.cancel(QUEUE_CODE, "cancelled");
        assertThat(listAllIds()).containsExactly("a", "b");
        assertThat(redis.executeCommand("HGET", META_KEY, "series-scan")).isEqualTo("indexed");

        // Version 0.2.0 does not index its series, and rewrites the history state as 8 doubles.
        redis.executeCommand("ZREM", INDEX_KEY, "b");
        redis.executeCommand(
                "EVAL",
                "return redis.call('HSET', KEYS[1], 'state', redis.call('HGET', KEYS[1], 'state'):sub(1, 64))",
                "1",
                HISTORY_KEY);
        service.cancel(QUEUE_CODE, "a");

        assertThat(listAllIds()).containsExactly("b");
        redis.executeCommand("HSET", META_KEY, "series-scan", "indexed");
        assertThat(listAllIds()).containsExactly("b");
        assertThat(redis.executeCommand("HGET", META_KEY, "series-scan")).isEqualTo("indexed");
    }

    @Test
    void invalidCursorAndLimitAreRejected() {
        assertThat(admin.listSchedules(null, 1)).isEqualTo(new MessagePage(List.of(), null));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> admin.listSchedules("1-61", 1))
                .withMessageContaining("cursor");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> admin.listSchedules(null, 101))
                .withMessageContaining("limit");
    }

    private static DelayedMessage createSeries(String id) {
        return DelayedMessage.of("a").id(id).after(HOUR).repeat(Repeat.every(HOUR));
    }

    private static void scheduleOrdinaryMessages(DelayQueueService service, int count) {
        service.scheduleAll(
                QUEUE_CODE,
                IntStream.range(0, count)
                        .mapToObj(i -> DelayedMessage.of("ordinary").after(HOUR))
                        .toList());
    }

    private List<String> listAllIds() {
        return listAllSchedules(100).stream().map(MessageSummary::id).toList();
    }

    private List<MessageSummary> listAllSchedules(int limit) {
        List<MessageSummary> schedules = new ArrayList<>();
        String cursor = null;
        do {
            MessagePage page = admin.listSchedules(cursor, limit);
            assertThat(page.messages()).hasSizeLessThanOrEqualTo(limit);
            schedules.addAll(page.messages());
            cursor = page.next();
        } while (cursor != null);
        return schedules;
    }
}
