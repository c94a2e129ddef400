package io.delayqueue.json;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.fasterxml.jackson.core.type.TypeReference;
import io.delayqueue.PayloadCodec;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.Month;
import java.time.OffsetDateTime;
import java.time.ZonedDateTime;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class CodecsTest {

    enum State {
        OPEN;

        @Override
        public String toString() {
            return "open for business";
        }
    }

    record Times(
            Instant at,
            ZonedDateTime zoned,
            OffsetDateTime offset,
            LocalDateTime local,
            LocalDate day,
            Month month,
            Duration span,
            Date old) {}

    record Order(UUID id, BigDecimal total, State state, Optional<String> note, int count, Times times) {}

    record Empty() {}

    public static class Bean {
        private String uRL;
        private int xPos;

        public String getURL() {
            return uRL;
        }

        public void setURL(String url) {
            uRL = url;
        }

        public int getXPos() {
            return xPos;
        }

        public void setXPos(int position) {
            xPos = position;
        }
    }

    static Stream<PayloadCodec> createCodecs() {
        return Stream.of(new Jackson2Codec(List.of()), new Jackson3Codec(List.of()));
    }

    static Stream<Arguments> createCodecPairs() {
        return createCodecs().flatMap(writer -> createCodecs().map(reader -> Arguments.of(writer, reader)));
    }

    @ParameterizedTest
    @MethodSource("createCodecPairs")
    void jackson2AndJackson3AreInteroperable(PayloadCodec writer, PayloadCodec reader) {
        Times times = new Times(
                Instant.parse("2030-01-02T03:04:05.123456789Z"),
                ZonedDateTime.parse("2030-07-01T09:00+02:00[Europe/Paris]"),
                OffsetDateTime.parse("2030-07-01T09:00+05:30"),
                LocalDateTime.parse("2030-07-01T09:00"),
                LocalDate.parse("2030-07-01"),
                Month.MARCH,
                Duration.ofMillis(1500),
                new Date(1_234_567_890_123L));
        List<Order> orders = List.of(
                new Order(UUID.randomUUID(), new BigDecimal("19.90"), State.OPEN, Optional.of("é订单"), 3, times));
        byte[] json = writer.write(orders);
        assertThat(reader.readerFor(new TypeReference<List<Order>>() {}.getType())
                        .read(json))
                .isEqualTo(orders);
        assertThat(new String(json, UTF_8)).doesNotContain("java.", "CodecsTest");

        Bean bean = new Bean();
        bean.setURL("u");
        bean.setXPos(7);
        assertThat(reader.readerFor(Bean.class).read(writer.write(bean)))
                .usingRecursiveComparison()
                .isEqualTo(bean);
        assertThat(reader.readerFor(Empty.class).read(writer.write(new Empty())))
                .isEqualTo(new Empty());
    }

    @ParameterizedTest
    @MethodSource("createCodecs")
    void unknownAndMissingFieldsAreAccepted(PayloadCodec codec) {
        byte[] json = "{\"@class\": \"java.io.File\", \"count\": null}".getBytes(UTF_8);
        assertThat(((Order) codec.readerFor(Order.class).read(json)).count()).isZero();
        assertThat(codec.readerFor(Map.class).read(json)).isInstanceOf(Map.class);
    }

    @ParameterizedTest
    @MethodSource("createCodecs")
    void nonPublicConstructorIsUsed(PayloadCodec codec) {
        assertThat(codec.readerFor(BuilderStyleBean.class).read(codec.write(new BuilderStyleBean("a", 2L))))
                .extracting("name", "count")
                .containsExactly("a", 2L);
    }

    @ParameterizedTest
    @MethodSource("createCodecs")
    void errorMessagesOmitPayloadContent(PayloadCodec codec) {
        for (String json : List.of("{\"count\": \"secret\"}", "secret", "{} secret", "null", "")) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> codec.readerFor(Order.class).read(json.getBytes(UTF_8)))
                    .withMessageContaining("Order")
                    .withMessageNotContaining("secret")
                    .withNoCause();
        }
        assertThatIllegalArgumentException()
                .isThrownBy(
                        () -> codec.readerFor(CountMap.class).read("{\"counts\":{\"secret\":\"x\"}}".getBytes(UTF_8)))
                .withMessageContaining(".counts.*")
                .withMessageNotContaining("secret");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> codec.write(Map.of("secret", new Object())))
                .withMessageNotContaining("secret");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> codec.readerFor(CountMap.class).read(codec.write("{}")))
                .withMessageContaining("schedule the object itself");
        for (String json : List.of("\"secret\"", "123456")) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> codec.readerFor(Runnable.class).read(json.getBytes(UTF_8)))
                    .withMessageNotContainingAny("secret", "123456");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> codec.readerFor(NonInstantiable.class).read(json.getBytes(UTF_8)))
                    .withMessageNotContainingAny("secret", "123456");
        }
    }

    /** Has the constructor that Lombok generates for {@code @Value @Builder} or {@code @Data @Builder}. */
    static final class BuilderStyleBean {
        private final String name;
        private final Long count;

        BuilderStyleBean(String name, Long count) {
            this.name = name;
            this.count = count;
        }

        public String getName() {
            return name;
        }

        public Long getCount() {
            return count;
        }
    }

    record CountMap(Map<String, Integer> counts) {}

    static final class NonInstantiable {
        private NonInstantiable(int first, int second) {}
    }
}
