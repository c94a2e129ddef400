package io.delayqueue.internal.recurrence;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.time.ZoneId;
import java.util.Arrays;

/**
 * Converts a {@link RecurrenceRule} to and from its stored bytes. Equal rules have equal bytes. A cron expression is
 * stored as its bit sets, so consumers parse no text.
 *
 * <p>The header byte holds the trigger kind (bits 0 and 1), the misfire policy (bits 2 and 3) and flags. It is followed
 * by {@code untilMillis} and {@code maxOccurrences}, each only if its flag is set, and then by the trigger's fields. A
 * zone id, if the trigger has one, takes the remaining bytes.
 *
 * <p>A trigger that 0.2.0 cannot read has the kind {@code KIND_EXTENDED}, and its fields begin with a byte that holds
 * its actual kind. {@code include/get-required-format.lua} recognizes such a rule by its header.
 */
@SuppressWarnings("EnumOrdinal") // The ordinals of MisfirePolicy are part of the stored format.
final class RecurrenceRuleCodec {

    private static final int KIND_FIXED_RATE = 0;
    private static final int KIND_CALENDAR_INTERVAL = 1;
    private static final int KIND_CRON = 2;
    private static final int KIND_EXTENDED = 3;
    private static final int KIND_FIXED_DELAY = 4;

    /** The fields of {@code KIND_CRON}, with the length and the bytes of {@link CronYears} before the zone id. */
    private static final int KIND_EXTENDED_CRON = 5;

    private static final int HAS_UNTIL = 16;
    private static final int HAS_MAX_OCCURRENCES = 32;
    private static final int MATCH_EITHER_DAY_FIELD = 64;

    // A bit set starts with one byte: the index of its only set bit, or one of these. SET_BITMASK precedes a long.
    private static final int SET_EMPTY = 64;
    private static final int SET_FULL = 65;
    private static final int SET_BITMASK = 66;

    private RecurrenceRuleCodec() {}

    static byte[] encode(RecurrenceRule rule) {
        ByteBuffer out = ByteBuffer.allocate(192).position(1);
        int header = rule.misfirePolicy().ordinal() << 2;
        if (rule.untilMillis() != RecurrenceRule.NO_END) {
            header |= HAS_UNTIL;
            out.putLong(rule.untilMillis());
        }
        if (rule.maxOccurrences() != 0) {
            header |= HAS_MAX_OCCURRENCES;
            out.putInt(rule.maxOccurrences());
        }
        if (rule.trigger() instanceof FixedRateTrigger fixedRate) {
            header |= KIND_FIXED_RATE;
            out.putLong(fixedRate.intervalMillis());
        } else if (rule.trigger() instanceof FixedDelayTrigger fixedDelay) {
            header |= KIND_EXTENDED;
            out.put((byte) KIND_FIXED_DELAY).putLong(fixedDelay.delayMillis());
        } else if (rule.trigger() instanceof CalendarIntervalTrigger calendarInterval) {
            header |= KIND_CALENDAR_INTERVAL;
            out.putChar((char) calendarInterval.months()).putChar((char) calendarInterval.days());
            out.put(calendarInterval.zone().getId().getBytes(US_ASCII));
        } else if (rule.trigger() instanceof CronTrigger cronTrigger) {
            CronDateMatcher dateMatcher = cronTrigger.cron().dateMatcher();
            header |= (dateMatcher.isExtended() ? KIND_EXTENDED : KIND_CRON)
                    | (dateMatcher.matchEitherDayField() ? MATCH_EITHER_DAY_FIELD : 0);
            if (dateMatcher.isExtended()) {
                writeCron(out.put((byte) KIND_EXTENDED_CRON), cronTrigger.cron());
                byte[] yearBytes = dateMatcher.years().bits().toByteArray();
                out.put((byte) yearBytes.length).put(yearBytes);
            } else {
                writeCron(out, cronTrigger.cron());
            }
            out.put(cronTrigger.zone().getId().getBytes(US_ASCII));
        }
        return Arrays.copyOf(out.put(0, (byte) header).array(), out.position());
    }

