package io.delayqueue.internal.json.jackson3;

import com.fasterxml.jackson.annotation.JsonAnySetter;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import io.delayqueue.internal.json.KnownFields;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.databind.BeanDescription;
import tools.jackson.databind.BeanProperty;
import tools.jackson.databind.DatabindException;
import tools.jackson.databind.DeserializationConfig;
import tools.jackson.databind.DeserializationContext;
import tools.jackson.databind.JavaType;
import tools.jackson.databind.ValueDeserializer;
import tools.jackson.databind.annotation.JsonPOJOBuilder;
import tools.jackson.databind.deser.SettableBeanProperty;
import tools.jackson.databind.deser.ValueInstantiator;
import tools.jackson.databind.deser.bean.BeanDeserializer;
import tools.jackson.databind.deser.bean.BeanDeserializerBase;
import tools.jackson.databind.deser.bean.BuilderBasedDeserializer;
import tools.jackson.databind.deser.std.DelegatingDeserializer;
import tools.jackson.databind.introspect.AnnotatedMethod;
import tools.jackson.databind.introspect.ClassIntrospector;
import tools.jackson.databind.jsontype.TypeDeserializer;
import tools.jackson.databind.util.NameTransformer;

/**
 * Rejects an object that has fields, none of them known to its class, which Jackson would deserialize with every
 * property empty. It skips the unknown fields before the first known one, so no token is buffered or parsed twice.
 */
final class KnownFieldDeserializer extends DelegatingDeserializer {

    private final KnownFields knownFields;

    private KnownFieldDeserializer(ValueDeserializer<?> delegate, KnownFields knownFields) {
        super(delegate);
        this.knownFields = knownFields;
    }

    /** Returns {@code deserializer} itself if it is a custom one, has no properties, or accepts arbitrary fields. */
    static ValueDeserializer<?> wrap(
            DeserializationConfig config, BeanDescription bean, ValueDeserializer<?> deserializer) {
        if (deserializer.getClass() != BeanDeserializer.class
                && deserializer.getClass() != BuilderBasedDeserializer.class) {
            return deserializer;
        }
        BeanDeserializerBase beanDeserializer = (BeanDeserializerBase) deserializer;
        ValueInstantiator instantiator = beanDeserializer.getValueInstantiator();
        List<SettableBeanProperty> properties = new ArrayList<>();
        beanDeserializer.properties().forEachRemaining(properties::add);
        if (instantiator.canCreateFromObjectWith()) {
            Collections.addAll(properties, instantiator.getFromObjectArguments(config));
        } else if (!instantiator.canCreateUsingDefault()) {
            return deserializer;
        }
        boolean acceptsArbitraryFields = instantiator.canCreateUsingDelegate()
                || bean.findAnySetterAccessor() != null
                || properties.stream().anyMatch(KnownFieldDeserializer::acceptsArbitraryFields);
        // Jackson instantiates an inner class only through its own deserializer class.
        return properties.isEmpty() || acceptsArbitraryFields || bean.isNonStaticInnerClass()
                ? deserializer
                : new KnownFieldDeserializer(
                        deserializer,
                        collectKnownFields(
                                config,
                                bean,
                                deserializer instanceof BuilderBasedDeserializer
                                        ? describeBuiltClass(config, bean)
                                        : bean,
                                properties));
    }

    private static boolean acceptsArbitraryFields(SettableBeanProperty property) {
        return property.getMember() != null
                && (property.getAnnotation(JsonAnySetter.class) != null
                        || property.getAnnotation(JsonUnwrapped.class) != null);
    }

    private static BeanDescription describeBuiltClass(DeserializationConfig config, BeanDescription builder) {
        JsonPOJOBuilder.Value builderConfig =
                config.getAnnotationIntrospector().findPOJOBuilderConfig(config, builder.getClassInfo());
        AnnotatedMethod buildMethod = builder.findMethod(
                builderConfig == null ? JsonPOJOBuilder.DEFAULT_BUILD_METHOD : builderConfig.buildMethodName, null);
        return buildMethod == null ? builder : introspect(config, buildMethod.getType());
    }

