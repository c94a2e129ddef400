package io.delayqueue.bench;

import static io.delayqueue.bench.DelayQueueAdapter.HOUR;
import static io.delayqueue.bench.DelayQueueAdapter.QUEUE;
import static io.delayqueue.bench.DelayQueueAdapter.requireOutcome;

import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Outcome;
import io.delayqueue.Repeat;
import java.time.ZoneId;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.redisson.api.RedissonClient;

/** A kind of blocking call to the Spring bean, and the RDelayedQueue call that it is compared with. */
enum WriteWorkload {
    SCHEDULE("schedule", "`schedule`"),
    QUEUES("queues", "`schedule` over 200 queues"),
    REPLACE("replace", "Replace a waiting message"),
    GROUP("group", "`schedule` with a group"),
    CRON("cron", "`schedule` with a cron rule"),
    EXPIRY("expiry", "`schedule` with an expiry and a header"),
    SCHEDULE_ALL("schedule-all", "`scheduleAll`"),
    CANCEL("cancel", "`cancel`"),
    RESCHEDULE("reschedule", "`reschedule`"),
    TRANSACTION("transaction", "`schedule` in a transaction"),
    TRANSACTION_GROUP("transaction-group", "`schedule` with a group in a transaction"),
    TRANSACTION_CANCEL("transaction-cancel", "`cancel` in a transaction"),
    TRANSACTION_PAIR("transaction-pair", "`schedule` in one transaction and `cancel` in the next");

    private static final int BULK_SIZE = 5000;
    private static final int GROUP_COUNT = 1000;
    private static final ZoneId ZONE = ZoneId.of("Europe/Berlin");
    private static final DelayedMessage MESSAGE = Comparisons.MESSAGE.after(HOUR);

    final String commandLineName;
    final String title;

    WriteWorkload(String commandLineName, String title) {
        this.commandLineName = commandLineName;
        this.title = title;
    }

    boolean isTransactional() {
        return commandLineName.startsWith(TRANSACTION.commandLineName);
    }

    int getMessagesPerCall() {
        return this == SCHEDULE_ALL ? BULK_SIZE : 1;
    }

    private List<String> getQueueCodes() {
        return this == QUEUES
                ? IntStream.range(0, 200).mapToObj(i -> QUEUE + "-" + i).toList()
                : List.of(QUEUE);
    }

    /** Stores what {@code callCount} calls need in an empty Redis, and returns the call for each index. */
    IntConsumer prepareCalls(ProducerApplication application, int callCount) {
        DelayQueueService service = application.service;
        List<String> queueCodes = getQueueCodes();
        // FLUSHALL removed the queues' metadata. Recreate it untimed, as an application pays that cost only once.
        LoadGenerator.runInParallel(queueCodes.size(), 8, i -> service.cancel(queueCodes.get(i), "none"));
        if (this == REPLACE || this == CANCEL || this == RESCHEDULE || this == TRANSACTION_CANCEL) {
            service.scheduleAll(QUEUE, createMessages(0, callCount));
        }
        Outcome scheduleOutcome =
                isTransactional() ? Outcome.DEFERRED : this == REPLACE ? Outcome.REPLACED : Outcome.CREATED;
        Outcome cancelOutcome = isTransactional() ? Outcome.DEFERRED : Outcome.CANCELLED;
        IntConsumer schedule = wrapInTransaction(
                application,
                i -> requireOutcome(
                        scheduleOutcome,
                        service.schedule(queueCodes.get(i % queueCodes.size()), createMessage(i))
                                .outcome()));
        IntConsumer cancel = wrapInTransaction(
                application, i -> requireOutcome(cancelOutcome, service.cancel(QUEUE, MessageSet.formatId(i))));
        return switch (this) {
            case SCHEDULE_ALL -> i -> service.scheduleAll(QUEUE, createMessages(i * BULK_SIZE, BULK_SIZE));
            case CANCEL, TRANSACTION_CANCEL -> cancel;
            case RESCHEDULE ->
                i -> requireOutcome(Outcome.RESCHEDULED, service.reschedule(QUEUE, MessageSet.formatId(i), HOUR));
            case TRANSACTION_PAIR -> schedule.andThen(cancel);
            default -> schedule;
        };
    }

    /** Returns RDelayedQueue's call for each index. It runs in no transaction, since a rollback would not undo it. */
    IntConsumer createBaselineCalls(RedissonClient client) {
        RDelayedQueueAdapter baseline = new RDelayedQueueAdapter(client, getQueueCodes());
        return switch (this) {
            case SCHEDULE_ALL -> i -> baseline.timeBulkSchedule(MessageSet.of(BULK_SIZE));
            case TRANSACTION_PAIR -> i -> baseline.offerAndRemove(MessageSet.formatId(i));
            default -> baseline.createScheduleOperation(MessageSet.of(1));
        };
    }

    /** Waits until the releases, which commits send in the background, have been applied. */
    void waitForReleases(BenchmarkContext context) {
        if (isTransactional()) {
            LoadGenerator.waitUntil(
                    () -> context.application.engine.count(QUEUE).held() == 0);
        }
    }

    private IntConsumer wrapInTransaction(ProducerApplication application, IntConsumer call) {
        return isTransactional()
                ? i -> application.transactionTemplate.executeWithoutResult(status -> call.accept(i))
                : call;
    }

    private List<DelayedMessage> createMessages(int firstNumber, int count) {
        return IntStream.range(firstNumber, firstNumber + count)
                .mapToObj(this::createMessage)
                .toList();
    }

    private DelayedMessage createMessage(int messageNumber) {
        String id = MessageSet.formatId(messageNumber);
        DelayedMessage message = MESSAGE.id(id);
        return switch (this) {
            case GROUP, TRANSACTION_GROUP -> message.group(MessageSet.formatId(messageNumber % GROUP_COUNT));
            case CRON -> message.repeat(Repeat.cron("0 " + messageNumber % 60 + " 9 * * *", ZONE));
            case EXPIRY -> message.expireAfter(HOUR).header("request-id", id);
            default -> message;
        };
    }
}
