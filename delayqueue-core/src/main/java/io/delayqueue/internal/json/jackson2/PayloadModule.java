package io.delayqueue.internal.json.jackson2;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.BeanDescription;
import com.fasterxml.jackson.databind.DeserializationConfig;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.JsonSerializer;
import com.fasterxml.jackson.databind.PropertyName;
import com.fasterxml.jackson.databind.SerializationConfig;
import com.fasterxml.jackson.databind.deser.AbstractDeserializer;
import com.fasterxml.jackson.databind.deser.BeanDeserializer;
import com.fasterxml.jackson.databind.deser.BeanDeserializerModifier;
import com.fasterxml.jackson.databind.deser.std.NumberDeserializers;
import com.fasterxml.jackson.databind.introspect.Annotated;
import com.fasterxml.jackson.databind.introspect.AnnotatedClass;
import com.fasterxml.jackson.databind.introspect.AnnotatedMember;
import com.fasterxml.jackson.databind.introspect.AnnotatedParameter;
import com.fasterxml.jackson.databind.introspect.NopAnnotationIntrospector;
import com.fasterxml.jackson.databind.jsontype.NamedType;
import com.fasterxml.jackson.databind.jsontype.TypeDeserializer;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.ser.BeanSerializerBuilder;
import com.fasterxml.jackson.databind.ser.BeanSerializerModifier;
import com.fasterxml.jackson.databind.ser.impl.UnknownSerializer;
import io.delayqueue.internal.json.DecimalParser;
import io.delayqueue.internal.json.MixInSelector;
import io.delayqueue.internal.json.SealedType;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Jackson module that adds sealed types, the check for known fields, lossless numbers, and aliases from mix-ins. */
@SuppressWarnings("serial") // The mapper never undergoes Java serialization.
final class PayloadModule extends SimpleModule {

    private final MixInSelector mixInSelector;

    PayloadModule(MixInSelector mixInSelector) {
        super("delayqueue");
        this.mixInSelector = mixInSelector;
        addDeserializer(Number.class, new LosslessNumberDeserializer());
        setDeserializerModifier(new PayloadDeserializerModifier());
        setSerializerModifier(new EmptyMemberSerializerModifier());
    }

    @Override
    public void setupModule(SetupContext context) {
        super.setupModule(context);
        context.appendAnnotationIntrospector(new FallbackAnnotationIntrospector());
    }

    private static final class LosslessNumberDeserializer extends JsonDeserializer<Number> {
        @Override
        public Number deserialize(JsonParser parser, DeserializationContext context) throws IOException {
            return parser.hasToken(JsonToken.VALUE_NUMBER_FLOAT)
                    ? DecimalParser.parseLossless(parser.getText())
                    : (Number) NumberDeserializers.NumberDeserializer.instance.deserialize(parser, context);
        }

        @Override
        public Object deserializeWithType(
                JsonParser parser, DeserializationContext context, TypeDeserializer typeDeserializer)
                throws IOException {
            return NumberDeserializers.NumberDeserializer.instance.deserializeWithType(
                    parser, context, typeDeserializer);
        }
    }

    private static final class PayloadDeserializerModifier extends BeanDeserializerModifier {
        @Override
        public JsonDeserializer<?> modifyDeserializer(
                DeserializationConfig config, BeanDescription bean, JsonDeserializer<?> deserializer) {
            // Any other deserializer was configured by the application, and is kept.
            boolean isDefaultDeserializer = bean.getType().isConcrete()
                    ? deserializer instanceof BeanDeserializer
                    : deserializer instanceof AbstractDeserializer;
            JsonDeserializer<?> checkedDeserializer = KnownFieldDeserializer.wrap(config, bean, deserializer);
            return isDefaultDeserializer && SealedType.isSealed(bean.getBeanClass())
                    ? new SealedTypeDeserializer(checkedDeserializer, bean.getType())
                    : checkedDeserializer;
        }
    }

    /** Serializes a sealed type's member that has no fields, which Jackson rejects, as an object with only its id. */
    private static final class EmptyMemberSerializerModifier extends BeanSerializerModifier {
        @Override
        public JsonSerializer<?> modifySerializer(
                SerializationConfig config, BeanDescription bean, JsonSerializer<?> serializer) {
            return serializer instanceof UnknownSerializer
                            && SealedType.findSealedSupertypes(bean.getBeanClass())
                                    .findAny()
                                    .isPresent()
                    ? new BeanSerializerBuilder(bean).createDummy()
                    : serializer;
        }
    }

    private final class FallbackAnnotationIntrospector extends NopAnnotationIntrospector {
        @Override
        public @Nullable List<PropertyName> findPropertyAliases(Annotated annotated) {
            int index = annotated instanceof AnnotatedParameter parameter ? parameter.getIndex() : -1;
            List<String> aliases = annotated instanceof AnnotatedMember member
                    ? mixInSelector.findAliases(member.getMember(), index)
                    : List.of();
            return aliases.isEmpty()
                    ? null
                    : aliases.stream().map(PropertyName::construct).toList();
        }

        /** Makes {@code @JsonSubTypes} optional on a sealed type with {@code @JsonTypeInfo}, as it is in Jackson 3. */
        @Override
        public @Nullable List<NamedType> findSubtypes(Annotated annotated) {
            return annotated instanceof AnnotatedClass
                            && SealedType.isSealed(annotated.getRawType())
                            && !annotated.hasAnnotation(JsonSubTypes.class)
                    ? new SealedType(annotated.getRawType())
                            .getMembers().stream().map(NamedType::new).toList()
                    : null;
        }
    }
}
