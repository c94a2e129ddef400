package io.delayqueue.simulation.spec;

import io.delayqueue.Repeat;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Draws the messages of one scenario, and the ids and groups that its operations address. */
public final class MessageGenerator {

    private static final List<HandlerResult> FAILURES = List.of(
            HandlerResult.THROW,
            HandlerResult.THROW,
            HandlerResult.GIVE_UP,
            HandlerResult.POSTPONE,
            HandlerResult.RETRY_AFTER);
    private static final int RECENT_ID_COUNT = 6;

    private final RandomSource random;
    private final int groupCount;
    private final int groupedPercent;
    private final int tenantCount;
    private final int failurePercent;
    private final int slowPercent;
    private final List<String> plainIds = new ArrayList<>(List.of("unknown"));
    private int lastSerial;

    public MessageGenerator(RandomSource random, boolean allowsGroups) {
        this.random = random;
        this.groupCount = random.drawInt(1, 5);
        this.groupedPercent = allowsGroups ? random.drawElement(List.of(0, 50, 80, 100, 100)) : 0;
        this.tenantCount = random.drawInt(1, 3);
        this.failurePercent = random.drawElement(List.of(10, 25, 45));
        this.slowPercent = random.drawElement(List.of(0, 5, 15));
    }

    /** Returns one of the latest ids of messages that do not recur, which are the likeliest to be in use. */
    public String drawRecentId() {
        return random.drawElement(plainIds.subList(Math.max(0, plainIds.size() - RECENT_ID_COUNT), plainIds.size()));
    }

    public @Nullable String drawGroup() {
        return random.drawBoolean(groupedPercent) ? "g" + random.drawInt(1, groupCount) : null;
    }

    /** Draws a message that does not recur and has a new id. */
    public MessageSpec drawMessage() {
        MessageSpec message = drawOptions(true);
        plainIds.add(message.id());
        return message;
    }

    /** Draws a message that does not recur. {@link #drawRecentId} never returns its id. */
    public MessageSpec drawUnaddressedMessage() {
        return drawOptions(true);
    }

    /** Draws a message with a new id that is due at once and has no expiry. */
    public MessageSpec drawDueMessage(@Nullable String group) {
        return drawMessage().toBuilder()
                .group(group)
                .absolute(false)
                .offsetMillis(0)
                .expiryMillis(0)
                .build();
    }

    /** Draws a series. {@link #drawRecentId} never returns its id. */
    public MessageSpec drawSeries() {
        SeriesSpec series = new SeriesSpec(
                random.drawInt(20, 250),
                random.drawInt(2, 8),
                random.drawElement(List.of(Repeat.Missed.ALL, Repeat.Missed.ONCE)),
                random.drawBoolean(25));
        return drawOptions(false).toBuilder()
                .series(series)
                .absolute(true)
                .offsetMillis(random.drawInt(-300, 200))
                .build();
    }

    private MessageSpec drawOptions(boolean allowsLongDelay) {
        boolean absolute = random.drawBoolean(35);
        List<Behavior> behaviors = new ArrayList<>();
        do {
            behaviors.add(drawBehavior(allowsLongDelay));
        } while (behaviors.size() < 5
                && (!allowsLongDelay || behaviors.get(behaviors.size() - 1).result() != HandlerResult.RETURN));
        lastSerial++;
        return MessageSpec.builder()
                .serial(lastSerial)
                // The random prefix makes the order of ids differ from the order of calls.
                .id("m" + random.drawInt(10, 99) + "-" + lastSerial)
                .group(drawGroup())
                .tenant("tenant" + random.drawInt(1, tenantCount))
                .absolute(absolute)
                .offsetMillis(drawOffsetMillis(absolute))
                .expiryMillis(random.drawBoolean(15) ? random.drawInt(50, 900) : 0)
                .retryDelays(
                        random.drawBoolean(15)
                                ? Collections.nCopies(random.drawInt(0, 4), Duration.ofMillis(random.drawInt(0, 120)))
                                : null)
                .hasLongTimeout(random.drawBoolean(15))
                .behaviors(List.copyOf(behaviors))
                .callbackFails(random.drawBoolean(1))
                .build();
    }

    private long drawOffsetMillis(boolean absolute) {
        if (random.drawBoolean(2)) {
            return Behavior.LONG_DELAY_MILLIS;
        }
        return absolute ? 100L * random.drawInt(-6, 3) : random.drawElement(List.of(0, 0, 0, 20, 100, 300));
    }

    private Behavior drawBehavior(boolean allowsLongDelay) {
        HandlerResult result = random.drawBoolean(failurePercent) ? random.drawElement(FAILURES) : HandlerResult.RETURN;
        long delayMillis = 0;
        if (result == HandlerResult.POSTPONE || result == HandlerResult.RETRY_AFTER) {
            delayMillis =
                    allowsLongDelay && random.drawBoolean(8) ? Behavior.LONG_DELAY_MILLIS : random.drawInt(0, 200);
        }
        // 200 ms exceeds the short timeout.
        int workMillis =
                random.drawBoolean(slowPercent) ? random.drawElement(List.of(5, 5, 20, 20, 60, 60, 60, 200, 200)) : 0;
        if (workMillis == 200 && random.drawBoolean(25)) {
            return new Behavior(result, delayMillis, Behavior.STUCK_WORK_MILLIS, true, false);
        }
        return new Behavior(
                result,
                delayMillis,
                workMillis,
                workMillis > 0 && random.drawBoolean(30),
                result != HandlerResult.RETURN && delayMillis < Behavior.LONG_DELAY_MILLIS && random.drawBoolean(50));
    }
}
