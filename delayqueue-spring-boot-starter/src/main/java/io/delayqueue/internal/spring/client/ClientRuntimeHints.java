package io.delayqueue.internal.spring.client;

import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.redisson.config.Config;
import org.springframework.aot.hint.MemberCategory;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;
import org.springframework.boot.context.properties.bind.BindableRuntimeHintsRegistrar;
import org.springframework.util.ClassUtils;

/** Registers AOT reflection hints for the types that are accessed reflectively to configure the Redisson client. */
final class ClientRuntimeHints implements RuntimeHintsRegistrar {

    @Override
    public void registerHints(RuntimeHints hints, @Nullable ClassLoader classLoader) {
        BindableRuntimeHintsRegistrar.forTypes(RedisProperties.class).registerHints(hints, classLoader);
        Stream<Class<?>> connectionDetailsTypes = ConnectionDetailsAdapter.CONNECTION_DETAILS_CLASS_NAMES.stream()
                .filter(className -> ClassUtils.isPresent(className, classLoader))
                .map(className -> ClassUtils.resolveClassName(className, classLoader))
                .flatMap(type -> Stream.of(type.getNestMembers()));
        Stream.concat(connectionDetailsTypes, Stream.of(Config.class))
                .forEach(type -> hints.reflection().registerType(type, MemberCategory.INVOKE_PUBLIC_METHODS));
    }
}
