package io.delayqueue.internal.transaction;

import io.delayqueue.DelayQueueTransaction;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.store.TransactionLogRegistry;
import io.delayqueue.internal.support.TransactionLog;
import io.delayqueue.internal.support.retry.Futures;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import lombok.RequiredArgsConstructor;

/** Runs a resolver and a cleaner for each transaction log of an engine. Without a log it does nothing. */
@RequiredArgsConstructor
public final class DefaultTransactionLogRegistry implements TransactionLogRegistry {

    private static final Pattern LOG_NAME = Pattern.compile("[A-Za-z0-9_.-]{1,64}");
    private static final Duration RESOLVE_INTERVAL = Duration.ofSeconds(1);
    private static final Duration CLEANUP_INTERVAL = Duration.ofMinutes(10);

    /** In the rows of commits that precede the store's first reply. They are deleted as those of another store. */
    private static final String UNKNOWN_STORE_ID = "unknown";

    private final Store store;
    private final Map<String, Registration> registrationsByName = new ConcurrentHashMap<>();
    private volatile String storeId = UNKNOWN_STORE_ID;
    private boolean closed;

    private record Registration(
            TransactionLogResolver resolver, BackgroundTask resolverTask, BackgroundTask cleanerTask) {

        Stream<BackgroundTask> streamTasks() {
            return Stream.of(resolverTask, cleanerTask);
        }
    }

    @Override
    public synchronized void register(TransactionLog log) {
        String name = log.getName();
        if (!LOG_NAME.matcher(name).matches()) {
            throw new IllegalArgumentException(
                    "The name of a transaction log must match %s, but is '%s'".formatted(LOG_NAME, name));
        }
        if (closed || registrationsByName.containsKey(name)) {
            return;
        }
        refreshStoreId()
                .exceptionally(error -> UNKNOWN_STORE_ID)
                .completeOnTimeout(UNKNOWN_STORE_ID, 1, TimeUnit.SECONDS)
                .join();
        TransactionLogResolver resolver = new TransactionLogResolver(log, store);
        TransactionLogCleaner cleaner = new TransactionLogCleaner(log, store);
        Registration registration = new Registration(
                resolver,
                new BackgroundTask(
                        "delayqueue-log-resolver-",
                        "The resolution of transactions from transaction log " + name,
                        RESOLVE_INTERVAL,
                        () -> {
                            if (storeId.equals(UNKNOWN_STORE_ID)) {
                                Futures.joinUninterruptibly(refreshStoreId());
                            }
                            resolver.resolveTransactions();
                        }),
                new BackgroundTask(
                        "delayqueue-log-cleaner-",
                        "The clean-up of transaction log " + name,
                        CLEANUP_INTERVAL,
                        () -> cleaner.removeObsoleteRows(Futures.joinUninterruptibly(refreshStoreId()))));
        registrationsByName.put(name, registration);
        registration.streamTasks().forEach(BackgroundTask::start);
    }

    private CompletableFuture<String> refreshStoreId() {
        return store.getLoggedHolds().getStoreId().thenApply(id -> {
            storeId = id;
            return id;
        });
    }

    @Override
    public TransactionLog.Row createRow(DelayQueueTransaction transaction) {
        return new TransactionLog.Row(((DefaultDelayQueueTransaction) transaction).getId(), storeId);
    }

    @Override
    public void attach(DelayQueueTransaction transaction, String logName) {
        Registration registration = registrationsByName.get(logName);
        if (registration == null) {
            throw new IllegalStateException("The transaction log '" + logName + "' is not registered");
        }
        DefaultDelayQueueTransaction loggedTransaction = (DefaultDelayQueueTransaction) transaction;
        loggedTransaction.setLog(logName, () -> {
            registration.resolver().addLocalTransaction(loggedTransaction.getId(), loggedTransaction);
            registration.resolverTask().wakeUp();
        });
    }

    @Override
    public List<String> getProblems() {
        return registrationsByName.values().stream()
                .flatMap(Registration::streamTasks)
                .map(BackgroundTask::getProblem)
                .filter(Objects::nonNull)
                .toList();
    }

    /** Stops the resolvers and cleaners after their current pass. Other instances resolve what remains. */
    public synchronized void close() {
        closed = true;
        registrationsByName.values().stream().flatMap(Registration::streamTasks).forEach(BackgroundTask::close);
    }
}
