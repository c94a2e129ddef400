package io.delayqueue.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.stream.Collectors;

/** Runs workloads on BullMQ through {@code bullmq/peer.js}, a Node.js process that does its own timing. */
final class BullMqAdapter implements QueueAdapter.IdAddressable {

    static final String NAME = "BullMQ";

    private final Process nodeProcess;
    private final Writer requestWriter;
    private final BufferedReader replyReader;

    BullMqAdapter(Path script, int port) {
        try {
            nodeProcess = new ProcessBuilder("node", script.toString(), Integer.toString(port))
                    .redirectError(ProcessBuilder.Redirect.INHERIT)
                    .start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        requestWriter = nodeProcess.outputWriter(UTF_8);
        replyReader = nodeProcess.inputReader(UTF_8);
    }

    @Override
    public String getName() {
        return NAME;
    }

    @Override
    public Duration timeSchedule(MessageSet messageSet, int callerCount) {
        return sendTimedRequest(
                "schedule", messageSet.firstNumber(), messageSet.count(), messageSet.payloadBytes(), callerCount);
    }

    @Override
    public Duration timeBulkSchedule(MessageSet messageSet) {
        return sendTimedRequest("bulk", messageSet.firstNumber(), messageSet.count(), messageSet.payloadBytes());
    }

    @Override
    public void createBacklog(int backlogSize) {
        sendRequest("backlog", backlogSize, MessageSet.of(backlogSize).payloadBytes());
    }

    @Override
    public void createDueBacklog(MessageSet messageSet) {
        sendRequest("burst", messageSet.firstNumber(), messageSet.count(), messageSet.payloadBytes());
    }

    @Override
    public Duration timeDrain(int messageCount, int workerCount, int handlerMillis) {
        return sendTimedRequest("drain", messageCount, workerCount, handlerMillis);
    }

    @Override
    public Duration timeCancel(MessageSet messageSet, int backlogSize, int callerCount) {
        return sendTimedRequest("cancel", messageSet.firstNumber(), messageSet.count(), backlogSize, callerCount);
    }

    @Override
    public Duration timeReschedule(MessageSet messageSet, int backlogSize, int callerCount) {
        return sendTimedRequest("reschedule", messageSet.firstNumber(), messageSet.count(), backlogSize, callerCount);
    }

    @Override
    public double measureLatenessP99Millis(int messageCount) {
        return sendRequest("lateness", messageCount);
    }

    private Duration sendTimedRequest(String command, int... arguments) {
        return Duration.ofNanos((long) (sendRequest(command, arguments) * 1e6));
    }

    private double sendRequest(String command, int... arguments) {
        try {
            requestWriter.write(Arrays.stream(arguments)
                    .mapToObj(Integer::toString)
                    .collect(Collectors.joining(" ", command + " ", "\n")));
            requestWriter.flush();
            String reply = replyReader.readLine();
            if (reply == null) {
                throw new IllegalStateException("The BullMQ process exited without replying to '" + command + "'");
            }
            return Double.parseDouble(reply);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        nodeProcess.destroy();
    }
}
