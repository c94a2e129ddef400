package io.delayqueue.json;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonTypeName;
import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import io.delayqueue.PayloadCodec;
import java.lang.reflect.Type;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Tests that a round trip preserves runtime classes and number precision. */
class PolymorphismTest {

    private static final String CODECS = "io.delayqueue.json.CodecsTest#createCodecs";
    private static final String PAIRS = "io.delayqueue.json.CodecsTest#createCodecPairs";

    sealed interface Payment {}

    record Card(String number, BigDecimal amount) implements Payment {}

    record Split(List<Payment> parts) implements Payment {}

    record Free() implements Payment {}

    sealed interface Transfer extends Payment {}

    @JsonTypeName("sepa")
    record Sepa(String iban) implements Transfer {}

    enum Cash implements Payment {
        COINS,
        NOTES {}
    }

    static final class Unpaid implements Payment {}

    record Envelope<T>(T content, Map<String, List<T>> more, Optional<T> maybe) {}

    private static final Card CARD = new Card("4", new BigDecimal("12345678901234567.10"));

    private static Object readJson(PayloadCodec codec, Type type, String json) {
        return codec.readerFor(type).read(json.replace('\'', '"').getBytes(UTF_8));
    }

    private static <T> void assertRoundTrip(PayloadCodec writer, PayloadCodec reader, T value, TypeReference<T> type) {
        assertThat(reader.readerFor(type.getType()).read(writer.write(value))).isEqualTo(value);
    }

    private static <T> Envelope<T> createEnvelope(T value) {
        return new Envelope<>(value, Map.of("k", List.of(value)), Optional.of(value));
    }

    @ParameterizedTest
    @MethodSource(PAIRS)
    void sealedTypeRoundTripsWithoutAnnotations(PayloadCodec writer, PayloadCodec reader) {
        List<Payment> payments = List.of(CARD, new Free(), new Sepa("DE1"), Cash.COINS, Cash.NOTES);
        for (Payment payment : List.of(CARD, new Free(), new Sepa("DE1"), Cash.NOTES, new Split(payments))) {
            assertRoundTrip(writer, reader, payment, new TypeReference<Payment>() {});
            assertRoundTrip(
                    writer, reader, List.of(createEnvelope(payment)), new TypeReference<List<Envelope<Payment>>>() {});
        }
        assertRoundTrip(writer, reader, CARD, new TypeReference<Card>() {});
        assertThat(reader.readerFor(Payment.class).read(writer.write(new Unpaid())))
                .isInstanceOf(Unpaid.class);
        assertThat(writer.write(new Sepa("DE1"))).asString(UTF_8).isEqualTo("{\"@type\":\"sepa\",\"iban\":\"DE1\"}");
    }

    sealed interface Result<T> {}

    record Found<T>(T value) implements Result<T> {}

    @ParameterizedTest
    @MethodSource(PAIRS)
    void genericSealedTypePropagatesTypeArguments(PayloadCodec writer, PayloadCodec reader) {
        assertRoundTrip(writer, reader, new Found<Payment>(CARD), new TypeReference<Result<Payment>>() {});
    }

