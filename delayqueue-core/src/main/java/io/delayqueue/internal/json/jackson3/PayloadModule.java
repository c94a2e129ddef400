package io.delayqueue.internal.json.jackson3;

import io.delayqueue.internal.json.DecimalParser;
import io.delayqueue.internal.json.MixInSelector;
import io.delayqueue.internal.json.SealedType;
import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.databind.BeanDescription;
import tools.jackson.databind.DeserializationConfig;
import tools.jackson.databind.DeserializationContext;
import tools.jackson.databind.PropertyName;
import tools.jackson.databind.SerializationConfig;
import tools.jackson.databind.ValueDeserializer;
import tools.jackson.databind.ValueSerializer;
import tools.jackson.databind.cfg.MapperConfig;
import tools.jackson.databind.deser.AbstractDeserializer;
import tools.jackson.databind.deser.ValueDeserializerModifier;
import tools.jackson.databind.deser.bean.BeanDeserializer;
import tools.jackson.databind.deser.jdk.NumberDeserializers;
import tools.jackson.databind.introspect.Annotated;
import tools.jackson.databind.introspect.AnnotatedMember;
import tools.jackson.databind.introspect.AnnotatedParameter;
import tools.jackson.databind.introspect.NopAnnotationIntrospector;
import tools.jackson.databind.jsontype.TypeDeserializer;
import tools.jackson.databind.module.SimpleModule;
import tools.jackson.databind.ser.BeanSerializerBuilder;
import tools.jackson.databind.ser.ValueSerializerModifier;
import tools.jackson.databind.ser.impl.UnknownSerializer;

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

    private static final class LosslessNumberDeserializer extends ValueDeserializer<Number> {
        @Override
        public Number deserialize(JsonParser parser, DeserializationContext context) {
            return parser.hasToken(JsonToken.VALUE_NUMBER_FLOAT)
                    ? DecimalParser.parseLossless(parser.getString())
                    : (Number) NumberDeserializers.NumberDeserializer.instance.deserialize(parser, context);
        }

        @Override
        public Object deserializeWithType(
                JsonParser parser, DeserializationContext context, TypeDeserializer typeDeserializer) {
            return NumberDeserializers.NumberDeserializer.instance.deserializeWithType(
                    parser, context, typeDeserializer);
        }
    }

    private static final class PayloadDeserializerModifier extends ValueDeserializerModifier {
        @Override
        public ValueDeserializer<?> modifyDeserializer(
                DeserializationConfig config, BeanDescription.Supplier bean, ValueDeserializer<?> deserializer) {
            // Any other deserializer was configured by the application, and is kept.
            boolean isDefaultDeserializer = bean.getType().isConcrete()
                    ? deserializer instanceof BeanDeserializer
                    : deserializer instanceof AbstractDeserializer;
            ValueDeserializer<?> checkedDeserializer = KnownFieldDeserializer.wrap(config, bean.get(), deserializer);
            return isDefaultDeserializer && SealedType.isSealed(bean.getBeanClass())
                    ? new SealedTypeDeserializer(checkedDeserializer, bean.getType())
                    : checkedDeserializer;
        }
    }

    /** Serializes a sealed type's member that has no fields, which Jackson rejects, as an object with only its id. */
    private static final class EmptyMemberSerializerModifier extends ValueSerializerModifier {
        @Override
        public ValueSerializer<?> modifySerializer(
                SerializationConfig config, BeanDescription.Supplier bean, ValueSerializer<?> serializer) {
            return serializer instanceof UnknownSerializer
                            && SealedType.findSealedSupertypes(bean.getBeanClass())
                                    .findAny()
                                    .isPresent()
                    ? new BeanSerializerBuilder(config, bean).createDummy()
                    : serializer;
        }
    }

    private final class FallbackAnnotationIntrospector extends NopAnnotationIntrospector {
        @Override
        public @Nullable List<PropertyName> findPropertyAliases(MapperConfig<?> config, Annotated annotated) {
            int index = annotated instanceof AnnotatedParameter parameter ? parameter.getIndex() : -1;
            List<String> aliases = annotated instanceof AnnotatedMember member
                    ? mixInSelector.findAliases(member.getMember(), index)
                    : List.of();
            return aliases.isEmpty()
                    ? null
                    : aliases.stream().map(PropertyName::construct).toList();
        }
    }
}
