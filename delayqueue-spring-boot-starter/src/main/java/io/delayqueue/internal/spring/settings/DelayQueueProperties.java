package io.delayqueue.internal.spring.settings;

import java.util.LinkedHashMap;
import java.util.Map;
import lombok.Getter;
import lombok.Setter;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.NestedConfigurationProperty;

/** The {@code delayqueue} properties, unparsed. {@link SettingsResolver} parses and validates them. */
@Getter
@Setter
@ConfigurationProperties("delayqueue")
public class DelayQueueProperties {

    /** Whether to create the library's beans, threads and connections at all. */
    private boolean enabled = true;

    /** Whether this instance runs handlers and feeds. If not, it only produces. */
    private boolean consumersEnabled = true;

    /** Prefix of every Redis key, which isolates applications that share a Redis. */
    private String keyPrefix = "delayqueue";

    /** Name of the RedissonClient bean to use if there are several. */
    private @Nullable String redissonClient;

    /** Whether to start even if Redis's maxmemory-policy can evict queue keys. */
    private boolean acceptEviction;

    // Nested groups need setters: without one, binding fails for a group that is empty in YAML.
    private Durability durability = new Durability();

    private Transactions transactions = new Transactions();

    @NestedConfigurationProperty
    private QueueProperties defaults = new QueueProperties();

    /** Overrides of the defaults by queue code. Put a code with '.', ':' or non-ASCII letters in brackets. */
    private final Map<String, QueueProperties> queues = new LinkedHashMap<>();

    /** Replica acknowledgement of writes (the Redis WAIT command). */
    @Getter
    @Setter
    public static class Durability {

        /** Number of replicas that must acknowledge a write before it succeeds. */
        private int replicas;

        /** Maximum time that one attempt waits for the replicas. */
        private String timeout = "1s";
    }

    /** Participation in Spring transactions. */
    @Getter
    @Setter
    public static class Transactions {

        /** Whether calls inside a transaction take effect only if it commits. If not, they take effect immediately. */
        private boolean enabled = true;

        /** Time after which the messages of a transaction with an unknown outcome are released as in doubt. */
        private String inDoubtAfter = "30s";

        /**
         * Table in the application's database that records each commit, so that a crash leaves no message in doubt. It
         * may have a schema prefix, and must exist at start-up.
         */
        private @Nullable String logTable;
    }
}
