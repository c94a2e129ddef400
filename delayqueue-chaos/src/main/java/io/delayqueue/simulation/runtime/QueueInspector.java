package io.delayqueue.simulation.runtime;

import io.delayqueue.DeadFilter;
import io.delayqueue.DeadSelection;
import io.delayqueue.DelayQueueException;
import io.delayqueue.MessagePage;
import io.delayqueue.MessageSummary;
import io.delayqueue.QueueCounts;
import io.delayqueue.simulation.event.DeadLetter;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;
import org.redisson.api.options.KeysScanOptions;

/** Reads a scenario's queue. A read that times out, as it can on a loaded machine, is repeated. */
@RequiredArgsConstructor
public final class QueueInspector {

    private static final int MAX_READ_ATTEMPTS = 5;
    private static final int PAGE_SIZE = 100;

    private final ScenarioContext context;

    public boolean queueExists() {
        return !retryRead(() -> context.getAdmin().overview(Deployment.QUEUE_CODE))
                .queues()
                .isEmpty();
    }

    public QueueCounts countMessages() {
        return retryRead(() -> context.getProducer().count(Deployment.QUEUE_CODE));
    }

    public List<MessageSummary> listWaiting() {
        return readAllPages(cursor -> context.getAdmin().waiting(Deployment.QUEUE_CODE, cursor, PAGE_SIZE));
    }

    public List<MessageSummary> listRunning() {
        return readAllPages(cursor -> context.getAdmin().running(Deployment.QUEUE_CODE, cursor, PAGE_SIZE));
    }

    /** Returns whether {@code id} has no held change, and no message but dead letters. */
    public boolean isUnused(String queueCode, String id) {
        return retryRead(() -> context.getAdmin().find(queueCode, id)).stream()
                .allMatch(message -> message.state() == MessageSummary.State.DEAD);
    }

    public DeadSelection selectDeadLetters() {
        return retryRead(() -> context.getAdmin().selectDead(Deployment.QUEUE_CODE, DeadFilter.ALL));
    }

    public List<MessageSummary> listDeadLetters() {
        return readAllPages(
                cursor -> context.getAdmin().dead(Deployment.QUEUE_CODE, DeadFilter.ALL, cursor, PAGE_SIZE));
    }

    public DeadLetter readDeadLetter(MessageSummary summary) {
        byte[] payload = retryRead(() -> context.getAdmin().read(Deployment.QUEUE_CODE, summary.id(), summary.ref()))
                .orElseThrow()
                .payload();
        int serial = Integer.parseInt(new String(payload, StandardCharsets.UTF_8));
        return new DeadLetter(
                summary.id(),
                summary.ref(),
                serial,
                Objects.requireNonNull(summary.attempts()),
                Objects.requireNonNull(summary.failedAt()).toEpochMilli(),
                SimulatedErrors.parseScheduledForMillis(String.valueOf(summary.error()), serial));
    }

    /** Returns whether the executions that follow a replay of {@code deadLetter} can be attributed to it. */
    public boolean isIdentifiable(DeadLetter deadLetter) {
        return context.getHandler().getMessage(deadLetter.serial()).series() == null
                || deadLetter.scheduledForMillis() != 0;
    }

    public List<String> listKeys() {
        return context.getRedisson()
                .getKeys()
                .getKeysStream(KeysScanOptions.defaults()
                        .pattern(context.getKeyPrefix() + ":*")
                        .chunkSize(1000))
                .sorted()
                .toList();
    }

    private static List<MessageSummary> readAllPages(Function<@Nullable String, MessagePage> pageReader) {
        List<MessageSummary> messages = new ArrayList<>();
        String nextCursor = null;
        do {
            String cursor = nextCursor;
            MessagePage page = retryRead(() -> pageReader.apply(cursor));
            messages.addAll(page.messages());
            nextCursor = page.next();
        } while (nextCursor != null);
        return messages;
    }

    private static <T> T retryRead(Supplier<T> read) {
        for (int attempt = 1; ; attempt++) {
            try {
                return read.get();
            } catch (DelayQueueException e) {
                if (attempt == MAX_READ_ATTEMPTS) {
                    throw e;
                }
            }
        }
    }
}
