package io.delayqueue.internal.recurrence;

import java.util.List;
import java.util.Locale;

/** A field of a cron expression: its valid range, the names of its values, and the bit that represents each value. */
enum CronField {
    SECOND(0, 59, "0 to 59"),
    MINUTE(0, 59, "0 to 59"),
    HOUR(0, 23, "0 to 23"),
    DAY_OF_MONTH(1, 31, "1 to 31, L, L-3, LW or 15W"),
    MONTH(1, 12, "1 to 12 or JAN to DEC"),
    DAY_OF_WEEK(0, 7, "0 to 7 or MON to SUN (0 and 7 are Sunday), FRIL or FRI#2"),
    QUARTZ_DAY_OF_WEEK(1, 7, "1 to 7 or SUN to SAT (1 is Sunday), FRIL or FRI#2"),
    YEAR(1970, 2199, "1970 to 2199");

    private static final List<String> MONTH_NAMES =
            List.of("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC");
    private static final List<String> DAY_NAMES = List.of("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN");
    private static final List<String> QUARTZ_DAY_NAMES = List.of("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT");

    final int min;
    final int max;

    /** The valid values, as listed in error messages. */
    final String allowedValuesText;

    CronField(int min, int max, String allowedValuesText) {
        this.min = min;
        this.max = max;
        this.allowedValuesText = allowedValuesText;
    }

    /**
     * Parses a decimal number, or the upper-case name of a month or of a day of the week.
     *
     * @throws IllegalArgumentException if {@code text} is neither, or is outside {@code min} to {@code max}
     */
    int parseValue(String text) {
        int nameIndex = getValueNames().indexOf(text);
        int value = nameIndex >= 0 ? nameIndex + 1 : Integer.parseInt(text);
        if (value < min || value > max) {
            throw new IllegalArgumentException(
                    "The %s must be %d to %d, but is %d".formatted(getDisplayName(), min, max, value));
        }
        return value;
    }

    /** Returns a bit set with only {@code value}. Days of the week use bits 0 (Monday) to 6 (Sunday). */
    long toBit(int value) {
        int index = switch (this) {
            case DAY_OF_WEEK -> (value + 6) % 7;
            case QUARTZ_DAY_OF_WEEK -> (value + 5) % 7;
            default -> value;
        };
        return 1L << index;
    }

    /** Returns the number of distinct values, after which the field repeats. */
    int countValues() {
        return this == DAY_OF_WEEK ? 7 : max - min + 1;
    }

    String getDisplayName() {
        return name().replace("QUARTZ_", "").toLowerCase(Locale.ROOT).replace('_', ' ');
    }

    /** Returns the names of the values 1, 2, 3 and so on. */
    private List<String> getValueNames() {
        return switch (this) {
            case MONTH -> MONTH_NAMES;
            case DAY_OF_WEEK -> DAY_NAMES;
            case QUARTZ_DAY_OF_WEEK -> QUARTZ_DAY_NAMES;
            default -> List.of();
        };
    }
}
