package io.delayqueue.internal.json;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatNoException;

import com.fasterxml.jackson.annotation.JsonAlias;
import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonValue;
import com.fasterxml.jackson.core.type.TypeReference;
import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.PayloadCodec;
import java.lang.reflect.Type;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Tests the validation of handler types at start-up, and of payloads at scheduling time. */
class PayloadSerializerTest {

    private static final String CODECS = "io.delayqueue.json.CodecsTest#createCodecs";
    private static final int MAX_PAYLOAD_BYTES = 1 << 20;

    record Order(@JsonAlias("order_id") String orderId, int count) {}

    record UnrelatedPayload(String userId) {}

    record CompatibleOrder(String orderId, long count) {}

    @JsonInclude(JsonInclude.Include.NON_NULL)
    public static class Account {
        public String name = "a";
    }

    public static class Premium extends Account {
        public String level;

        Premium(String level) {
            this.level = level;
        }
    }

    interface OpenInterface {}

    record OpenInterfaceMember(String text) implements OpenInterface {}

    record Holder(Account account, List<Account> others, OpenInterface open) {}

    record Envelope<T>(String tenant, List<T> content) {}

    private static PayloadSerializer createSerializer(PayloadCodec codec, Type type) {
        PayloadSerializer serializer = new PayloadSerializer(codec);
        serializer.registerHandlerType("q", type);
        return serializer;
    }

    private static void assertAccepted(PayloadSerializer serializer, Object... values) {
        for (Object value : values) {
            assertThat(serializer.serialize("q", value, MAX_PAYLOAD_BYTES))
                    .isEqualTo(serializer.getCodec().write(value));
        }
    }

