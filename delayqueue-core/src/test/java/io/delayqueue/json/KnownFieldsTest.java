package io.delayqueue.json;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.fasterxml.jackson.annotation.JsonAlias;
import com.fasterxml.jackson.annotation.JsonAnySetter;
import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonIdentityInfo;
import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import com.fasterxml.jackson.annotation.ObjectIdGenerators;
import io.delayqueue.PayloadCodec;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Tests that an object with fields is unreadable if its class knows none of them. JSON is given with single quotes. */
class KnownFieldsTest {

    private static final String CODECS = "io.delayqueue.json.CodecsTest#createCodecs";

    sealed interface Event {}

    record Order(@JsonAlias("id") String orderId, int count) implements Event {}

    record Ping() implements Event {}

    record Cart(Order order, List<Order> orders, Map<String, Order> ordersByName, Cart parent) {}

    @JsonIgnoreProperties(value = "removed", ignoreUnknown = true)
    public static class Bean {
        public String name;

        @JsonIgnore
        public String hidden;

        public int getComputed() {
            return 1;
        }
    }

    @JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "kind")
    @JsonSubTypes(@JsonSubTypes.Type(value = Circle.class, name = "circle"))
    interface Shape {}

    record Circle(int radius) implements Shape {}

    @com.fasterxml.jackson.databind.annotation.JsonDeserialize(builder = Built.Builder.class)
    @tools.jackson.databind.annotation.JsonDeserialize(builder = Built.Builder.class)
    record Built(String name) {
        public static class Builder {
            private String name;

            public Builder withName(String value) {
                name = value;
                return this;
            }

            public Built build() {
                return new Built(name);
            }
        }
    }

    @ParameterizedTest
    @MethodSource(CODECS)
    void objectWithOnlyUnknownFieldsIsUnreadable(PayloadCodec codec) {
        String unknown = "{'secret_id':'secret','secrets':{'orderId':[1]}}";
        assertUnreadable(codec, Order.class, unknown, "$Order", "orderId", "count");
        assertUnreadable(codec, Order.class, "{'ORDERID':'secret'}", "$Order");
        assertUnreadable(codec, Order[].class, "[{'count':1}," + unknown + "]", "$Order", "[1]");
        assertUnreadable(codec, Cart.class, "{'order':" + unknown + "}", "$Order", ".order");
        assertUnreadable(codec, Cart.class, "{'orders':[" + unknown + "]}", "$Order", ".orders[0]");
        assertUnreadable(codec, Cart.class, "{'ordersByName':{'secret':" + unknown + "}}", "$Order");
        assertUnreadable(codec, Cart.class, "{'parent':" + unknown + "}", "$Cart", ".parent");
        assertUnreadable(codec, Event.class, "{'@type':'Order','secret':1}", "$Order");
        assertUnreadable(codec, Event.class, "{'secret':1,'@type':'Order'}", "$Order");
        assertUnreadable(codec, Shape.class, "{'kind':'circle','secret':1}", "$Circle");
        assertUnreadable(codec, Bean.class, unknown, "$Bean");
        assertUnreadable(codec, Built.class, unknown, "$Built");
    }

    @ParameterizedTest
    @MethodSource(CODECS)
    void objectWithKnownFieldOrNoFieldIsReadable(PayloadCodec codec) {
        assertThat(read(codec, Order.class, "{'a':{'count':1},'b':[{}],'count':2,'c':3}"))
                .isEqualTo(new Order(null, 2));
        assertThat(read(codec, Order.class, "{'a':1,'id':'42'}")).isEqualTo(new Order("42", 0));
        for (String json : List.of("{}", "{'@type':'Order'}", "{'orderId':null}")) {
            assertThat(read(codec, Order.class, json)).isEqualTo(new Order(null, 0));
        }
        assertThat(read(codec, Event.class, "{'@type':'Order'}")).isEqualTo(new Order(null, 0));
        assertThat(read(codec, Event.class, "{'@type':'Ping','a':1}")).isEqualTo(new Ping());
        assertThat(read(codec, Shape.class, "{'kind':'circle'}")).isEqualTo(new Circle(0));
        assertThat(read(codec, Built.class, "{'a':1,'name':'n'}")).isEqualTo(new Built("n"));
        assertThat(read(codec, Built.class, "{}")).isEqualTo(new Built(null));
        for (String json : List.of("{}", "{'removed':1}", "{'hidden':'h'}", "{'computed':1}")) {
            assertThat(read(codec, Bean.class, json)).hasFieldOrPropertyWithValue("hidden", null);
        }
    }

    record AnySetterRecord(String name, @JsonAnySetter Map<String, Object> others) {}

    public static class AnySetterBean {
        public String name;

        @JsonAnySetter
        public Map<String, Object> others = new HashMap<>();
    }

    record Delegating(Object value) {
        @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
        static Delegating fromMap(Map<String, Object> fields) {
            return new Delegating(fields);
        }
    }

    @JsonFormat(with = JsonFormat.Feature.ACCEPT_CASE_INSENSITIVE_PROPERTIES)
    public static class CaseInsensitive {
        public String name;
    }

    public static class Unwrapping {
        public int size;

        @JsonUnwrapped
        public Bean bean;

        @JsonUnwrapped(prefix = "other_")
        public Bean other;
    }

    public static class ExternalTypeId {
        @JsonTypeInfo(use = JsonTypeInfo.Id.NAME, include = JsonTypeInfo.As.EXTERNAL_PROPERTY, property = "kind")
        @JsonSubTypes(@JsonSubTypes.Type(value = Bean.class, name = "bean"))
        public Object value;
    }

    public static class References {
        @JsonIdentityInfo(generator = ObjectIdGenerators.IntSequenceGenerator.class)
        public List<Bean> beans;
    }

    @ParameterizedTest
    @MethodSource(CODECS)
    void fieldsThatAnnotationsConsumeAreNotSkipped(PayloadCodec codec) {
        assertThat(read(codec, AnySetterRecord.class, "{'a':1}").others()).isEqualTo(Map.of("a", 1));
        assertThat(read(codec, AnySetterBean.class, "{'a':1}").others).isEqualTo(Map.of("a", 1));
        assertThat(read(codec, Delegating.class, "{'a':1}").value()).isEqualTo(Map.of("a", 1));
        assertThat(read(codec, CaseInsensitive.class, "{'NAME':'n'}").name).isEqualTo("n");
        assertThat(read(codec, Unwrapping.class, "{'name':'n'}").bean.name).isEqualTo("n");
        assertThat(read(codec, ExternalTypeId.class, "{'kind':'bean','value':{'name':'n'}}").value)
                .isInstanceOf(Bean.class);
        List<Bean> beans = read(codec, References.class, "{'beans':[{'@id':1,'name':'n'},1]}").beans;
        assertThat(beans.get(1)).isSameAs(beans.get(0));
    }

    @JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "kind", visible = true)
    @JsonSubTypes(@JsonSubTypes.Type(value = Reminder.class, name = "reminder"))
    interface Notification {}

    @JsonInclude(JsonInclude.Include.NON_NULL)
    record Reminder(String note) implements Notification {}

    @ParameterizedTest
    @MethodSource(CODECS)
    void objectWithOnlyVisibleTypeIdIsReadable(PayloadCodec codec) {
        assertRoundTrip(codec, Notification.class, new Reminder(null), "{'kind':'reminder'}");
        assertUnreadable(codec, Notification.class, "{'kind':'reminder','secret':1}", "$Reminder");
    }

    @com.fasterxml.jackson.databind.annotation.JsonDeserialize(builder = Filter.Builder.class)
    @tools.jackson.databind.annotation.JsonDeserialize(builder = Filter.Builder.class)
    @JsonInclude(JsonInclude.Include.NON_NULL)
    @JsonIgnoreProperties("removed")
    record Filter(String name) {
        public boolean isEmpty() {
            return name == null;
        }

        @com.fasterxml.jackson.databind.annotation.JsonPOJOBuilder(buildMethodName = "create")
        @tools.jackson.databind.annotation.JsonPOJOBuilder(buildMethodName = "create")
        public static class Builder {
            private String name;

            public Builder withName(String value) {
                name = value;
                return this;
            }

            public Filter create() {
                return new Filter(name);
            }
        }
    }

    @ParameterizedTest
    @MethodSource(CODECS)
    void builderAcceptsNamesThatBuiltClassWritesOrIgnores(PayloadCodec codec) {
        assertRoundTrip(codec, Filter.class, new Filter(null), "{'empty':true}");
        assertThat(read(codec, Filter.class, "{'removed':1}")).isEqualTo(new Filter(null));
        assertUnreadable(codec, Filter.class, "{'secret':1}", "$Filter (");
    }

    @JsonInclude(JsonInclude.Include.NON_NULL)
    record Options(String name) {
        @JsonProperty(access = JsonProperty.Access.READ_ONLY)
        public int getVersion() {
            return 1;
        }
    }

    @ParameterizedTest
    @MethodSource(CODECS)
    void objectWithOnlyReadOnlyPropertyIsReadable(PayloadCodec codec) {
        assertRoundTrip(codec, Options.class, new Options(null), "{'version':1}");
    }

    @JsonInclude(JsonInclude.Include.NON_NULL)
    record Note(String text) {}

    record Envelope(
            @JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "kind", visible = true)
            @JsonSubTypes(@JsonSubTypes.Type(value = Note.class, name = "note"))
            Object body,

            @JsonIgnoreProperties("removed") Note note) {}

    @ParameterizedTest
    @MethodSource(CODECS)
    void annotationsOfReferringPropertyApplyToItsValueOnly(PayloadCodec codec) {
        assertThat(read(codec, Envelope.class, "{'body':{'kind':'note'},'note':{'removed':1}}"))
                .isEqualTo(new Envelope(new Note(null), new Note(null)));
        assertUnreadable(codec, Note.class, "{'removed':1}", "$Note");
    }

    private static void assertRoundTrip(PayloadCodec codec, Class<?> type, Object payload, String expectedJson) {
        assertThat(new String(codec.write(payload), UTF_8)).isEqualTo(expectedJson.replace('\'', '"'));
        assertThat(read(codec, type, expectedJson)).isEqualTo(payload);
    }

    private static <T> T read(PayloadCodec codec, Class<T> type, String json) {
        return type.cast(codec.readerFor(type).read(json.replace('\'', '"').getBytes(UTF_8)));
    }

    private static void assertUnreadable(PayloadCodec codec, Class<?> type, String json, String... expectedParts) {
        assertThatIllegalArgumentException()
                .as(json)
                .isThrownBy(() -> read(codec, type, json))
                .withMessageContaining("none of the fields")
                .withMessageContainingAll(expectedParts)
                .withMessageNotContaining("secret")
                .withNoCause();
    }
}
