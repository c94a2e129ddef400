package io.delayqueue.internal.json.jackson3;

import com.fasterxml.jackson.annotation.JsonAutoDetect.Visibility;
import io.delayqueue.PayloadCodec;
import io.delayqueue.internal.json.JsonErrors;
import io.delayqueue.internal.json.JsonMapperAdapter;
import io.delayqueue.internal.json.MixInSelector;
import io.delayqueue.internal.json.PayloadOutput;
import io.delayqueue.internal.json.SealedType;
import io.delayqueue.internal.json.jackson3.TypeIdGenerator.TypeIdInfo;
import java.lang.reflect.Type;
import java.time.Month;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.TokenStreamFactory;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.JacksonModule;
import tools.jackson.databind.MapperFeature;
import tools.jackson.databind.ObjectReader;
import tools.jackson.databind.SerializationFeature;
import tools.jackson.databind.cfg.DateTimeFeature;
import tools.jackson.databind.cfg.EnumFeature;
import tools.jackson.databind.cfg.JsonNodeFeature;
import tools.jackson.databind.introspect.MixInResolver;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.module.SimpleModule;
import tools.jackson.databind.ser.std.ToStringSerializer;

/** Configures and wraps the Jackson 3 mapper that serializes payloads, in the same JSON format as on Jackson 2. */
public final class Jackson3MapperAdapter implements JsonMapperAdapter {

    private final JsonMapper mapper;
    private final Map<Class<?>, TypeIdInfo> typeIdInfoCache = new ConcurrentHashMap<>();

    /** Creates the mapper. {@code modules} are registered last, so they override the built-in modules. */
    public Jackson3MapperAdapter(List<? extends JacksonModule> modules, MixInSelector mixInSelector) {
        mapper = JsonMapper.builder(JsonFactory.builder()
                        .addDecorator(this::decorateGenerator)
                        .build())
                // Jackson 3 writes a Month as a one-based number, which Jackson 2 would read as a zero-based ordinal.
                .addModule(new SimpleModule().addSerializer(Month.class, ToStringSerializer.instance))
                .addModule(new PayloadModule(mixInSelector))
                .addModules(modules)
                .mixInOverrides(new SelectedMixInResolver(mixInSelector))
                // Lombok's @Builder generates a package-private constructor.
                .changeDefaultVisibility(visibility -> visibility.withCreatorVisibility(Visibility.ANY))
                .enable(MapperFeature.ALLOW_FINAL_FIELDS_AS_MUTATORS, MapperFeature.USE_GETTERS_AS_SETTERS)
                .disable(MapperFeature.SORT_PROPERTIES_ALPHABETICALLY, MapperFeature.FIX_FIELD_NAME_UPPER_CASE_PREFIX)
                .disable(DeserializationFeature.FAIL_ON_NULL_FOR_PRIMITIVES)
                .enable(SerializationFeature.FAIL_ON_EMPTY_BEANS)
                .enable(JsonNodeFeature.USE_BIG_DECIMAL_FOR_FLOATS)
                .disable(EnumFeature.READ_ENUMS_USING_TO_STRING, EnumFeature.WRITE_ENUMS_USING_TO_STRING)
                .disable(DateTimeFeature.ADJUST_DATES_TO_CONTEXT_TIME_ZONE)
                .enable(DateTimeFeature.WRITE_DATES_WITH_ZONE_ID)
                .build();
    }

    private record SelectedMixInResolver(MixInSelector mixInSelector) implements MixInResolver {
        @Override
        public @Nullable Class<?> findMixInClassFor(Class<?> type) {
            return mixInSelector.findMixIn(type);
        }

        @Override
        public boolean hasMixIns() {
            return true;
        }

        @Override
        public MixInResolver snapshot() {
            return this;
        }
    }

    private JsonGenerator decorateGenerator(TokenStreamFactory factory, JsonGenerator generator) {
        return generator.streamWriteOutputTarget() instanceof PayloadOutput out && out.isTypeIdsEnabled()
                ? new TypeIdGenerator(generator, out, this::getTypeIdInfo)
                : generator;
    }

    private TypeIdInfo getTypeIdInfo(Class<?> type) {
        TypeIdInfo cachedInfo = typeIdInfoCache.get(type);
        return cachedInfo != null ? cachedInfo : typeIdInfoCache.computeIfAbsent(type, this::resolveTypeIdInfo);
    }

    private TypeIdInfo resolveTypeIdInfo(Class<?> type) {
        return new TypeIdInfo(
                mapper._serializationContext().findTypeSerializer(mapper.constructType(type)),
                SealedType.findTypeId(type, this));
    }

    @Override
    public void write(Object payload, PayloadOutput out) {
        try {
            mapper.writeValue(out, payload);
        } catch (JacksonException e) {
            throw JsonErrors.createWriteException(payload, e);
        }
    }

    @Override
    public PayloadCodec.Reader createReader(Type type) {
        ObjectReader reader = mapper.readerFor(mapper.constructType(type));
        return json -> {
            try {
                return JsonErrors.requireNonNullPayload(reader.readValue(json), type);
            } catch (JacksonException e) {
                throw JsonErrors.createReadException(
                        json,
                        type,
                        e,
                        e.getPath().stream()
                                .map(reference -> JsonErrors.formatPathSegment(
                                        reference.from(), reference.getPropertyName(), reference.getIndex())));
            }
        };
    }

    @Override
    public boolean isReadByTypeId(Class<?> sealedClass) {
        try {
            return (Object) mapper._deserializationContext()
                            .findRootValueDeserializer(mapper.constructType(sealedClass))
                    instanceof SealedTypeDeserializer;
        } catch (JacksonException e) {
            return false;
        }
    }
}
