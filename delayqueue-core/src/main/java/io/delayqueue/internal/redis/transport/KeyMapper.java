package io.delayqueue.internal.redis.transport;

import io.delayqueue.DelayQueueSetupException;
import java.util.List;
import java.util.UUID;
import org.redisson.api.RedissonClient;
import org.redisson.connection.ServiceManager;

/**
 * A snapshot of a client's {@code NameMapper}, taken in the constructor. A multi-tenant mapper adds the calling
 * thread's tenant to each name, but producers and consumers must use the same keys on every thread. The snapshot
 * consists of templates: the mapper's results for names with placeholders. Thread-safe.
 */
public final class KeyMapper {

    // Random, so that neither occurs in a queue code or in the text that the mapper adds.
    private static final String TAG_PLACEHOLDER = UUID.randomUUID().toString();
    private static final String NAME_PLACEHOLDER = UUID.randomUUID().toString();

    private final RedissonClient redisson;
    private final List<String> templateInputs;
    private final String keyTemplate;
    private final String externalNameTemplate;

    /** Throws {@link DelayQueueSetupException} if the mapper fails on this thread, or does more than add text. */
    public KeyMapper(RedissonClient redisson, String prefix) {
        this.redisson = redisson;
        this.templateInputs =
                List.of(new KeyNamespace(prefix, TAG_PLACEHOLDER).getKey(NAME_PLACEHOLDER), NAME_PLACEHOLDER);
        KeyNamespace sampleNamespace = new KeyNamespace(prefix, "Orders:eu_1.a/2%3F*");
        String sampleKey = sampleNamespace.getKey("meta");
        String mappedSampleKey;
        try {
            mappedSampleKey = callMapper(sampleKey);
            this.keyTemplate = callMapper(templateInputs.get(0));
            this.externalNameTemplate = callMapper(templateInputs.get(1));
        } catch (RuntimeException e) {
            DelayQueueSetupException setupException = createSetupException(
                    "returned null or threw an exception on thread '%s' (%s). Key names are mapped once, at start-up"
                            .formatted(Thread.currentThread().getName(), e),
                    "Make it return a name on a thread without a tenant");
            setupException.addSuppressed(e);
            throw setupException;
        }
        if (!mappedSampleKey.equals(mapKey(sampleNamespace, "meta"))) {
            throw createSetupException(
                    "maps '%s' to '%s', but may only add constant text to a key".formatted(sampleKey, mappedSampleKey),
                    "Make it add only a prefix, a suffix or a hash tag to keys that start with '" + prefix + ":'");
        }
    }

    /** Returns the Redis key for {@code name} in {@code namespace}. Never calls the client's mapper. */
    public String mapKey(KeyNamespace namespace, String name) {
        return keyTemplate.replace(TAG_PLACEHOLDER, namespace.getHashTag()).replace(NAME_PLACEHOLDER, name);
    }

    /** Like {@link #mapKey}, for a key that contains the name of another program's key. */
    public String mapColocatedKey(KeyNamespace namespace, String name) {
        return isMapperUnchanged() ? callMapper(namespace.getKey(name)) : mapKey(namespace, name);
    }

    /** Returns the Redis key of another program's Redisson object. */
    public String mapExternalName(String name) {
        return isMapperUnchanged() ? callMapper(name) : externalNameTemplate.replace(NAME_PLACEHOLDER, name);
    }

    /**
     * Returns whether the mapper gives the snapshot's results on this thread. If so, it is preferred for external
     * names, since it may have rules that no template shows, such as skipping a name that already has its prefix.
     */
    private boolean isMapperUnchanged() {
        try {
            return templateInputs.stream()
                    .map(this::callMapper)
                    .toList()
                    .equals(List.of(keyTemplate, externalNameTemplate));
        } catch (RuntimeException e) {
            return false;
        }
    }

    /** Uses a topic, since the mapper's package differs between Redisson 3 and 4. A null result throws. */
    private String callMapper(String name) {
        return redisson.getTopic(name).getChannelNames().get(0);
    }

    private DelayQueueSetupException createSetupException(String problem, String action) {
        return new DelayQueueSetupException(
                "The Redisson client's %s %s.".formatted(describeMapper(), problem),
                action + ", or set delayqueue.redisson-client to a client without a NameMapper.");
    }

    /** Uses reflection, since the getter is in ServiceManager in Redisson 4, and in its configuration in Redisson 3. */
    private String describeMapper() {
        ServiceManager serviceManager =
                ScriptRunner.getCommandExecutor(redisson).getServiceManager();
        for (Object owner : List.of(serviceManager, serviceManager.getConfig())) {
            try {
                Object mapper = owner.getClass().getMethod("getNameMapper").invoke(owner);
                return "NameMapper " + mapper.getClass().getName();
            } catch (ReflectiveOperationException e) {
                // The next owner may have the getter.
            }
        }
        return "NameMapper";
    }
}
