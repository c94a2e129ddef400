package io.delayqueue.internal.spring.settings;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.delayqueue.PayloadCodec;
import io.delayqueue.json.Jackson2Codec;
import java.util.UUID;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.AutoConfigurationPackage;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.jackson.JacksonMixin;
import org.springframework.boot.jackson.autoconfigure.JacksonAutoConfiguration;
import org.springframework.boot.jackson.autoconfigure.JsonMapperBuilderCustomizer;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.annotation.Bean;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.module.SimpleModule;
import tools.jackson.databind.ser.std.ToStringSerializer;

class PayloadCodecFactoryTest {

    record User(String name, String email) {}

    record Card(String holder, String number) {}

    /** Represents a third-party class that Jackson cannot instantiate without a mix-in. */
    static final class Money {
        private final long cents;

        Money(long cents, String unused) {
            this.cents = cents;
        }

        Money(String first, String second) {
            this(0, second);
        }

        public long getCents() {
            return cents;
        }
    }

    record Payload(User user, Card card, Money money) {}

    @JacksonMixin(User.class)
    interface UserMixIn {
        @JsonProperty("user_name")
        String name();

        @JsonIgnore
        String email();
    }

    interface CardMixIn {
        @JsonIgnore
        String number();
    }

    abstract static class MoneyCreatorMixIn {
        @JsonCreator
        MoneyCreatorMixIn(@JsonProperty("cents") long cents, @JsonProperty("unused") String unused) {}
    }

    @AutoConfigurationPackage
    static class MixInConfiguration {
        @Bean
        JsonMapperBuilderCustomizer mixInCustomizer() {
            return builder ->
                    builder.addMixIn(Card.class, CardMixIn.class).addMixIn(Money.class, MoneyCreatorMixIn.class);
        }
    }

    private static final Payload PAYLOAD =
            new Payload(new User("Ann", "a@b"), new Card("Ann", "4111"), new Money(5, ""));

    private static void assertLosslessRoundTrip(PayloadCodec codec) {
        assertThat(codec.readerFor(Payload.class).read(codec.write(PAYLOAD)))
                .usingRecursiveComparison()
                .isEqualTo(PAYLOAD);
        assertThat(codec.readerFor(User.class).read("{\"user_name\":\"Ann\"}".getBytes(UTF_8)))
                .as("stored under the mix-in's name")
                .isEqualTo(new User("Ann", null));
    }

    @Test
    void mixInAppliesOnlyIfRequiredForDeserialization() {
        new ApplicationContextRunner()
                .withUserConfiguration(MixInConfiguration.class)
                .withConfiguration(AutoConfigurations.of(JacksonAutoConfiguration.class))
                .run(context -> {
                    assertThat(context.getBean(JsonMapper.class).writeValueAsString(PAYLOAD))
                            .contains("user_name")
                            .doesNotContain("a@b", "4111");
                    assertLosslessRoundTrip(PayloadCodecFactory.from(context));
                });
        ObjectMapper mapper = new ObjectMapper()
                .addMixIn(User.class, UserMixIn.class)
                .addMixIn(Card.class, CardMixIn.class)
                .addMixIn(Money.class, MoneyCreatorMixIn.class);
        runWithCodec(new ApplicationContextRunner().withBean(ObjectMapper.class, () -> mapper), codec -> {
            assertThat(codec).isInstanceOf(Jackson2Codec.class);
            assertLosslessRoundTrip(codec);
        });
    }

    private static void runWithCodec(ApplicationContextRunner runner, Consumer<PayloadCodec> codecAssertion) {
        runner.run(context -> codecAssertion.accept(PayloadCodecFactory.from(context)));
    }

    private static SimpleModule createToStringModule(Class<?> type) {
        return new SimpleModule(UUID.randomUUID().toString()).addSerializer(type, ToStringSerializer.instance);
    }

    @Test
    void modulesApplyWithZeroOrMultipleMappers() {
        Consumer<PayloadCodec> toStringAssertion =
                codec -> assertThat(codec.write(PAYLOAD)).asString(UTF_8).contains("\"User[", "\"Card[");
        runWithCodec(
                new ApplicationContextRunner()
                        .withBean("users", SimpleModule.class, () -> createToStringModule(User.class))
                        .withBean("cards", SimpleModule.class, () -> createToStringModule(Card.class)),
                toStringAssertion);
        runWithCodec(
                new ApplicationContextRunner()
                        .withBean(
                                "one",
                                JsonMapper.class,
                                () -> JsonMapper.builder()
                                        .addModule(createToStringModule(User.class))
                                        .build())
                        .withBean(
                                "two",
                                JsonMapper.class,
                                () -> JsonMapper.builder()
                                        .addModule(createToStringModule(Card.class))
                                        .build()),
                toStringAssertion);
    }
}
