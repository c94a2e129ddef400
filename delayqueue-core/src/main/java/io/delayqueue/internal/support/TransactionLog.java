package io.delayqueue.internal.support;

import java.util.List;
import java.util.Set;

/**
 * A table in the application's database, with a row for each committed transaction that has held changes. A row has a
 * transaction id (the primary key), a store id, and a release time in epoch ms that is 0 when it is inserted.
 *
 * <p>The engine calls these methods on its own threads, several at a time. They block, use a connection of their own to
 * the primary database, and throw a {@link RuntimeException} on failure, after which the engine retries. A list can
 * have tens of thousands of ids. Only {@link #probe} may wait for a lock of an open transaction.
 */
public interface TransactionLog {

    /**
     * Returns the table's identity: 1 to 64 ASCII letters, digits, {@code _}, {@code .} or {@code -}. It must be equal in
     * all instances that use this table, and differ for every other table, even one of the same name in another
     * database: a missing row counts as a rollback. It does not block.
     */
    String getName();

    /** Returns those of {@code transactionIds} that have a committed row. */
    Set<String> findCommitted(List<String> transactionIds);

    /**
     * Determines the status of a transaction that has inserted its row, by inserting the same key and rolling that back.
     * It waits for a lock as briefly as the database allows.
     */
    Status probe(String transactionId);

    /** Returns up to {@code limit} ids of the committed rows of a store whose release time is in the inclusive range. */
    List<String> findByReleaseTime(String storeId, long minEpochMillis, long maxEpochMillis, int limit);

    /** Returns up to {@code limit} ids below {@code transactionId} in byte order, of rows of any other store. */
    List<String> findOfOtherStores(String storeId, String transactionId, int limit);

    /** Sets the release time of those rows that exist. */
    void setReleaseTime(List<String> transactionIds, long epochMillis);

    /** Deletes those rows that exist. */
    void delete(List<String> transactionIds);

    /** Returns the deletion watermark in epoch ms: no row of a later transaction has been deleted. It is initially 0. */
    long getDeletionWatermark();

    /** Raises the deletion watermark to {@code epochMillis}, unless it is already higher. */
    void advanceDeletionWatermark(long epochMillis);

    /** The status of a database transaction. */
    enum Status {
        COMMITTED,
        ROLLED_BACK,
        OPEN
    }

    /**
     * The values of a new row.
     *
     * @param transactionId 22 lower-case ASCII letters and digits, in the order of creation
     * @param storeId identifies the Redis server and key prefix; 1 to 64 ASCII characters
     */
    record Row(String transactionId, String storeId) {}
}
