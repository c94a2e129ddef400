package io.delayqueue.test.memory;

import io.delayqueue.internal.store.SerializedRecurrence;
import java.util.HashMap;
import java.util.Map;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;

/** Remembers the series that have had their last occurrence, so that scheduling one again repeats none. */
@RequiredArgsConstructor
final class FinishedSeriesTable {

    private final VirtualClock clock;
    private final Map<String, FinishedSeries> entriesById = new HashMap<>();

    private record FinishedSeries(SerializedRecurrence series, long renewedAtMillis) {}

    /** Stores {@code series}, and restarts its retention. */
    void rememberSeries(String id, SerializedRecurrence series) {
        entriesById.put(id, new FinishedSeries(series, clock.millis()));
    }

    void forgetSeries(String id) {
        entriesById.remove(id);
    }

    @Nullable
    SerializedRecurrence findSeries(String id) {
        FinishedSeries entry = entriesById.get(id);
        return entry == null
                        || clock.millis() - entry.renewedAtMillis()
                                >= SerializedRecurrence.FINISHED_RETENTION.toMillis()
                ? null
                : entry.series();
    }
}
