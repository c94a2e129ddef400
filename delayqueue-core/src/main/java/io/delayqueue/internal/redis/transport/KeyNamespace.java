package io.delayqueue.internal.redis.transport;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.delayqueue.internal.redis.codec.LuaScript;
import io.delayqueue.internal.redis.transport.ScriptCall.BoundScript;
import java.net.URLEncoder;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.redisson.connection.CRC16;

/** Builds keys of the form {@code prefix:{hashTag}:name}, which all map to one Cluster slot. */
public final class KeyNamespace {

    public static final int SLOT_COUNT = 16_384;

    private final String hashTag;
    private final String keyPrefix;
    private final Map<String, BoundScript> boundScriptsBySha = new ConcurrentHashMap<>();

    public KeyNamespace(String prefix, String hashTag) {
        this.hashTag = hashTag;
        this.keyPrefix = prefix + ":{" + hashTag + "}:";
    }

    /** Returns the namespace of keys that belong to no queue. Its tag, {@code *}, is not a valid queue code. */
    public static KeyNamespace ofShared(String prefix) {
        return new KeyNamespace(prefix, "*");
    }

    /**
     * Returns the namespace of a partition. Partition 0's hash tag is the percent-encoded queue code, for any count.
     * Partition i of n appends {@code /i/n/salt}, with the lowest base-36 salt that puts its slot i/n of all slots
     * after that of partition 0. This distributes the partitions evenly over a Cluster's masters.
     */
    public static KeyNamespace ofPartition(String prefix, String queueCode, int partitionIndex, int partitionCount) {
        String firstPartitionTag = URLEncoder.encode(queueCode, UTF_8).replace("%3A", ":");
        if (partitionIndex == 0) {
            return new KeyNamespace(prefix, firstPartitionTag);
        }
        int targetSlot = (computeSlot(firstPartitionTag)
                        + (int) Math.round((double) partitionIndex * SLOT_COUNT / partitionCount))
                % SLOT_COUNT;
        String tagPrefix = firstPartitionTag + "/" + partitionIndex + "/" + partitionCount + "/";
        int salt = 0;
        while (computeSlot(tagPrefix + Integer.toString(salt, 36)) != targetSlot) {
            salt++;
        }
        return new KeyNamespace(prefix, tagPrefix + Integer.toString(salt, 36));
    }

    static int computeSlot(String hashTag) {
        return CRC16.crc16(hashTag.getBytes(US_ASCII)) % SLOT_COUNT;
    }

    public int getSlot() {
        return computeSlot(hashTag);
    }

    public String getHashTag() {
        return hashTag;
    }

    /** Returns the key before {@link KeyMapper} is applied. */
    public String getKey(String name) {
        return keyPrefix + name;
    }

    /** Returns the script with its mapped keys. It is cached, so every call must pass the same {@code keyMapper}. */
    BoundScript bindScript(LuaScript script, KeyMapper keyMapper) {
        return boundScriptsBySha.computeIfAbsent(script.sha(), sha -> {
            List<String> keys = script.keyNames().stream()
                    .map(name -> keyMapper.mapKey(this, name))
                    .toList();
            return BoundScript.of(script, keys.isEmpty() ? keyMapper.mapKey(this, "") : keys.get(0), keys);
        });
    }
}