    @ParameterizedTest
    @MethodSource(CODECS)
    void typeIdResolvesOnlyToPermittedSubclasses(PayloadCodec codec) {
        for (String typeId :
                List.of("'java.io.File'", "'" + Card.class.getName() + "'", "'Found'", "{'a':1}", "null")) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> readJson(codec, Payment.class, "{'@type':" + typeId + ",'iban':'DE1'}"))
                    .withMessageContaining("type id is missing or unknown");
        }
        assertThat(readJson(codec, Payment.class, "{'amount':12345678901234567.10,'@type':'Card','number':'4'}"))
                .isEqualTo(CARD);
    }

    static sealed class Shape {
        public int size;
    }

    static final class Circle extends Shape {
        public int radius;
    }

    sealed interface SealedWithCreator {
        @JsonCreator
        static SealedWithCreator of(@JsonProperty("name") String name) {
            return new Named("made " + name);
        }
    }

    record Named(String name) implements SealedWithCreator {}

    @ParameterizedTest
    @MethodSource(CODECS)
    void jsonWithoutTypeIdsIsReadable(PayloadCodec codec) {
        assertThat(readJson(codec, Card.class, "{'number':'4','amount':12345678901234567.10}"))
                .isEqualTo(CARD);
        assertThat(readJson(codec, Payment.class, "{'parts':[{'iban':'DE1'},'COINS']}"))
                .isEqualTo(new Split(List.of(new Sepa("DE1"), Cash.COINS)));
        assertThat(readJson(codec, Shape.class, "{'size':1}"))
                .isExactlyInstanceOf(Shape.class)
                .extracting("size")
                .isEqualTo(1);
        assertThat(codec.readerFor(Shape.class).read(codec.write(new Circle()))).isInstanceOf(Circle.class);
        assertThat(codec.readerFor(SealedWithCreator.class).read(codec.write(new Named("a"))))
                .isEqualTo(new Named("made a"));
        assertThatIllegalArgumentException()
                .as("two members have no fields")
                .isThrownBy(() -> readJson(codec, Payment.class, "{}"));
    }

    @ParameterizedTest
    @MethodSource(CODECS)
    void defaultMapperReadsSealedMembers(PayloadCodec codec) throws Exception {
        JsonMapper defaultMapper = JsonMapper.builder()
                .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
                .build();
        assertThat(defaultMapper.readValue(codec.write(CARD), Card.class)).isEqualTo(CARD);
        assertThat(defaultMapper.readValue(codec.write(Cash.NOTES), Cash.class)).isEqualTo(Cash.NOTES);
    }

    @JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "kind")
    @JsonSubTypes(@JsonSubTypes.Type(value = Dog.class, name = "dog"))
    interface Animal {}

    record Dog(String name, List<Object> toys) implements Animal {}

    @JsonTypeInfo(use = JsonTypeInfo.Id.SIMPLE_NAME, include = JsonTypeInfo.As.WRAPPER_OBJECT)
    sealed interface Wrapped {}

    record Box(List<Wrapped> inside, Envelope<Animal> pet) implements Wrapped {}

    @ParameterizedTest
    @MethodSource(PAIRS)
    void annotatedTypesKeepTypeIdsInsideGenericTypes(PayloadCodec writer, PayloadCodec reader) {
        Animal dog = new Dog("Rex", List.of(Map.of("ball", 1)));
        assertRoundTrip(writer, reader, List.of(dog), new TypeReference<List<Animal>>() {});
        Wrapped box = new Box(List.of(new Box(List.of(), createEnvelope(dog))), createEnvelope(dog));
        assertRoundTrip(writer, reader, box, new TypeReference<Wrapped>() {});
        assertRoundTrip(
                writer,
                reader,
                Map.of("k", createEnvelope(box)),
                new TypeReference<Map<String, Envelope<Wrapped>>>() {});
        assertThat(writer.write(dog)).asString(UTF_8).containsOnlyOnce("kind");
    }

    @ParameterizedTest
    @MethodSource(PAIRS)
    void untypedNumbersKeepPrecision(PayloadCodec writer, PayloadCodec reader) {
        Map<String, Object> numbers = Map.of(
                "long", CARD.amount(),
                "price", new BigDecimal("19.90"),
                "huge", new BigDecimal("1E+400"),
                "nested", List.of(Map.of("n", CARD.amount())),
                "doubles", List.of(1.5, 100.0, 1e-9, -0.0, 1e300),
                "whole", List.of(1, Long.MAX_VALUE));
        assertRoundTrip(writer, reader, numbers, new TypeReference<Map<String, Object>>() {});
        assertRoundTrip(writer, reader, CARD.amount(), new TypeReference<Number>() {});
        Class<?> treeClass = reader instanceof Jackson2Codec
                ? com.fasterxml.jackson.databind.JsonNode.class
                : tools.jackson.databind.JsonNode.class;
        assertThat(reader.readerFor(treeClass).read(writer.write(CARD)).toString())
                .contains("12345678901234567.10");
    }
}
