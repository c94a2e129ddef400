package io.delayqueue.feed;

import static java.util.concurrent.TimeUnit.HOURS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonTypeName;
import io.delayqueue.PayloadCodec;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.json.Jackson2Codec;
import io.delayqueue.json.Jackson3Codec;
import io.delayqueue.redis.RedisSettings;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisServer;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Tests that the utility finds a value that an earlier release or another Jackson version stored. */
class UtilityValueIdentityTest {

    @AutoClose
    static final RedisServer REDIS = RedisServer.start();

    private static final List<PayloadCodec> CODECS = List.of(
            new Jackson2Codec(List.of(), type -> type == Customer.class ? CustomerMixIn.class : null),
            new Jackson3Codec(List.of(), type -> type == Customer.class ? CustomerMixIn.class : null));

    private final String queueCode = FeedTestApplication.createQueueCode();
    private final String sortedSetKey = "redisson_delay_queue_timeout:delayqueue:{" + queueCode + "}:deque";
    private final String offerListKey = "redisson_delay_queue:delayqueue:{" + queueCode + "}:deque";

    sealed interface Event {}

    record Paid(long id) implements Event {}

    record Refunded(long id) implements Event {}

    @JsonTypeInfo(use = JsonTypeInfo.Id.NAME)
    @JsonTypeName("batch")
    record EventBatch(String source, List<Event> events) {}

    @JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "kind")
    record Parcel(int weight) {}

    /** Not deserializable without its mix-in, which is the condition for a codec to apply one. */
    static final class Customer {
        private final String name;

        Customer(String firstName, String lastName) {
            name = firstName + lastName;
        }

        Customer(String name, int suffix) {
            this.name = name + suffix;
        }

        public String getName() {
            return name;
        }
    }

    abstract static class CustomerMixIn {
        @JsonCreator
        CustomerMixIn(@JsonProperty("full_name") String name, @JsonProperty("suffix") int suffix) {}

        @JsonProperty("full_name")
        abstract String getName();
    }

    record Price(BigDecimal net, String label, double rate, double total) {}

    static Stream<Arguments> listStoredValues() {
        Price price = new Price(new BigDecimal("19.90"), "\"1.50 é", 1e-5, 1e7);
        return Stream.of(
                arguments(new Paid(1), "{'id':1}"),
                arguments(new Paid(1), "{'@type':'Paid','id':1}"),
                arguments(
                        new EventBatch("shop", List.of(new Paid(1), new Refunded(2))),
                        "{'@type':'batch','events':[{'id':1},{'id':2}],'source':'shop'}"),
                arguments(List.of(new Parcel(3)), "[{'weight':3}]"),
                arguments(new Customer("Ann", ""), "{'name':'Ann'}"),
                arguments(new Customer("Ann", ""), "{'full_name':'Ann'}"),
                arguments(price, "{'label':'\\'1.50 é','net':19.90,'rate':0.000010,'total':1.0E+7}"),
                arguments(price, "{'label':'\\'1.50 é','net':19.9,'rate':0.00001,'total':1E+7}"));
    }

    @ParameterizedTest
    @MethodSource("listStoredValues")
    void storedValueIsRemovedAndReplaced(Object value, String storedJson) {
        CODECS.forEach(codec -> runWithUtility(codec, util -> assertRemovedAndReplaced(util, value, storedJson)));
    }

    @Test
    void valueWithoutTypeIdIsFoundThroughDelegatingCodec() {
        try (FeedTestApplication app = new FeedTestApplication(
                REDIS.getClient(), queueCode, FeedTestApplication.createFeedSettingsBuilder())) {
            assertRemovedAndReplaced(app.util, List.of(new Paid(1), new Refunded(2)), "[{'id':1},{'id':2}]");
        }
    }

    @Test
    void valueOfOtherSubtypeIsRetained() {
        CODECS.forEach(codec -> runWithUtility(codec, util -> {
            util.addDelayQueue(new Refunded(1), 1, HOURS, queueCode);
            assertThat(util.removeDelayQueue(new Paid(1), queueCode)).isFalse();
            assertThat(util.removeDelayQueue(Map.of("id", 1), queueCode)).isFalse();
            util.addDelayQueue(new Paid(1), 1, HOURS, queueCode);
            assertElementCount(2);
            assertThat(util.removeDelayQueue(new Paid(1), queueCode)).isTrue();
            assertThat(util.removeDelayQueue(new Refunded(1), queueCode)).isTrue();
        }));
    }

    @Test
    void jacksonVersionsStoreEqualBytes() {
        List<Object> value = List.of(2e23, 2.82879384806159E17, 2.2856919E9f, new BigDecimal("1E+3"), "\uD83D\uDE00/");
        CODECS.forEach(codec -> runWithUtility(codec, util -> util.addDelayQueue(value, 1, HOURS, queueCode)));
        assertElementCount(1);
    }

    private void assertRemovedAndReplaced(RedisDelayQueueUtil util, Object value, String storedJson) {
        storeElement(storedJson);
        assertThat(util.removeDelayQueue(value, queueCode)).isTrue();
        assertElementCount(0);

        storeElement(storedJson);
        util.addDelayQueue(value, 1, HOURS, queueCode);
        assertElementCount(1);
        assertThat(util.removeDelayQueue(value, queueCode)).isTrue();
    }

    /** Stores {@code json}, with double quotes for its single quotes, in the element layout of every release. */
    private void storeElement(String json) {
        String script = """
                local element = struct.pack('Bc0Lc0', 8, string.rep('\\0', 8), #ARGV[1], ARGV[1])
                redis.call('ZADD', KEYS[1], 4e12, element)
                redis.call('RPUSH', KEYS[2], element)""";
        REDIS.executeCommand("EVAL", script, "2", sortedSetKey, offerListKey, json.replace('\'', '"'));
    }

    private void assertElementCount(long expectedCount) {
        assertThat(REDIS.executeCommand("ZCARD", sortedSetKey)).isEqualTo(expectedCount);
        assertThat(REDIS.executeCommand("LLEN", offerListKey)).isEqualTo(expectedCount);
    }

    private static void runWithUtility(PayloadCodec codec, Consumer<RedisDelayQueueUtil> action) {
        Feeds feeds = new Feeds(REDIS.getClient(), RedisSettings.DEFAULTS, queueCode -> FeedSettings.NONE);
        try (DelayQueueEngine engine = DelayQueueEngine.builder(new RedisStore(REDIS.getClient()))
                        .codec(codec)
                        .build();
                RedisDelayQueueUtil util = new RedisDelayQueueUtil(feeds, engine::intake)) {
            action.accept(util);
        }
    }
}
