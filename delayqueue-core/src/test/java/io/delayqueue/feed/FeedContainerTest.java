package io.delayqueue.feed;

import static io.delayqueue.feed.FeedTestApplication.createFeedSettingsBuilder;
import static io.delayqueue.feed.FeedTestApplication.createListItem;
import static io.delayqueue.feed.FeedTestApplication.waitUntil;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.FeedStatus;
import io.delayqueue.internal.feed.FeedContainer;
import io.delayqueue.internal.producer.FeedWriter;
import io.delayqueue.redis.RedisSettings;
import io.delayqueue.testbed.RedisServer;
import java.lang.reflect.Type;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class FeedContainerTest {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    private final String firstQueueCode = FeedTestApplication.createQueueCode();
    private final String secondQueueCode = FeedTestApplication.createQueueCode();
    private final List<String> writerQueueCodes = new CopyOnWriteArrayList<>();

    @AutoClose
    private final FeedTestApplication app =
            new FeedTestApplication(REDIS.getClient(), firstQueueCode, createFeedSettingsBuilder());

    private FeedContainer container;

    @AfterEach
    void stopContainer() {
        container.stop(TIMEOUT).join();
    }

    @Test
    void feedsOfOneQueueRestartWithoutAffectingOtherQueues() {
        createContainer(
                code -> createFeedSettingsBuilder().listKey("in:" + code).build());
        container.start(createLongPayloadTypes(firstQueueCode));
        container.start(createLongPayloadTypes(secondQueueCode));
        app.util.addDelayQueue(1, 0, SECONDS, firstQueueCode);
        waitUntil(() -> app.getQueueCounts().waiting() == 1);

        container.stop(firstQueueCode, TIMEOUT).join();
        assertThat(container.getStatuses()).containsExactly(new FeedStatus(secondQueueCode, "list", null));
        app.util.addDelayQueue(2, 0, SECONDS, firstQueueCode);
        REDIS.executeCommand("LPUSH", "in:" + firstQueueCode, createListItem(System.currentTimeMillis(), "3"));
        REDIS.executeCommand("LPUSH", "in:" + secondQueueCode, createListItem(System.currentTimeMillis(), "4"));
        waitUntil(() -> app.engine.count(secondQueueCode).waiting() == 1);
        assertThat(app.getQueueCounts().waiting()).isOne();

        container.start(createLongPayloadTypes(firstQueueCode));
        waitUntil(() -> app.getQueueCounts().waiting() == 3);
    }

    @Test
    void sourceKeyCannotFeedTwoQueuesConcurrently() {
        createContainer(code -> createFeedSettingsBuilder().listKey("shared").build());
        container.start(createLongPayloadTypes(firstQueueCode));
        assertThatThrownBy(() -> container.start(createLongPayloadTypes(secondQueueCode)))
                .isInstanceOf(DelayQueueSetupException.class)
                .hasMessageContainingAll("'shared'", firstQueueCode, secondQueueCode);

        container.stop(firstQueueCode, TIMEOUT).join();
        container.start(createLongPayloadTypes(secondQueueCode));
        assertThat(container.getStatuses()).containsExactly(new FeedStatus(secondQueueCode, "list", null));
    }

    @Test
    void queuesWithoutFeedCreateNoThreadOrWriter() {
        createContainer(code -> FeedSettings.NONE);
        IntStream.range(0, 5000).forEach(i -> container.start(createLongPayloadTypes(secondQueueCode + "-" + i)));
        container.start(createLongPayloadTypes(firstQueueCode));
        app.util.addDelayQueue(1, 0, SECONDS, firstQueueCode);
        waitUntil(() -> app.getQueueCounts().waiting() == 1);

        assertThat(writerQueueCodes).containsExactly(firstQueueCode);
        assertThat(Thread.getAllStackTraces().keySet())
                .noneMatch(thread -> thread.getName().contains(secondQueueCode + "-"));
    }

    private void createContainer(Function<String, FeedSettings> settings) {
        container = new FeedContainer(new Feeds(REDIS.getClient(), RedisSettings.DEFAULTS, settings), code -> {
            writerQueueCodes.add(code);
            return (FeedWriter) app.engine.intake(code);
        });
    }

    private static Map<String, Type> createLongPayloadTypes(String code) {
        return Map.of(code, Long.class);
    }
}
