package io.delayqueue.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayedMessage;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.redis.RedisStore;
import io.delayqueue.testbed.RedisServer;
import java.io.InputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.redisson.api.RedissonClient;

/** Tests that no script is loaded on Redisson's event loop, where that would delay replies past their timeout. */
class ScriptLoadingTest {

    /** Public, since the test instantiates it in another class loader. */
    public static class FirstCalls implements Consumer<RedissonClient> {
        @Override
        public void accept(RedissonClient client) {
            RedisStore store = new RedisStore(client);
            try (DelayQueueEngine engine = DelayQueueEngine.builder(store).build()) {
                DelayQueueAdmin admin = new StoreAdmin(store.admin());
                DelayedMessage message = DelayedMessage.of("payload").id("id").after(Duration.ofHours(1));
                engine.service().schedule("source", message);
                engine.service().schedule("target", message.id("other"));
                admin.history("source", "id");
                admin.overview();
                admin.moveStep("source", "target", null);
            }
        }
    }

    /** Loads the library's classes again, so that their static initializers run as in a new JVM. */
    private static final class RecordingClassLoader extends URLClassLoader {
        final Set<String> scriptLoaderThreadNames = ConcurrentHashMap.newKeySet();

        RecordingClassLoader() {
            super(
                    Stream.of(RedisQueueStore.class, FirstCalls.class)
                            .map(type ->
                                    type.getProtectionDomain().getCodeSource().getLocation())
                            .toArray(URL[]::new),
                    ScriptLoadingTest.class.getClassLoader());
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!name.startsWith("io.delayqueue.")) {
                return super.loadClass(name, resolve);
            }
            synchronized (getClassLoadingLock(name)) {
                Class<?> loadedClass = findLoadedClass(name);
                return loadedClass != null ? loadedClass : findClass(name);
            }
        }

        @Override
        public InputStream getResourceAsStream(String name) {
            if (name.endsWith(".lua")) {
                scriptLoaderThreadNames.add(Thread.currentThread().getName());
            }
            return super.getResourceAsStream(name);
        }
    }

    @Test
    @SuppressWarnings("unchecked")
    void firstAdminCallsLoadNoScriptOnEventLoop() throws Exception {
        try (RedisServer redis = RedisServer.start();
                RecordingClassLoader classLoader = new RecordingClassLoader()) {
            Object firstCalls = classLoader
                    .loadClass(FirstCalls.class.getName())
                    .getConstructor()
                    .newInstance();

            ((Consumer<RedissonClient>) firstCalls).accept(redis.getClient());

            assertThat(classLoader.scriptLoaderThreadNames).isNotEmpty().noneMatch(name -> name.contains("netty"));
        }
    }
}
