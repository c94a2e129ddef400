package io.delayqueue.internal.recurrence;

import java.math.BigInteger;
import java.time.DayOfWeek;
import java.time.Month;
import java.time.format.TextStyle;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.IntFunction;

/**
 * Describes a cron expression in English, such as "at 02:30 on Monday to Friday". The text is stored in Redis and
 * compared to detect a changed {@code @Recurring} rule, so its wording must not change.
 */
final class CronDescriber {

    private static final int MAX_LISTED_TIMES = 4;
    private static final List<String> WEEK_ORDINALS = List.of("first", "second", "third", "fourth", "fifth", "last");

    private CronDescriber() {}

    static String describe(CronExpression cron) {
        String datesText = describeDates(cron.dateMatcher())
                + describeYears(cron.dateMatcher().years());
        if (Long.bitCount(cron.seconds()) * Long.bitCount(cron.minutes()) * Long.bitCount(cron.hours())
                <= MAX_LISTED_TIMES) {
            return datesText.isEmpty()
                    ? "every day at " + describeTimes(cron)
                    : "at " + describeTimes(cron) + datesText;
        }
        String hoursText =
                cron.hours() == CronExpression.ALL_HOURS ? "" : " in " + describeValues("hour", cron.hours());
        return describeMinutesAndSeconds(cron) + hoursText + datesText;
    }

    private static String describeTimes(CronExpression cron) {
        List<String> times = new ArrayList<>();
        String format = cron.seconds() == 1 ? "%02d:%02d" : "%02d:%02d:%02d";
        BitSets.stream(cron.hours())
                .forEach(hour -> BitSets.stream(cron.minutes())
                        .forEach(minute -> BitSets.stream(cron.seconds())
                                .forEach(second ->
                                        times.add(String.format(Locale.ROOT, format, hour, minute, second)))));
        return DescriptionFormatter.formatList(times);
    }

    private static String describeMinutesAndSeconds(CronExpression cron) {
        if (cron.seconds() != 1) {
            String minutesText = cron.minutes() == CronExpression.ALL_SECONDS_OR_MINUTES
                    ? ""
                    : " in " + describeValues("minute", cron.minutes());
            return describeSecondOrMinuteField(
                            "second", cron.seconds(), minutesText.isEmpty() ? " of every minute" : "")
                    + minutesText;
        }
        if (cron.hours() != CronExpression.ALL_HOURS) {
            return describeSecondOrMinuteField("minute", cron.minutes(), "");
        }
        return cron.minutes() == 1
                ? "every hour"
                : describeSecondOrMinuteField("minute", cron.minutes(), " of every hour");
    }

    /** Returns "every 15 minutes" for equal steps from 0; otherwise lists the values, followed by {@code suffix}. */
    private static String describeSecondOrMinuteField(String unit, long bits, String suffix) {
        int step = BitSets.nextSetBit(bits, 1);
        boolean isEvenStep =
                Long.bitCount(bits) * step == 60 && BitSets.stream(bits).allMatch(number -> number % step == 0);
        return isEvenStep
                ? DescriptionFormatter.formatInterval(List.of(new DescriptionFormatter.Amount(step, unit)))
                : "at " + describeValues(unit, bits) + suffix;
    }

    private static String describeDates(CronDateMatcher dateMatcher) {
        List<String> restrictions = new ArrayList<>();
        if (dateMatcher.daysOfMonth() != CronDateMatcher.ALL_DAYS || dateMatcher.matchEitherDayField()) {
            restrictions.add(describeDaysOfMonth(dateMatcher));
        }
        if (dateMatcher.daysOfWeek() != CronDateMatcher.ALL_WEEKDAYS || dateMatcher.matchEitherDayField()) {
            restrictions.add(describeDaysOfWeek(dateMatcher.daysOfWeek()));
        }
        String daysText = restrictions.isEmpty()
                ? ""
                : " on " + String.join(dateMatcher.matchEitherDayField() ? " and on " : " if it is ", restrictions);
        return dateMatcher.months() == CronDateMatcher.ALL_MONTHS
                ? daysText
                : daysText + " in " + describeRanges(dateMatcher.months(), CronDescriber::getMonthName);
    }

    private static String describeDaysOfMonth(CronDateMatcher dateMatcher) {
        List<String> phrases = new ArrayList<>();
        if (dateMatcher.daysOfMonth() != 0) {
            phrases.add(describeValues("day", dateMatcher.daysOfMonth()));
        }
        BitSets.stream(dateMatcher.lastDayOffsets()).forEach(offset -> phrases.add(describeLastDayOffset(offset)));
        BitSets.stream(dateMatcher.nearestWeekdays()).forEach(index -> phrases.add(describeNearestWeekday(index)));
        return DescriptionFormatter.formatList(phrases) + " of the month";
    }

    private static String describeLastDayOffset(int offset) {
        return (offset == 0 ? "" : new DescriptionFormatter.Amount(offset, "day") + " before ") + "the last day";
    }

    private static String describeNearestWeekday(int index) {
        int offset = index - CronDateMatcher.LAST_DAY_OFFSET_BASE;
        return index == 0
                ? "the last weekday"
                : "the weekday nearest to " + (offset > 0 ? describeLastDayOffset(offset) : "day " + index);
    }

    private static String describeYears(CronYears years) {
        return years.isRestricted()
                ? " in " + describeRanges(years.bits(), index -> Integer.toString(CronField.YEAR.min + index))
                : "";
    }

    static String describeDaysOfWeek(long bits) {
        List<String> phrases = new ArrayList<>();
        if ((bits & CronDateMatcher.ALL_WEEKDAYS) != 0) {
            phrases.add(describeRanges(bits & CronDateMatcher.ALL_WEEKDAYS, CronDescriber::getDayOfWeekName));
        }
        BitSets.stream(bits >> 7)
                .forEach(n -> phrases.add(
                        "the " + WEEK_ORDINALS.get(n / 7) + " " + getDayOfWeekName(n % 7) + " of the month"));
        return DescriptionFormatter.formatList(phrases);
    }

    private static String describeValues(String unit, long bits) {
        return unit + (Long.bitCount(bits) == 1 ? " " : "s ") + describeRanges(bits, Integer::toString);
    }

    private static String describeRanges(long bits, IntFunction<String> nameFormatter) {
        return describeRanges(BigInteger.valueOf(bits), nameFormatter);
    }

    /** Lists the set bits, and abbreviates three or more consecutive ones as "a to c". */
    private static String describeRanges(BigInteger bits, IntFunction<String> nameFormatter) {
        List<String> items = new ArrayList<>();
        BigInteger remainingBits = bits;
        while (remainingBits.signum() != 0) {
            int first = remainingBits.getLowestSetBit();
            int end = first + remainingBits.shiftRight(first).not().getLowestSetBit();
            int last = end - first >= 3 ? end - 1 : first;
            items.add(
                    last == first
                            ? nameFormatter.apply(first)
                            : nameFormatter.apply(first) + " to " + nameFormatter.apply(last));
            remainingBits = remainingBits.shiftRight(last + 1).shiftLeft(last + 1);
        }
        return DescriptionFormatter.formatList(items);
    }

    private static String getMonthName(int number) {
        return Month.of(number).getDisplayName(TextStyle.FULL, Locale.ENGLISH);
    }

    private static String getDayOfWeekName(int index) {
        return DayOfWeek.of(index + 1).getDisplayName(TextStyle.FULL, Locale.ENGLISH);
    }
}
