package io.delayqueue.internal.json.jackson2;

import com.fasterxml.jackson.annotation.JsonAnySetter;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.BeanDescription;
import com.fasterxml.jackson.databind.DeserializationConfig;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.deser.BeanDeserializer;
import com.fasterxml.jackson.databind.deser.BeanDeserializerBase;
import com.fasterxml.jackson.databind.deser.BuilderBasedDeserializer;
import com.fasterxml.jackson.databind.deser.SettableBeanProperty;
import com.fasterxml.jackson.databind.deser.ValueInstantiator;
import com.fasterxml.jackson.databind.deser.std.DelegatingDeserializer;
import com.fasterxml.jackson.databind.jsontype.TypeDeserializer;
import com.fasterxml.jackson.databind.util.NameTransformer;
import io.delayqueue.internal.json.KnownFields;
import io.delayqueue.internal.json.SealedType;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Rejects an object that has fields, none of them known to its class, which Jackson would deserialize with every
 * property empty. It skips the unknown fields before the first known one, so no token is buffered or parsed twice.
 */
@SuppressWarnings("serial") // The mapper never undergoes Java serialization.
final class KnownFieldDeserializer extends DelegatingDeserializer {

    private final KnownFields knownFields;

    private KnownFieldDeserializer(JsonDeserializer<?> delegate, KnownFields knownFields) {
        super(delegate);
        this.knownFields = knownFields;
    }

    /** Returns {@code deserializer} itself if it is a custom one, has no properties, or accepts arbitrary fields. */
    static JsonDeserializer<?> wrap(
            DeserializationConfig config, BeanDescription bean, JsonDeserializer<?> deserializer) {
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
                : new KnownFieldDeserializer(deserializer, collectKnownFields(config, bean, properties));
    }

    private static boolean acceptsArbitraryFields(SettableBeanProperty property) {
        return property.getMember() != null
                && (property.getAnnotation(JsonAnySetter.class) != null
                        || property.getAnnotation(JsonUnwrapped.class) != null);
    }

    private static KnownFields collectKnownFields(
            DeserializationConfig config, BeanDescription bean, List<SettableBeanProperty> properties) {
        Set<String> propertyNames = new HashSet<>();
        Set<String> acceptedNames = new HashSet<>(bean.getIgnoredPropertyNames());
        for (SettableBeanProperty property : properties) {
            propertyNames.add(property.getName());
            property.findAliases(config).forEach(alias -> acceptedNames.add(alias.getSimpleName()));
            TypeDeserializer typeDeserializer = property.getValueTypeDeserializer();
            if (typeDeserializer != null && typeDeserializer.getTypeInclusion() == JsonTypeInfo.As.EXTERNAL_PROPERTY) {
                acceptedNames.add(typeDeserializer.getPropertyName());
            }
        }
        acceptedNames.addAll(propertyNames);
        bean.findProperties().forEach(property -> acceptedNames.add(property.getName()));
        JsonIgnoreProperties.Value ignoredProperties =
                config.getDefaultPropertyIgnorals(bean.getBeanClass(), bean.getClassInfo());
        if (ignoredProperties != null) {
            acceptedNames.addAll(ignoredProperties.getIgnored());
        }
        return new KnownFields(bean.getBeanClass(), propertyNames, acceptedNames);
    }

    @Override
    protected JsonDeserializer<?> newDelegatingInstance(JsonDeserializer<?> delegate) {
        return new KnownFieldDeserializer(delegate, knownFields);
    }

    /** An unwrapped value is not checked, because it also receives the fields of its siblings. */
    @Override
    @SuppressWarnings("unchecked")
    public JsonDeserializer<Object> unwrappingDeserializer(NameTransformer transformer) {
        return (JsonDeserializer<Object>) _delegatee.unwrappingDeserializer(transformer);
    }

    @Override
    public Object deserialize(JsonParser parser, DeserializationContext context) throws IOException {
        // An object id is a field that the referring property may add, so it is not in knownFields.
        if (getObjectIdReader() == null) {
            if (parser.isExpectedStartObjectToken()) {
                parser.nextToken();
            }
            if (parser.hasToken(JsonToken.FIELD_NAME) && !knownFields.contains(parser.currentName(), false)) {
                skipToKnownField(parser);
            }
        }
        return super.deserialize(parser, context);
    }

    private void skipToKnownField(JsonParser parser) throws IOException {
        boolean ignoreCase = _delegatee instanceof BeanDeserializerBase bean && bean.isCaseInsensitive();
        List<String> unknownNames = new ArrayList<>();
        for (; parser.hasToken(JsonToken.FIELD_NAME); parser.nextToken()) {
            String name = parser.currentName();
            if (knownFields.contains(name, ignoreCase)) {
                return;
            }
            if (!name.equals(SealedType.ID_FIELD)) {
                unknownNames.add(name);
            }
            parser.nextToken();
            parser.skipChildren();
        }
        if (!unknownNames.isEmpty()) {
            throw JsonMappingException.from(parser, "No known field", knownFields.createException(unknownNames));
        }
    }
}
