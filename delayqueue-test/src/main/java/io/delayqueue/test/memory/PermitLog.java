package io.delayqueue.test.memory;

import io.delayqueue.internal.store.BatchClaimOptions;
import java.util.ArrayList;
import java.util.List;

/** The permits that batch claims have used in the last period. It mirrors {@code include/log-permits.lua}. */
final class PermitLog {

    private final List<LogEntry> entries = new ArrayList<>();
    private double intervalMillis;

    private record LogEntry(long timeMillis, int count) {}

    /** Removes the entries that are a period old, and returns the total of the others. */
    int countUsedPermits(double periodMillis, long nowMillis) {
        entries.removeIf(entry -> entry.timeMillis() + periodMillis <= nowMillis);
        return entries.stream().mapToInt(LogEntry::count).sum();
    }

    /** Returns when the oldest entry is a period old. The log must not be empty. */
    double getNextExpiryMillis(double periodMillis) {
        return entries.get(0).timeMillis() + periodMillis;
    }

    /** Removes one permit of the claim at {@code claimMillis}, unless that time is a period old. */
    void removePermit(long claimMillis, double periodMillis, long nowMillis) {
        for (int i = 0; i < entries.size() && claimMillis + periodMillis > nowMillis; i++) {
            LogEntry entry = entries.get(i);
            if (entry.timeMillis() >= claimMillis) {
                entries.set(i, new LogEntry(entry.timeMillis(), entry.count() - 1));
                break;
            }
        }
        entries.removeIf(entry -> entry.count() == 0);
    }

    /** Returns the time of the next permit if the logged ones had been spread evenly, starting with each burst. */
    double getPermitMillisAfterBursts(double currentIntervalMillis) {
        double permitMillis = 0;
        for (LogEntry entry : entries) {
            permitMillis = Math.max(permitMillis, (double) entry.timeMillis())
                    + entry.count() * Math.min(intervalMillis, currentIntervalMillis);
        }
        return permitMillis;
    }

    void clear() {
        entries.clear();
    }

    void addPermits(int count, double newIntervalMillis, double periodMillis, long nowMillis) {
        intervalMillis = newIntervalMillis;
        double slotMillis = periodMillis / BatchClaimOptions.PERMIT_LOG_SLOTS;
        boolean sameSlot = !entries.isEmpty()
                && (long) (entries.get(entries.size() - 1).timeMillis() / slotMillis)
                        == (long) (nowMillis / slotMillis);
        entries.add(new LogEntry(
                nowMillis,
                count + (sameSlot ? entries.remove(entries.size() - 1).count() : 0)));
    }
}
