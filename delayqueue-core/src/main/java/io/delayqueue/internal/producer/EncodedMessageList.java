package io.delayqueue.internal.producer;

import io.delayqueue.DelayedMessage;
import io.delayqueue.internal.store.MessageBody;
import io.delayqueue.internal.store.MessageSize;
import io.delayqueue.internal.store.WriteCommand;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import lombok.RequiredArgsConstructor;

/**
 * The commands of one {@code scheduleAll} call. That call validates, and so serializes, every message before it writes
 * any. To bound memory, payloads beyond {@link MessageSize#HEAP_BUDGET_BYTES} go to a temporary file. They cannot be
 * serialized again instead, because a payload may be mutable or readable only once. Not thread-safe.
 */
@RequiredArgsConstructor
final class EncodedMessageList extends AbstractList<WriteCommand> implements AutoCloseable {

    private static final byte[] EMPTY_PAYLOAD = {};

    private final MessageEncoder encoder;
    private final QueueWriter writer;
    private final List<WriteCommand> commands = new ArrayList<>();

    private final PayloadSpillFile spillFile = new PayloadSpillFile();

    /** The payloads of the last commands, whose bodies have {@link #EMPTY_PAYLOAD}. */
    private final List<Supplier<byte[]>> spilledPayloads = new ArrayList<>();

    private long payloadBytes;
    private long totalBytes;

    /** Validates and appends a message. An {@link IllegalArgumentException} names its index. */
    void addMessage(DelayedMessage message) {
        try {
            WriteCommand command = encoder.encode(writer, message);
            totalBytes += command.estimateSizeBytes();
            payloadBytes += getBody(command).payload().length;
            if (payloadBytes <= MessageSize.HEAP_BUDGET_BYTES) {
                commands.add(command);
            } else {
                commands.add(replacePayload(command, EMPTY_PAYLOAD));
                spilledPayloads.add(spillFile.storePayload(getBody(command).payload()));
            }
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException("At position " + commands.size() + ": " + e.getMessage(), e);
        }
    }

    /** Returns the size of all commands, including the payloads in the file. */
    long getTotalBytes() {
        return totalBytes;
    }

    @Override
    public WriteCommand get(int index) {
        WriteCommand command = commands.get(index);
        int spilledIndex = index - (commands.size() - spilledPayloads.size());
        return spilledIndex < 0
                ? command
                : replacePayload(command, spilledPayloads.get(spilledIndex).get());
    }

    @Override
    public int size() {
        return commands.size();
    }

    @Override
    public void close() {
        spillFile.close();
    }

    private static WriteCommand replacePayload(WriteCommand command, byte[] payload) {
        return command.withBody(getBody(command).withPayload(payload));
    }

    private static MessageBody getBody(WriteCommand command) {
        return Objects.requireNonNull(command.body());
    }
}
