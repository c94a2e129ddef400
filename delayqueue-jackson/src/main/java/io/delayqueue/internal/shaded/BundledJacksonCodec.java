package io.delayqueue.internal.shaded;

import io.delayqueue.internal.json.JacksonCodec;
import io.delayqueue.internal.json.jackson2.Jackson2MapperAdapter;
import java.util.List;

/** The codec for an application without jackson-databind. The build relocates the adapter and the databind it uses. */
public final class BundledJacksonCodec extends JacksonCodec {

    /** Called by {@link java.util.ServiceLoader}. */
    public BundledJacksonCodec() {
        super(mixInSelector -> new Jackson2MapperAdapter(List.of(), mixInSelector), type -> null);
    }
}
