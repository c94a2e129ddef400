package io.delayqueue.internal.json;

import io.delayqueue.PayloadCodec;
import java.lang.reflect.Type;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Base class of the Jackson 2 and Jackson 3 codecs, which delegates to a {@link JsonMapperAdapter}. */
public abstract class JacksonCodec implements PayloadCodec {

    final JsonMapperAdapter mapperAdapter;
    private final Function<MixInSelector, JsonMapperAdapter> adapterFactory;
    private volatile @Nullable JsonMapperAdapter adapterWithoutMixIns;

    protected JacksonCodec(
            Function<MixInSelector, JsonMapperAdapter> adapterFactory,
            Function<Class<?>, @Nullable Class<?>> mixInLookup) {
        this.adapterFactory = adapterFactory;
        mapperAdapter = adapterFactory.apply(MixInSelector.create(mixInLookup, adapterFactory));
    }

    @Override
    public final byte[] write(Object payload) {
        PayloadOutput out = new PayloadOutput(Integer.MAX_VALUE, null);
        mapperAdapter.write(payload, out);
        return out.toByteArray();
    }

    /** Serializes {@code payload} as 0.1.0 did: without mix-ins, and with only the type ids that Jackson writes. */
    final byte[] writeLegacyJson(Object payload) {
        JsonMapperAdapter adapter = adapterWithoutMixIns;
        if (adapter == null) {
            adapter = adapterFactory.apply(MixInSelector.create(type -> null, adapterFactory));
            adapterWithoutMixIns = adapter;
        }
        PayloadOutput out = PayloadOutput.createWithoutTypeIds();
        adapter.write(payload, out);
        return out.toByteArray();
    }

    @Override
    public final Reader readerFor(Type type) {
        return mapperAdapter.createReader(type);
    }
}