    static RecurrenceRule decode(byte[] bytes) {
        ByteBuffer in = ByteBuffer.wrap(bytes);
        int header = in.get();
        long untilMillis = (header & HAS_UNTIL) == 0 ? RecurrenceRule.NO_END : in.getLong();
        int maxOccurrences = (header & HAS_MAX_OCCURRENCES) == 0 ? 0 : in.getInt();
        int kind = (header & 3) == KIND_EXTENDED ? in.get() : header & 3;
        Trigger trigger = switch (kind) {
            case KIND_FIXED_DELAY -> new FixedDelayTrigger(in.getLong());
            case KIND_FIXED_RATE -> new FixedRateTrigger(in.getLong());
            case KIND_CALENDAR_INTERVAL -> new CalendarIntervalTrigger(in.getChar(), in.getChar(), readZone(in));
            case KIND_CRON, KIND_EXTENDED_CRON ->
                new CronTrigger(
                        readCron(in, (header & MATCH_EITHER_DAY_FIELD) != 0, kind == KIND_EXTENDED_CRON), readZone(in));
            default -> throw new IllegalArgumentException("The stored rule has the unknown trigger kind " + kind);
        };
        return new RecurrenceRule(
                trigger, RecurrenceRule.MisfirePolicy.values()[header >> 2 & 3], untilMillis, maxOccurrences);
    }

    private static void writeCron(ByteBuffer out, CronExpression cron) {
        writeBitSet(out, cron.seconds(), CronExpression.ALL_SECONDS_OR_MINUTES);
        writeBitSet(out, cron.minutes(), CronExpression.ALL_SECONDS_OR_MINUTES);
        writeBitSet(out, cron.hours(), CronExpression.ALL_HOURS);
        writeBitSet(out, cron.dateMatcher().daysOfMonth(), CronDateMatcher.ALL_DAYS);
        writeBitSet(out, cron.dateMatcher().lastDayOffsets(), CronDateMatcher.ALL_DAYS);
        writeBitSet(out, cron.dateMatcher().nearestWeekdays(), CronDateMatcher.ALL_DAYS);
        writeBitSet(out, cron.dateMatcher().months(), CronDateMatcher.ALL_MONTHS);
        writeBitSet(out, cron.dateMatcher().daysOfWeek(), CronDateMatcher.ALL_WEEKDAYS);
    }

    private static CronExpression readCron(ByteBuffer in, boolean matchEitherDayField, boolean hasYears) {
        return new CronExpression(
                readBitSet(in, CronExpression.ALL_SECONDS_OR_MINUTES),
                readBitSet(in, CronExpression.ALL_SECONDS_OR_MINUTES),
                readBitSet(in, CronExpression.ALL_HOURS),
                new CronDateMatcher(
                        readBitSet(in, CronDateMatcher.ALL_DAYS),
                        readBitSet(in, CronDateMatcher.ALL_DAYS),
                        readBitSet(in, CronDateMatcher.ALL_DAYS),
                        readBitSet(in, CronDateMatcher.ALL_MONTHS),
                        readBitSet(in, CronDateMatcher.ALL_WEEKDAYS),
                        matchEitherDayField,
                        hasYears ? new CronYears(new BigInteger(1, readBytes(in, in.get()))) : CronYears.ALL));
    }

    private static void writeBitSet(ByteBuffer out, long bits, long fullSet) {
        if (bits == 0 || bits == fullSet) {
            out.put((byte) (bits == 0 ? SET_EMPTY : SET_FULL));
        } else if (Long.bitCount(bits) == 1) {
            out.put((byte) BitSets.nextSetBit(bits, 0));
        } else {
            out.put((byte) SET_BITMASK).putLong(bits);
        }
    }

    private static long readBitSet(ByteBuffer in, long fullSet) {
        int firstByte = in.get();
        return switch (firstByte) {
            case SET_EMPTY -> 0;
            case SET_FULL -> fullSet;
            case SET_BITMASK -> in.getLong();
            default -> 1L << firstByte;
        };
    }

    private static ZoneId readZone(ByteBuffer in) {
        return ZoneId.of(new String(readBytes(in, in.remaining()), US_ASCII));
    }

    private static byte[] readBytes(ByteBuffer in, int length) {
        byte[] bytes = new byte[length];
        in.get(bytes);
        return bytes;
    }
}
