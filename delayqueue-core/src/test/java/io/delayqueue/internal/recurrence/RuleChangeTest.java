package io.delayqueue.internal.recurrence;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.internal.recurrence.RecurrenceState.OccurrenceResult;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;

class RuleChangeTest {

    private static final long START_MILLIS = 1_900_000_000_000L;
    private static final RecurrenceRule FIXED_RATE = RecurrenceRule.of(new FixedRateTrigger(1000));

    @Test
    void progressOfVersion020ContinuesAfterItsLastOccurrence() {
        // Three occurrences are done, and the last has ended 5 ms after its fire time.
        byte[] progress = HexFormat.of()
                .parseHex("%016x01%016x00000000000300%012x"
                        .formatted(START_MILLIS, START_MILLIS + 3000, START_MILLIS + 2005));

        RecurrenceState state = resolveChange(FIXED_RATE, progress, new FixedRateTrigger(700));

        assertThat(state.fireTimeMillis()).isEqualTo(START_MILLIS + 2700);
        assertThat(state.occurrenceCount()).isEqualTo(3);
        assertThat(RecurrenceState.decode(state.encodeRule(), state.encodeProgress()))
                .isEqualTo(state);
    }

    @Test
    void changedFixedDelayCountsFromEndOfLastOccurrence() {
        RecurrenceRule rule = RecurrenceRule.of(new FixedDelayTrigger(1000));
        RecurrenceState previous = RecurrenceState.create(rule, START_MILLIS, true)
                .endOccurrence(OccurrenceResult.DONE, START_MILLIS + 40, 40);

        assertThat(resolveChange(rule, previous.encodeProgress(), new FixedDelayTrigger(700))
                        .fireTimeMillis())
                .isEqualTo(START_MILLIS + 740);
    }

    private static RecurrenceState resolveChange(RecurrenceRule previousRule, byte[] progress, Trigger newTrigger) {
        RuleChange change = new RuleChange(
                START_MILLIS,
                true,
                START_MILLIS,
                RecurrenceRuleCodec.encode(previousRule),
                progress,
                RuleChange.OccurrenceStatus.NOT_DUE,
                0);
        return RecurrenceState.decode(RecurrenceRuleCodec.encode(RecurrenceRule.of(newTrigger)), change.encode());
    }
}
