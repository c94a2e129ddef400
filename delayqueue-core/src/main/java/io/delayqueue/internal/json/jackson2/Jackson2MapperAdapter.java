package io.delayqueue.internal.json.jackson2;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.Module;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.deser.DefaultDeserializationContext;
import com.fasterxml.jackson.databind.introspect.ClassIntrospector.MixInResolver;
import com.fasterxml.jackson.databind.json.JsonMapper;
import io.delayqueue.PayloadCodec;
import io.delayqueue.internal.json.JacksonClasspath;
import io.delayqueue.internal.json.JsonErrors;
import io.delayqueue.internal.json.JsonMapperAdapter;
import io.delayqueue.internal.json.MixInSelector;
import io.delayqueue.internal.json.PayloadOutput;
import io.delayqueue.internal.json.SealedType;
import io.delayqueue.internal.json.jackson2.TypeIdGenerator.TypeIdInfo;
import java.io.IOException;
import java.lang.reflect.Type;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Configures and wraps the Jackson 2 mapper that serializes payloads. */
public final class Jackson2MapperAdapter implements JsonMapperAdapter {

    private final JsonMapper mapper;
    private final Map<Class<?>, TypeIdInfo> typeIdInfoCache = new ConcurrentHashMap<>();

    /** Creates the mapper. {@code modules} are registered last, so they override the built-in modules. */
    public Jackson2MapperAdapter(List<? extends Module> modules, MixInSelector mixInSelector) {
        mapper = JsonMapper.builder(JsonFactory.builder()
                        .addDecorator(this::decorateGenerator)
                        .build())
                .addModules(JacksonClasspath.createStandardModules(Module.class))
                .addModule(new PayloadModule(mixInSelector))
                .disable(MapperFeature.IGNORE_DUPLICATE_MODULE_REGISTRATIONS)
                .addModules(modules)
                // Names properties as Jackson 3 does; otherwise the two versions would disagree on getURL().
                .enable(MapperFeature.USE_STD_BEAN_NAMING)
                .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
                .disable(DeserializationFeature.ADJUST_DATES_TO_CONTEXT_TIME_ZONE)
                .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
                .enable(JsonNodeFeature.USE_BIG_DECIMAL_FOR_FLOATS)
                .disable(JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES)
                .disable(SerializationFeature.WRITE_DATES_AS_TIMESTAMPS)
                .disable(SerializationFeature.WRITE_DURATIONS_AS_TIMESTAMPS)
                .enable(SerializationFeature.WRITE_DATES_WITH_ZONE_ID)
                .build();
        mapper.setMixInResolver(new SelectedMixInResolver(mixInSelector));
    }

    private record SelectedMixInResolver(MixInSelector mixInSelector) implements MixInResolver {
        @Override
        public @Nullable Class<?> findMixInClassFor(Class<?> type) {
            return mixInSelector.findMixIn(type);
        }

        @Override
        public MixInResolver copy() {
            return this;
        }
    }

    private JsonGenerator decorateGenerator(JsonFactory factory, JsonGenerator generator) {
        return generator.getOutputTarget() instanceof PayloadOutput out && out.isTypeIdsEnabled()
                ? new TypeIdGenerator(generator, out, this::getTypeIdInfo)
                : generator;
    }

    private TypeIdInfo getTypeIdInfo(Class<?> type) {
        TypeIdInfo cachedInfo = typeIdInfoCache.get(type);
        return cachedInfo != null ? cachedInfo : typeIdInfoCache.computeIfAbsent(type, this::resolveTypeIdInfo);
    }

    private TypeIdInfo resolveTypeIdInfo(Class<?> type) {
        try {
            return new TypeIdInfo(
                    mapper.getSerializerProviderInstance().findTypeSerializer(mapper.constructType(type)),
                    SealedType.findTypeId(type, this));
        } catch (JsonMappingException e) {
            throw new IllegalArgumentException(e.getOriginalMessage(), e);
        }
    }

    @Override
    public void write(Object payload, PayloadOutput out) {
        try {
            mapper.writeValue(out, payload);
        } catch (IOException e) {
            throw JsonErrors.createWriteException(payload, e);
        }
    }

    @Override
    public PayloadCodec.Reader createReader(Type type) {
        ObjectReader reader = mapper.readerFor(mapper.constructType(type));
        return json -> {
            try {
                return JsonErrors.requireNonNullPayload(reader.readValue(json), type);
            } catch (JsonMappingException e) {
                throw JsonErrors.createReadException(
                        json,
                        type,
                        e,
                        e.getPath().stream()
                                .map(reference -> JsonErrors.formatPathSegment(
                                        reference.getFrom(), reference.getFieldName(), reference.getIndex())));
            } catch (IOException e) {
                throw JsonErrors.createReadException(json, type, e, Stream.empty());
            }
        };
    }

    @Override
    public boolean isReadByTypeId(Class<?> sealedClass) {
        try {
            return ((DefaultDeserializationContext) mapper.getDeserializationContext())
                            .createDummyInstance(mapper.getDeserializationConfig())
                            .findRootValueDeserializer(mapper.constructType(sealedClass))
                    instanceof SealedTypeDeserializer;
        } catch (JsonMappingException e) {
            return false;
        }
    }
}