    private static void assertRejected(PayloadSerializer serializer, Object value, String... expectedMessageParts) {
        for (int attempt = 0; attempt < 2; attempt++) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> serializer.serialize("q", value, MAX_PAYLOAD_BYTES))
                    .withMessageContaining("queue 'q'")
                    .withMessageContainingAll(expectedMessageParts)
                    .withMessageNotContaining("secret");
        }
    }

    @ParameterizedTest
    @MethodSource(CODECS)
    void differentTypeMustPopulateHandlerTypeOrLoseNoField(PayloadCodec codec) {
        PayloadSerializer serializer = createSerializer(codec, Order.class);
        assertAccepted(
                serializer,
                new Order("1", 2),
                new CompatibleOrder("1", 2),
                Map.of("orderId", "1"),
                Map.of("order_id", "1", "count", "2"),
                Map.of("orderId", "1", "count", 2, "spare", true));
        assertRejected(serializer, new UnrelatedPayload("secret"), "userId", "would be lost", "orderId");
        assertRejected(serializer, Map.of("orderId", "secret", "cuont", 2), "cuont", "count");
        assertRejected(serializer, new CompatibleOrder("secret", Long.MAX_VALUE), "cannot be read", ".count");
        assertRejected(serializer, Map.of("orderId", "1", "count", new BigDecimal("1.5")), "lose digits");
        assertRejected(serializer, "{\"orderId\":\"secret\"}", "schedule the object itself");
        assertRejected(createSerializer(codec, Account.class), Map.of("name", List.of()), "cannot be read");

        assertThatNoException()
                .isThrownBy(
                        () -> serializer.serialize("handled-elsewhere", new UnrelatedPayload("1"), MAX_PAYLOAD_BYTES));
        serializer.removeHandlerType("q");
        assertAccepted(serializer, new UnrelatedPayload("1"));
    }

    @ParameterizedTest
    @MethodSource(CODECS)
    void subclassLosingFieldIsRejectedAtAnyDepth(PayloadCodec codec) {
        PayloadSerializer accountSerializer = createSerializer(codec, Account.class);
        assertAccepted(accountSerializer, new Account(), new Premium(null));
        assertRejected(accountSerializer, new Premium("secret"), "level");

        PayloadSerializer holderSerializer = createSerializer(codec, Holder.class);
        assertAccepted(holderSerializer, new Holder(new Account(), List.of(new Account()), null));
        assertRejected(holderSerializer, new Holder(new Premium("secret"), List.of(), null), "level");
        assertRejected(
                holderSerializer, new Holder(null, List.of(new Account(), new Premium("secret")), null), "level");
        assertRejected(holderSerializer, new Holder(null, List.of(), new OpenInterfaceMember("secret")), "Open");
    }

    @ParameterizedTest
    @MethodSource(CODECS)
    void typeArgumentsAreValidated(PayloadCodec codec) {
        PayloadSerializer envelopeSerializer =
                createSerializer(codec, new TypeReference<Envelope<Order>>() {}.getType());
        assertAccepted(
                envelopeSerializer, new Envelope<>("t", List.of(new Order("1", 2))), new Envelope<>("t", List.of()));
        assertRejected(envelopeSerializer, new Envelope<>("t", List.of(new UnrelatedPayload("secret"))), "userId");
        assertRejected(envelopeSerializer, new Envelope<>("t", List.of("secret")), "cannot be read");

        PayloadSerializer mapSerializer = createSerializer(codec, new TypeReference<Map<String, Long>>() {}.getType());
        assertAccepted(mapSerializer, Map.of("a", 1L), Map.of("a", 1));
        assertRejected(mapSerializer, Map.of("a", "secret"), "cannot be read");
        assertAccepted(createSerializer(codec, Object.class), new Order("1", 2), "text", 1.5, List.of(Instant.EPOCH));
    }

    record NormalizingPayload(String name, Set<Order> orders) {
        NormalizingPayload {
            name = name.strip();
        }

        public long getNow() {
            return System.nanoTime();
        }
    }

    @ParameterizedTest
    @MethodSource(CODECS)
    void computedValuesAndSetOrderAreIgnored(PayloadCodec codec) {
        Set<Order> orders = new LinkedHashSet<>();
        for (int i = 20; i > 0; i--) {
            orders.add(new Order(i % 2 == 0 ? null : "o" + i, i));
        }
        PayloadSerializer serializer = createSerializer(codec, NormalizingPayload.class);
        assertThatNoException()
                .isThrownBy(() -> serializer.serialize("q", new NormalizingPayload("a", orders), MAX_PAYLOAD_BYTES));
        assertAccepted(serializer, Map.of("name", " a ", "orders", orders));
    }

    record InstanceCountingPayload(String text) {
        static final AtomicInteger INSTANCE_COUNT = new AtomicInteger();

        InstanceCountingPayload {
            INSTANCE_COUNT.incrementAndGet();
        }
    }

    @ParameterizedTest
    @MethodSource(CODECS)
    void handlerTypeIsRoundTrippedOnlyOnce(PayloadCodec codec) {
        PayloadSerializer serializer = createSerializer(
                codec, new TypeReference<Map<String, Envelope<InstanceCountingPayload>>>() {}.getType());
        InstanceCountingPayload value = new InstanceCountingPayload("a");
        InstanceCountingPayload.INSTANCE_COUNT.set(0);
        for (int i = 0; i < 100; i++) {
            serializer.serialize("q", Map.of("key" + i, new Envelope<>("t" + i, List.of(value))), MAX_PAYLOAD_BYTES);
        }
        assertThat(InstanceCountingPayload.INSTANCE_COUNT).hasValue(1);
    }

    static final class TwoConstructors {
        TwoConstructors(int first, int second) {}

        TwoConstructors(String first, String second) {}
    }

    final class Inner {}

    sealed interface DuplicateMemberNames {}

    interface Left {
        record Created() implements DuplicateMemberNames {}
    }

    interface Right {
        record Created() implements DuplicateMemberNames {}
    }

    sealed interface Status {}

    enum Debit implements Status {
        PENDING
    }

    enum Credit implements Status {
        PENDING
    }

    sealed interface SealedWithNonSealedMember {}

    non-sealed interface NonSealedMember extends SealedWithNonSealedMember {}

    @ParameterizedTest
    @MethodSource(CODECS)
    void nonDeserializableTypeFailsStartup(PayloadCodec codec) {
        Map<Type, String> expectedErrors = Map.of(
                OpenInterface.class,
                "Open",
                OpenInterface[].class,
                "Open",
                TwoConstructors.class,
                "TwoConstructors",
                Inner.class,
                "Inner",
                DuplicateMemberNames.class,
                "@JsonTypeName",
                Status.class,
                "PENDING",
                SealedWithNonSealedMember.class,
                "NonSealedMember`",
                new TypeReference<Map<String, List<OpenInterface>>>() {}.getType(),
                "Open",
                new TypeReference<Map<Order, String>>() {}.getType(),
                "Key");
        expectedErrors.forEach((type, expectedError) -> assertThatExceptionOfType(DelayQueueSetupException.class)
                .as(type.getTypeName())
                .isThrownBy(() -> createSerializer(codec, type))
                .withMessageContainingAll("queue 'q'", expectedError, "sealed", "@JsonCreator"));
    }

    record Sku(@JsonValue String text) {
        @JsonCreator
        Sku {}
    }

    @ParameterizedTest
    @MethodSource(CODECS)
    void deserializableTypesPassStartup(PayloadCodec codec) {
        for (Type type : List.of(
                Holder.class,
                Sku.class,
                String.class,
                long.class,
                UUID.class,
                Instant.class,
                byte[].class,
                Debit.class,
                Map.class,
                List.class,
                Number.class,
                CharSequence.class,
                Object.class,
                new TypeReference<Map<UUID, List<? extends Order>>>() {}.getType())) {
            assertThatNoException().as(type.getTypeName()).isThrownBy(() -> createSerializer(codec, type));
        }
    }

    @ParameterizedTest
    @MethodSource(CODECS)
    void serializationStopsAtSizeLimit(PayloadCodec codec) {
        String kilobyte = "x".repeat(1000);
        AtomicInteger writtenCount = new AtomicInteger();
        Iterable<String> oversizedPayload = () -> Stream.generate(() -> kilobyte)
                .limit(300_000)
                .peek(ignored -> writtenCount.incrementAndGet())
                .iterator();
        assertRejected(new PayloadSerializer(codec), oversizedPayload, "max-payload-size", "1048576");
        assertThat(writtenCount.get()).isLessThan(2 * 1100);

        assertAccepted(new PayloadSerializer(codec), "x".repeat(MAX_PAYLOAD_BYTES - 2));
        assertRejected(new PayloadSerializer(codec), "x".repeat(MAX_PAYLOAD_BYTES - 1), "max-payload-size");
    }

    @Test
    void customCodecSkipsRoundTripValidation() {
        PayloadCodec customCodec = new PayloadCodec() {
            @Override
            public byte[] write(Object payload) {
                return payload.toString().getBytes(UTF_8);
            }

            @Override
            public Reader readerFor(Type type) {
                return json -> {
                    throw new AssertionError("read");
                };
            }
        };
        PayloadSerializer serializer = createSerializer(customCodec, OpenInterface.class);
        assertAccepted(serializer, new UnrelatedPayload("1"));
        assertRejected(serializer, "x".repeat(MAX_PAYLOAD_BYTES + 1), "max-payload-size");
    }
}
