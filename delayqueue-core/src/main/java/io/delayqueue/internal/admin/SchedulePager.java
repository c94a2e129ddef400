package io.delayqueue.internal.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.delayqueue.MessagePage;
import io.delayqueue.MessageSummary;
import io.delayqueue.internal.store.AdminPartition;
import io.delayqueue.internal.store.AdminStore;
import io.delayqueue.internal.support.LogSanitizer;
import io.delayqueue.internal.support.PendingCommits;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Concatenates the series of all queues into pages, in order of queue code and id. */
public final class SchedulePager {

    private static final long MAX_PAGE_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    private SchedulePager() {}

    /**
     * Returns the page after {@code cursor}, or the first page if it is null. The page is short if filling it takes
     * longer than {@code MAX_PAGE_NANOS}.
     */
    public static MessagePage readPage(AdminStore store, @Nullable String cursor, int limit) {
        Pager.checkLimit(limit);
        Position start = cursor == null ? new Position("", null) : Position.parse(cursor);
        PendingCommits.awaitAll();
        NavigableSet<String> queueCodes = new TreeSet<>(TimedReads.awaitRead(store.listQueues()));
        String queueCode = queueCodes.ceiling(start.queueCode());
        String pageCursor = start.queueCode().equals(queueCode) ? start.pageCursor() : null;
        List<MessageSummary> schedules = new ArrayList<>();
        long startNanos = System.nanoTime();
        while (queueCode != null && schedules.size() < limit && System.nanoTime() - startNanos < MAX_PAGE_NANOS) {
            MessagePage page = Pager.readPage(
                    TimedReads.awaitRead(store.getPartitions(queueCode)),
                    AdminPartition::listSeries,
                    Comparator.naturalOrder(),
                    pageCursor,
                    limit - schedules.size());
            schedules.addAll(page.messages());
            pageCursor = page.next();
            queueCode = pageCursor == null ? queueCodes.higher(queueCode) : queueCode;
        }
        return new MessagePage(
                List.copyOf(schedules), queueCode == null ? null : new Position(queueCode, pageCursor).encode());
    }

    /** A position in the list. {@code pageCursor} is the cursor of {@link Pager}, or null at the queue's start. */
    private record Position(String queueCode, @Nullable String pageCursor) {

        private static final Pattern CURSOR_PATTERN = Pattern.compile("((?:[0-9a-f]{2}){1,512}+)_(.+)?");

        static Position parse(String cursor) {
            Matcher matcher = CURSOR_PATTERN.matcher(cursor);
            if (!matcher.matches()) {
                throw new IllegalArgumentException(
                        "The cursor must be the 'next' of an earlier page, but is " + LogSanitizer.quote(cursor));
            }
            return new Position(new String(HexFormat.of().parseHex(matcher.group(1)), UTF_8), matcher.group(2));
        }

        String encode() {
            return HexFormat.of().formatHex(queueCode.getBytes(UTF_8)) + "_" + Objects.toString(pageCursor, "");
        }
    }
}
