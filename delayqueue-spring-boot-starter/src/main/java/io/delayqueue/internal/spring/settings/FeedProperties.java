package io.delayqueue.internal.spring.settings;

import lombok.Getter;
import lombok.Setter;
import org.jspecify.annotations.Nullable;

/** The properties of a queue's feeds, which import messages from other Redis data structures. */
@Getter
@Setter
public class FeedProperties {

    @ProducerProperty
    private Redisson redisson = new Redisson();

    private Source list = new Source();
    private Source sortedSet = new Source();
    private KeyExpiry keyExpiry = new KeyExpiry();

    /** The feed from an existing application's RDelayedQueue. */
    @Getter
    @Setter
    public static class Redisson {

        /** Whether to consume the RDelayedQueue and RBlockingDeque whose name is the queue code, without a prefix. */
        private @Nullable Boolean enabled;

        /** Bean name or class name of the codec that wrote the values. Defaults to the Redisson client's codec. */
        private @Nullable String codec;
    }

    /** A feed from a Redis list or sorted set. */
    @Getter
    @Setter
    public static class Source {

        /** Redis key that producers write to. */
        private @Nullable String key;
    }

    /** The feed from expiring keys. */
    @Getter
    @Setter
    public static class KeyExpiry {

        /** Prefix of the keys whose expiry is handled, or * for all keys except the library's. */
        private @Nullable String prefix;

        /** Whether to add the missing flags to Redis's notify-keyspace-events. */
        private @Nullable Boolean configureRedis;
    }
}
