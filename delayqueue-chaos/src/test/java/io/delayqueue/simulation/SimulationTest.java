package io.delayqueue.simulation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.delayqueue.Outcome;
import io.delayqueue.simulation.event.Event;
import io.delayqueue.simulation.event.Interval;
import io.delayqueue.simulation.event.Timestamp;
import io.delayqueue.simulation.rule.Violation;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class SimulationTest {

    @Test
    void fixedSeedsViolateNoRule() throws Exception {
        List<String> output = new ArrayList<>();

        boolean passed = SimulationMain.runScenarios(List.of("1", "2"), output::add);

        assertThat(passed).as("%s", String.join("\n", output)).isTrue();
    }

    @Test
    void seedAndIndexDetermineScenario() {
        assertThat(SimulationMain.drawScenarios("7:3"))
                .containsExactly(SimulationMain.drawScenarios("7").get(3));
        assertThat(SimulationMain.drawScenarios("7:3").get(0).operations())
                .isNotEqualTo(SimulationMain.drawScenarios("8:3").get(0).operations());
    }

    @Test
    void malformedArgumentIsRejected() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> SimulationMain.drawScenarios("7:x"))
                .withMessageContaining("'7:x'");
    }

    @Test
    void summaryNamesScenarioRuleAndRelatedEvents() {
        Interval interval = new Interval(new Timestamp(1, 0), new Timestamp(2, 0));
        Event evidence = new Event.Cancelled(interval, "m1", Outcome.CANCELLED);
        List<Event> events = List.of(evidence, new Event.Expired(interval, "m1"), new Event.Expired(interval, "m2"));
        Violation violation = new Violation("SomeRule", "description", List.of(evidence));

        String summary =
                new ScenarioResult(ScenarioGenerator.drawScenario(7, 3), events, List.of(violation)).formatSummary();

        assertThat(summary)
                .contains("scripts/matrix simulation 7:3", "SomeRule: description", "Cancelled[", "Expired[")
                .doesNotContain("m2");
    }
}
