package io.delayqueue.internal.recurrence;

import java.time.Duration;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.List;

/**
 * Formats the phrases that the descriptions of recurrence rules share. The descriptions are stored in Redis and
 * compared to detect a changed {@code @Recurring} rule, so their wording must not change.
 */
final class DescriptionFormatter {

    private DescriptionFormatter() {}

    /** Formats the non-zero {@code amounts}, as in "every hour" or "every 1 hour and 30 minutes". */
    static String formatInterval(List<Amount> amounts) {
        List<Amount> parts = amounts.stream().filter(part -> part.count() > 0).toList();
        if (parts.size() == 1 && parts.get(0).count() == 1) {
            return "every " + parts.get(0).unit();
        }
        return "every " + formatAmounts(parts);
    }

    /** Formats the non-zero {@code amounts}, as in "1 hour and 30 minutes". */
    static String formatAmounts(List<Amount> amounts) {
        return formatList(amounts.stream()
                .filter(part -> part.count() > 0)
                .map(Amount::toString)
                .toList());
    }

    /** Splits elapsed time into units. The largest is the hour, because a day describes a calendar interval. */
    static List<Amount> splitDuration(long millis) {
        Duration duration = Duration.ofMillis(millis);
        return List.of(
                new Amount(duration.toHours(), "hour"),
                new Amount(duration.toMinutesPart(), "minute"),
                new Amount(duration.toSecondsPart(), "second"),
                new Amount(duration.toMillisPart(), "millisecond"));
    }

    /** Joins {@code items}, which must not be empty, as in "a, b and c". */
    static String formatList(List<String> items) {
        int lastIndex = items.size() - 1;
        return lastIndex == 0
                ? items.get(0)
                : String.join(", ", items.subList(0, lastIndex)) + " and " + items.get(lastIndex);
    }

    static String formatZone(ZoneId zone) {
        String offset = zone.equals(ZoneOffset.UTC) ? "" : zone.getId();
        return " (" + (zone instanceof ZoneOffset ? "UTC" + offset : zone.getId()) + ")";
    }

    record Amount(long count, String unit) {

        @Override
        public String toString() {
            return count + " " + unit + (count == 1 ? "" : "s");
        }
    }
}