    private static BeanDescription introspect(DeserializationConfig config, JavaType type) {
        ClassIntrospector introspector = config.classIntrospectorInstance().forOperation(config);
        return introspector.introspectForDeserialization(type, introspector.introspectClassAnnotations(type));
    }

    /** {@code valueBean} describes the class that is serialized. It differs from {@code bean} if that is a builder. */
    private static KnownFields collectKnownFields(
            DeserializationConfig config,
            BeanDescription bean,
            BeanDescription valueBean,
            List<SettableBeanProperty> properties) {
        Set<String> propertyNames = new HashSet<>();
        Set<String> acceptedNames = new HashSet<>();
        for (SettableBeanProperty property : properties) {
            propertyNames.add(property.getName());
            property.findAliases(config).forEach(alias -> acceptedNames.add(alias.getSimpleName()));
            TypeDeserializer typeDeserializer = property.getValueTypeDeserializer();
            if (typeDeserializer != null && typeDeserializer.getTypeInclusion() == JsonTypeInfo.As.EXTERNAL_PROPERTY) {
                acceptedNames.add(typeDeserializer.getPropertyName());
            }
        }
        acceptedNames.addAll(propertyNames);
        for (BeanDescription description : List.of(bean, valueBean)) {
            // findProperties() also collects the ignored names, so it must be called first.
            description.findProperties().forEach(property -> acceptedNames.add(property.getName()));
            acceptedNames.addAll(description.getIgnoredPropertyNames());
            JsonIgnoreProperties.Value ignoredProperties =
                    config.getDefaultPropertyIgnorals(description.getBeanClass(), description.getClassInfo());
            if (ignoredProperties != null) {
                acceptedNames.addAll(ignoredProperties.getIgnored());
            }
        }
        return new KnownFields(valueBean.getBeanClass(), propertyNames, acceptedNames)
                .withAnnotations(valueBean.getClassInfo().getAnnotation(JsonTypeInfo.class), null);
    }

    @Override
    public ValueDeserializer<?> createContextual(DeserializationContext context, @Nullable BeanProperty property) {
        KnownFieldDeserializer contextual = (KnownFieldDeserializer) super.createContextual(context, property);
        return property == null || property.getMember() == null
                ? contextual
                : new KnownFieldDeserializer(
                        contextual._delegatee,
                        knownFields.withAnnotations(
                                property.getAnnotation(JsonTypeInfo.class),
                                property.getAnnotation(JsonIgnoreProperties.class)));
    }

    @Override
    protected ValueDeserializer<?> newDelegatingInstance(ValueDeserializer<?> delegate) {
        return new KnownFieldDeserializer(delegate, knownFields);
    }

    /** An unwrapped value is not checked, because it also receives the fields of its siblings. */
    @Override
    @SuppressWarnings("unchecked")
    public ValueDeserializer<Object> unwrappingDeserializer(
            DeserializationContext context, NameTransformer transformer) {
        return (ValueDeserializer<Object>) _delegatee.unwrappingDeserializer(context, transformer);
    }

    @Override
    public Object deserialize(JsonParser parser, DeserializationContext context) {
        // An object id is a field that the referring property may add, so it is not in knownFields.
        if (getObjectIdReader(context) == null) {
            if (parser.isExpectedStartObjectToken()) {
                parser.nextToken();
            }
            if (parser.hasToken(JsonToken.PROPERTY_NAME) && !knownFields.contains(parser.currentName(), false)) {
                skipToKnownField(parser);
            }
        }
        return super.deserialize(parser, context);
    }

    private void skipToKnownField(JsonParser parser) {
        boolean ignoreCase = _delegatee instanceof BeanDeserializerBase bean && bean.isCaseInsensitive();
        List<String> unknownNames = new ArrayList<>();
        for (; parser.hasToken(JsonToken.PROPERTY_NAME); parser.nextToken()) {
            String name = parser.currentName();
            if (knownFields.contains(name, ignoreCase)) {
                return;
            }
            if (!knownFields.typeIdNames().contains(name)) {
                unknownNames.add(name);
            }
            parser.nextToken();
            parser.skipChildren();
        }
        if (!unknownNames.isEmpty()) {
            throw DatabindException.from(parser, "No known field", knownFields.createException(unknownNames));
        }
    }
}
