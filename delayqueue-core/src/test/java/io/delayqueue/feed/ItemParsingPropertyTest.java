package io.delayqueue.feed;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.delayqueue.PayloadCodec;
import io.delayqueue.feed.FeedTestApplication.Order;
import io.delayqueue.internal.feed.batch.FeedItem;
import io.delayqueue.internal.feed.batch.ItemReader;
import io.delayqueue.internal.feed.collection.JsonItemParser;
import io.delayqueue.internal.feed.redisson.RedissonItemDecoder;
import io.delayqueue.internal.json.JsonTrees;
import io.delayqueue.json.Jackson2Codec;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.LongRange;

class ItemParsingPropertyTest {

    private static final long DUE_MILLIS = 1_800_000_000_000L;
    private static final PayloadCodec JSON_CODEC = new Jackson2Codec(List.of());
    private static final JsonItemParser ORDER_PARSER = new JsonItemParser(Order.class, JSON_CODEC);
    private static final JsonItemParser STRING_PARSER = new JsonItemParser(String.class, JSON_CODEC);

    @Provide
    Arbitrary<String> texts() {
        return Arbitraries.strings()
                .withCharRange('\0', '\ud7ff')
                .withChars("\"\\{[")
                .ofMaxLength(40);
    }

    @Property(seed = "1", tries = 300)
    void equivalentItemEncodingsParseToSameMessage(
            @ForAll long id,
            @ForAll("texts") String note,
            @ForAll @LongRange(max = 1L << 36) long offsetMillis,
            @ForAll long seed) {
        Random random = new Random(seed);
        long dueMillis = DUE_MILLIS + offsetMillis;
        String content = new String(JSON_CODEC.write(new Order(id, note)), UTF_8);
        String scientificNotation = BigDecimal.valueOf(dueMillis).movePointLeft(12) + "E+12";
        String whitespace = pickRandom(random, "", " ", "\r\n\t");
        List<String> fields = new ArrayList<>(List.of(
                pickRandom(random, "\"delayTime\"", "\"DelayTime\"", "\"delay_time\"") + whitespace + ":"
                        + pickRandom(
                                random,
                                "" + dueMillis,
                                dueMillis + ".0",
                                "\"" + dueMillis + "\"",
                                "\" " + dueMillis + ".0\"",
                                scientificNotation),
                "\"content\":" + whitespace + pickRandom(random, content, toJsonString(content)),
                pickRandom(random, "\"extra\":{\"content\":1}", "\"id\":null", "\"id\":\"\"", "\"_id\":{}")));
        Collections.shuffle(fields, random);
        String text = whitespace + "{" + String.join("," + whitespace, fields) + "}" + whitespace;

        ItemReader.Message message = ORDER_PARSER.parseListItem(
                createItem(0, pickRandom(random, text, "\ufeff" + text, toJsonString(text))));

        assertThat(message.id()).isEqualTo("generated");
        assertThat(message.dueMillis()).isEqualTo(dueMillis);
        assertThat(JSON_CODEC.readerFor(Order.class).read(message.json())).isEqualTo(new Order(id, note));
    }

    @Property(seed = "2", tries = 300)
    void epochSecondsAndRelativeDelaysAreRejected(@ForAll @LongRange(min = -1000, max = 99_999_999_999L) long time) {
        assertThatThrownBy(
                        () -> STRING_PARSER.parseListItem(createItem(0, FeedTestApplication.createListItem(time, "1"))))
                .hasMessageContaining("too small");
        assertThatThrownBy(() -> STRING_PARSER.parseSortedSetMember(createItem(time, "1")))
                .hasMessageContaining("too small");
    }

    @Property(seed = "3", tries = 300)
    void stringHandlerReceivesTextUnchanged(@ForAll("texts") String text) {
        PayloadCodec.Reader reader = JSON_CODEC.readerFor(String.class);
        assertThat(reader.read(STRING_PARSER
                        .parseListItem(
                                createItem(0, FeedTestApplication.createListItem(DUE_MILLIS, toJsonString(text))))
                        .json()))
                .isEqualTo(text);
        assertThat(reader.read(STRING_PARSER
                        .parseSortedSetMember(createItem(DUE_MILLIS, toJsonString(text)))
                        .json()))
                .isEqualTo(text);
        assertThat(reader.read(STRING_PARSER
                        .parseSortedSetMember(createItem(DUE_MILLIS, "#" + text))
                        .json()))
                .isEqualTo("#" + text);
    }

    @Property(seed = "4", tries = 1000)
    void corruptItemsParseAsJsonOrAreRejectedWithReason(@ForAll long seed, @ForAll double score) {
        Random random = new Random(seed);
        byte[] bytes = "{\"id\":\"a\",\"delayTime\":1.8e12,\"content\":{\"id\":1e5}}".getBytes(UTF_8);
        bytes[random.nextInt(bytes.length)] = (byte) (random.nextBoolean() ? random.nextInt() : '9');
        FeedItem item = new FeedItem(
                "generated", FeedItem.Format.DELAYED_QUEUE_ELEMENT, random.nextBoolean() ? score : DUE_MILLIS, bytes);
        for (ItemReader reader : List.<ItemReader>of(
                ORDER_PARSER::parseListItem,
                ORDER_PARSER::parseSortedSetMember,
                new RedissonItemDecoder(null, JSON_CODEC))) {
            try {
                assertThat(JsonTrees.parse(new String(reader.read(item).json(), UTF_8)))
                        .isNotNull();
            } catch (IllegalArgumentException e) {
                assertThat(e).hasMessageStartingWith("The ");
            }
        }
    }

    @Property(seed = "5", tries = 500)
    void valueIsExtractedFromBothElementLayoutsForAnyId(
            @ForAll long id, @ForAll boolean idResemblesNewLayout, @ForAll byte[] valuePrefix) {
        byte[] value = Arrays.copyOf(valuePrefix, valuePrefix.length + 1);
        // Avoids an ambiguity: the value {0} in the old layout can have the same bytes as an empty value in the new.
        value[valuePrefix.length] = 1;
        ByteBuffer oldLayoutElement = ByteBuffer.allocate(16 + value.length).order(ByteOrder.LITTLE_ENDIAN);
        oldLayoutElement
                .putLong(idResemblesNewLayout ? id << 8 | 8 : id)
                .putLong(value.length)
                .put(value);
        ByteBuffer newLayoutElement = ByteBuffer.allocate(17 + value.length).order(ByteOrder.LITTLE_ENDIAN);
        newLayoutElement.put((byte) 8).putLong(id).putLong(value.length).put(value);

        assertThat(RedissonItemDecoder.extractElementValue(oldLayoutElement.array()))
                .isEqualTo(value);
        assertThat(RedissonItemDecoder.extractElementValue(newLayoutElement.array()))
                .isEqualTo(value);
    }

    private static FeedItem createItem(double score, String text) {
        return new FeedItem("generated", FeedItem.Format.RAW_VALUE, score, text.getBytes(UTF_8));
    }

    private static String toJsonString(String text) {
        return new String(JSON_CODEC.write(text), UTF_8);
    }

    private static String pickRandom(Random random, String... options) {
        return options[random.nextInt(options.length)];
    }
}
