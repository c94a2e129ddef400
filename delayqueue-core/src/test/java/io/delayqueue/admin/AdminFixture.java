package io.delayqueue.admin;

import io.delayqueue.DeadFilter;
import io.delayqueue.DeadSelection;
import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.MessagePage;
import io.delayqueue.MessageSummary;
import io.delayqueue.Overview;
import io.delayqueue.internal.store.DueTime;
import io.delayqueue.internal.store.Partition;
import io.delayqueue.internal.store.PartitionClient;
import io.delayqueue.internal.store.Settlement.Disposition;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.WriteCommand;
import io.delayqueue.internal.support.retry.Retrier;
import io.delayqueue.redis.RedisSettings;
import io.delayqueue.redis.RedisStore;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.redisson.api.RedissonClient;

/** A queue under a unique key prefix, and an admin that accesses it through a separate store instance. */
final class AdminFixture {

    static final String QUEUE = "orders";
    private static final AtomicLong PREFIX_COUNTER = new AtomicLong();

    final RedisSettings settings = RedisSettings.DEFAULTS.toBuilder()
            .keyPrefix("admin" + PREFIX_COUNTER.incrementAndGet())
            .build();
    final Store store;
    final DelayQueueAdmin admin;
    final List<PartitionClient> partitionClients;

    AdminFixture(RedissonClient client, int partitionCount) {
        store = Store.unwrap(new RedisStore(client, settings));
        admin = new StoreAdmin(new RedisStore(client, settings).admin());
        partitionClients = Retrier.retryAndWait(() -> store.openQueue(QUEUE, partitionCount)).stream()
                .map(PartitionClient::new)
                .toList();
    }

    PartitionClient getPartitionClient(String id) {
        return partitionClients.get(Partition.indexOf(id, partitionClients.size()));
    }

    void applyCommand(WriteCommand command) {
        getPartitionClient(command.id()).write(command);
    }

    /** Schedules a message, claims it and settles it as DEAD. No other message of its partition may be due. */
    void deliverAndDeadLetter(String id, String payload, String error) {
        applyCommand(PartitionClient.scheduleNow(id, payload));
        getPartitionClient(id)
                .settle(PartitionClient.createSettlement(
                        getPartitionClient(id).claimOne(), Disposition.DEAD, DueTime.NOW, error));
    }

    /** Adds dead letters with the ids {@code idPrefix + 0}, {@code idPrefix + 1} and so on; many share a timestamp. */
    void addDeadLetters(String idPrefix, int count, String payload, String error) {
        IntStream.range(0, count)
                .mapToObj(i -> WriteCommand.deadLetter(idPrefix + i, PartitionClient.createBody(payload), error))
                .collect(Collectors.groupingBy(command -> getPartitionClient(command.id())))
                .forEach((partitionClient, commands) -> partitionClient.writeAll(commands));
    }

    Overview.Queue getQueueOverview() {
        return admin.overview().queues().get(0);
    }

    DeadSelection selectDeadLetters(DeadFilter filter) {
        return admin.selectDead(QUEUE, filter);
    }

    static DeadFilter createErrorTextFilter(String errorText) {
        return DeadFilter.ALL.toBuilder().errorText(errorText).build();
    }

    static List<MessageSummary> readAllPages(Function<String, MessagePage> pageReader) {
        List<MessageSummary> messages = new ArrayList<>();
        String cursor = null;
        do {
            MessagePage page = pageReader.apply(cursor);
            messages.addAll(page.messages());
            cursor = page.next();
        } while (cursor != null);
        return messages;
    }
}
