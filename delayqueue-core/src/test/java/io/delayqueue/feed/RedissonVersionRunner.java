package io.delayqueue.feed;

import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.delayqueue.DelayQueueSetupException;
import io.delayqueue.redis.RedisStore;
import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.redisson.Redisson;
import org.redisson.api.RBlockingDeque;
import org.redisson.api.RDelayedQueue;
import org.redisson.api.RedissonClient;
import org.redisson.codec.JsonJacksonCodec;
import org.redisson.config.Config;

/** Runs code under another release of Redisson, which the build has copied to {@code target/redisson}. */
@SuppressWarnings("deprecation")
public final class RedissonVersionRunner {

    private RedissonVersionRunner() {}

    /** Invokes a public method of this class in a new class loader. "current" is the version on the class path. */
    static Object invokeWithVersion(String redissonVersion, String methodName, String... arguments) throws Exception {
        List<URL> urls = new ArrayList<>();
        for (String directory :
                redissonVersion.equals("current") ? List.<String>of() : List.of(redissonVersion, "libraries")) {
            for (File jar : new File("target/redisson", directory).listFiles()) {
                urls.add(jar.toURI().toURL());
            }
        }
        for (String entry : System.getProperty("java.class.path").split(File.pathSeparator)) {
            if (redissonVersion.equals("current") || !new File(entry).getName().startsWith("redisson-")) {
                urls.add(new File(entry).toURI().toURL());
            }
        }
        ClassLoader previousClassLoader = Thread.currentThread().getContextClassLoader();
        // Not closed, because Netty's threads still load classes shortly after shutdown.
        URLClassLoader loader = new URLClassLoader(urls.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
        Thread.currentThread().setContextClassLoader(loader);
        try {
            return loader.loadClass(RedissonVersionRunner.class.getName())
                    .getMethod(methodName, String[].class)
                    .invoke(null, (Object) arguments);
        } finally {
            Thread.currentThread().setContextClassLoader(previousClassLoader);
        }
    }

    /** Offers three maps with delays of 1, 2 and 3 hours, using only Redisson. Returns the codec's class name. */
    public static String offerValues(String... arguments) {
        RedissonClient client = createClient(arguments[0]);
        try {
            RBlockingDeque<Object> deque = arguments[2].equals("json")
                    ? client.getBlockingDeque(arguments[1], new JsonJacksonCodec())
                    : client.getBlockingDeque(arguments[1]);
            RDelayedQueue<Object> queue = client.getDelayedQueue(deque);
            for (int hours : new int[] {2, 1, 3}) {
                queue.offer(new HashMap<>(Map.of("id", hours, "note", "订单")), hours, HOURS);
            }
            queue.destroy();
            return deque.getCodec().getClass().getName();
        } finally {
            client.shutdown(0, 5, SECONDS);
        }
    }

    /** Runs {@link RedissonMigration}, and returns the number of migrated values. */
    public static long migrateQueue(String... arguments) {
        RedissonClient client = createClient(arguments[0]);
        try (FeedTestApplication app =
                new FeedTestApplication(client, arguments[1], FeedTestApplication.createFeedSettingsBuilder())) {
            return app.migration
                    .migrate(app.queueCode, app.queueCode, arguments[2])
                    .moved();
        } finally {
            client.shutdown(0, 5, SECONDS);
        }
    }

    /** Sets a key that expires, and returns the payload that the key-expiry feed delivers for it. */
    public static Object receiveExpiry(String... arguments) {
        RedissonClient client = createClient(arguments[0]);
        try (FeedTestApplication app = new FeedTestApplication(
                client,
                arguments[1],
                FeedTestApplication.createFeedSettingsBuilder()
                        .expiryPrefix("old:")
                        .configureRedis(true))) {
            app.startHandler(String.class);
            FeedTestApplication.waitUntil(() -> app.getFeedError().isEmpty());
            client.getBucket("old:1").set("x", 1, MILLISECONDS);
            return app.awaitPayloads(1).get(0);
        } finally {
            client.shutdown(0, 5, SECONDS);
        }
    }

    /** Creates a store, and returns the text of the exception that rejects it, or an empty string. */
    public static String createStore(String... arguments) {
        RedissonClient client = createClient(arguments[0]);
        try {
            new RedisStore(client).admin();
            return "";
        } catch (DelayQueueSetupException e) {
            return e.getMessage();
        } finally {
            client.shutdown(0, 5, SECONDS);
        }
    }

    private static RedissonClient createClient(String address) {
        Config config = new Config().setNettyThreads(2).setThreads(2);
        config.useSingleServer().setAddress(address).setConnectionMinimumIdleSize(1);
        return Redisson.create(config);
    }
}
