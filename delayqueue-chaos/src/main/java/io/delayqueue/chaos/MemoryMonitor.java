package io.delayqueue.chaos;

import io.delayqueue.testbed.ErrorReplyException;
import io.delayqueue.testbed.RedisServer;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/** Tracks the peak of Redis's memory usage during a fault, by sampling it every 200 ms. Thread-safe. */
final class MemoryMonitor implements AutoCloseable {

    /** Allowed memory growth per newly scheduled message, and per stored message that fails and so gains an error. */
    static final long BYTES_PER_MESSAGE = 500;
    /** Allowance for hash table resizing and for the memory of Lua scripts. */
    static final long TOLERANCE_BYTES = 2 << 20;

    private final List<RedisServer> servers;
    private final int replicationFactor;
    private final ScheduledExecutorService scheduler = Executors.newSingleThreadScheduledExecutor();
    private long baselineBytes;
    private long peakBytes;
    private long allowedGrowthBytes;

    /** The measured and the allowed memory growth, summed over all masters. */
    record Growth(long bytes, long allowedBytes) {}

    /** {@code servers} are all masters and replicas, and {@code replicationFactor} of them store each key. */
    @SuppressWarnings("FutureReturnValueIgnored") // close() cancels the task.
    MemoryMonitor(List<RedisServer> servers, int replicationFactor) {
        this.servers = servers;
        this.replicationFactor = replicationFactor;
        scheduler.scheduleWithFixedDelay(this::sampleMemory, 0, 200, TimeUnit.MILLISECONDS);
    }

    /** Starts a new measurement, which allows for the failure of {@code failingMessageCount} stored messages. */
    synchronized void resetBaseline(long failingMessageCount) {
        peakBytes = 0;
        sampleMemory();
        baselineBytes = peakBytes;
        allowedGrowthBytes = TOLERANCE_BYTES + failingMessageCount * BYTES_PER_MESSAGE;
    }

    /** Returns the peak growth since {@link #resetBaseline}, given that {@code acceptedCount} messages were added. */
    synchronized Growth measureGrowth(long acceptedCount) {
        sampleMemory();
        return new Growth(peakBytes - baselineBytes, allowedGrowthBytes + acceptedCount * BYTES_PER_MESSAGE);
    }

    private synchronized void sampleMemory() {
        peakBytes = Math.max(
                peakBytes,
                servers.stream().mapToLong(MemoryMonitor::getDataBytes).sum() / replicationFactor);
    }

    /** Returns the server's used memory minus client, AOF and replication buffers, or 0 while it is down. */
    static long getDataBytes(RedisServer server) {
        try {
            Map<String, String> info = String.valueOf(server.executeCommand("INFO", "memory"))
                    .lines()
                    .map(line -> line.split(":", 2))
                    .filter(keyAndValue -> keyAndValue.length == 2)
                    .collect(Collectors.toMap(keyAndValue -> keyAndValue[0], keyAndValue -> keyAndValue[1]));
            return Long.parseLong(info.getOrDefault("used_memory", ""))
                    - List.of("mem_clients_normal", "mem_clients_slaves", "mem_aof_buffer", "mem_replication_backlog")
                            .stream()
                            .mapToLong(field -> Long.parseLong(info.getOrDefault(field, "")))
                            .sum();
        } catch (UncheckedIOException | ErrorReplyException e) {
            return 0;
        }
    }

    @Override
    public void close() {
        scheduler.shutdownNow();
    }
}
