package io.delayqueue.chaos;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ObjIntConsumer;

/** Tails the event logs of all nodes (the JVMs under test), and groups the entries by message. Not thread-safe. */
final class EventLogReader {

    private final Path directory;
    private final List<Long> offsets = new ArrayList<>();
    private final Map<ScenarioType, Map<Long, MessageTrace>> tracesByScenario = new EnumMap<>(ScenarioType.class);
    private final Map<Integer, Long> lastAcceptedMicrosByNode = new HashMap<>();
    private ObjIntConsumer<EventLogEntry> listener = (entry, nodeId) -> {};
    private long acceptedCount;

    EventLogReader(Path directory) {
        this.directory = directory;
    }

    /** Creates the event log of a new node, and returns the node's id. */
    int registerNode() throws IOException {
        Files.createFile(getLogFile(offsets.size()));
        offsets.add(0L);
        return offsets.size() - 1;
    }

    Path getLogFile(int nodeId) {
        return directory.resolve(nodeId + ".events");
    }

    /** Replaces the listener that {@link #readNewEntries} calls with each new entry and its node id. */
    void setListener(ObjIntConsumer<EventLogEntry> newListener) {
        listener = newListener;
    }

    void readNewEntries() throws IOException {
        for (int nodeId = 0; nodeId < offsets.size(); nodeId++) {
            ByteBuffer unreadBytes;
            try (InputStream in = Files.newInputStream(getLogFile(nodeId))) {
                in.skipNBytes(offsets.get(nodeId));
                unreadBytes = ByteBuffer.wrap(in.readAllBytes());
            }
            while (unreadBytes.remaining() >= EventLogEntry.SIZE_BYTES) {
                EventLogEntry entry = EventLogEntry.readFrom(unreadBytes);
                getTracesById(ScenarioType.fromMessageId(entry.messageId()))
                        .computeIfAbsent(entry.messageId(), MessageTrace::new)
                        .addEntry(nodeId, entry);
                if (entry.kind() == EventLogEntry.Kind.ACKNOWLEDGED && entry.revision() == 0) {
                    acceptedCount++;
                    lastAcceptedMicrosByNode.put(nodeId, entry.timeMicros());
                }
                listener.accept(entry, nodeId);
            }
            offsets.set(nodeId, offsets.get(nodeId) + unreadBytes.position());
        }
    }

    long getAcceptedCount() {
        return acceptedCount;
    }

    /** Returns the time of the node's latest acknowledged first write of a message, or 0 if there is none. */
    long getLastAcceptedMicros(int nodeId) {
        return lastAcceptedMicrosByNode.getOrDefault(nodeId, 0L);
    }

    List<MessageTrace> getTraces(ScenarioType scenarioType) {
        return List.copyOf(getTracesById(scenarioType).values());
    }

    private Map<Long, MessageTrace> getTracesById(ScenarioType scenarioType) {
        return tracesByScenario.computeIfAbsent(scenarioType, key -> new HashMap<>());
    }
}
