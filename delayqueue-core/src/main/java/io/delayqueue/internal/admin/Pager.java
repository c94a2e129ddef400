package io.delayqueue.internal.admin;

import io.delayqueue.MessagePage;
import io.delayqueue.MessageSummary;
import io.delayqueue.internal.store.AdminPartition;
import io.delayqueue.internal.store.AdminPartition.Page;
import io.delayqueue.internal.store.AdminPartition.PageEntry;
import io.delayqueue.internal.store.PageCursor;
import io.delayqueue.internal.support.retry.Futures;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Merges the sorted lists of a queue's partitions into pages, using keyset pagination. */
public final class Pager {

    private static final long MAX_SCAN_NANOS = TimeUnit.MILLISECONDS.toNanos(40);

    private Pager() {}

    /** Reads one page of a list from one partition. */
    public interface PageQuery {
        CompletableFuture<Page<PageEntry>> fetchPage(
                AdminPartition partition, @Nullable PageCursor pageCursor, int limit);
    }

    /**
     * Returns the page after {@code cursor}, or the first page if it is null. The page is short if filling it takes
     * longer than {@code MAX_SCAN_NANOS}.
     */
    public static MessagePage readPage(
            List<AdminPartition> partitions,
            PageQuery pageQuery,
            Comparator<PageCursor> order,
            @Nullable String cursor,
            int limit) {
        checkLimit(limit);
        PageCursor pageCursor = cursor == null ? null : PageCursor.parse(cursor);
        long startNanos = System.nanoTime();
        List<MessageSummary> messages = new ArrayList<>();
        do {
            PageCursor startCursor = pageCursor;
            int remainingCount = limit - messages.size();
            Page<PageEntry> mergedPage = mergePages(
                    Futures.awaitResult(TimedReads.readAll(
                            partitions, partition -> pageQuery.fetchPage(partition, startCursor, remainingCount))),
                    order,
                    remainingCount);
            mergedPage.entries().forEach(entry -> messages.add(entry.message()));
            pageCursor = mergedPage.nextCursor();
        } while (pageCursor != null && messages.size() < limit && System.nanoTime() - startNanos < MAX_SCAN_NANOS);
        return new MessagePage(List.copyOf(messages), pageCursor == null ? null : pageCursor.encode());
    }

    /** Returns {@code limit} if it is a valid page size, else throws {@link IllegalArgumentException}. */
    public static int checkLimit(int limit) {
        if (limit < 1 || limit > 100) {
            throw new IllegalArgumentException("The limit must be 1 to 100, but is " + limit);
        }
        return limit;
    }

    /** Merges the pages up to their first {@code nextCursor}; beyond it, a partition may have unread entries. */
    private static Page<PageEntry> mergePages(List<Page<PageEntry>> pages, Comparator<PageCursor> order, int limit) {
        PageCursor nextCursor = pages.stream()
                .flatMap(page -> Stream.ofNullable(page.nextCursor()))
                .min(order)
                .orElse(null);
        List<PageEntry> entries = pages.stream()
                .flatMap(page -> page.entries().stream())
                .filter(entry -> nextCursor == null || order.compare(entry.cursor(), nextCursor) <= 0)
                .sorted(Comparator.comparing(PageEntry::cursor, order))
                .toList();
        return entries.size() > limit
                ? new Page<>(entries.subList(0, limit), entries.get(limit - 1).cursor())
                : new Page<>(entries, nextCursor);
    }
}
