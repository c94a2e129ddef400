package io.delayqueue.internal.consumer.execution;

import static io.delayqueue.internal.consumer.execution.ConsumerFixture.createSettingsBuilder;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.QueueSettings;
import io.delayqueue.internal.store.AttemptHistory;
import io.delayqueue.internal.store.MessageBody;
import io.delayqueue.internal.store.Settlement.Disposition;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class BatchAssemblerTest {

    private ConsumerFixture fixture;
    private BatchAssembler batchAssembler;

    private void createAssembler(QueueSettings.QueueSettingsBuilder settings, boolean batchHandler) {
        fixture = new ConsumerFixture(settings, batchHandler);
        batchAssembler = new BatchAssembler(fixture.context);
    }

    private void addMessages(String... payloads) {
        for (String payload : payloads) {
            batchAssembler.addSequence(List.of(fixture.createAttempt(payload, AttemptHistory.NONE)));
        }
    }

    /** Runs the tasks, and returns the payloads of each handler invocation. */
    private List<List<Object>> executeTasks() {
        fixture.invocations.clear();
        for (WorkerTask task : batchAssembler.drainTasks()) {
            while (task.hasPendingInvocations()) {
                task.invokeNext();
            }
        }
        return fixture.invocations;
    }

    @Test
    void singleMessageHandlerIgnoresBatchWait() {
        createAssembler(createSettingsBuilder().batchWait(Duration.ofHours(1)), false);

        addMessages("a", "b");

        assertThat(executeTasks()).containsExactly(List.of("a"), List.of("b"));
    }

    @Test
    void claimedPartialBatchStartsImmediatelyDespiteBatchWait() {
        createAssembler(createSettingsBuilder().batchSize(2).batchWait(Duration.ofHours(1)), true);

        addMessages("a", "b", "c");

        assertThat(executeTasks()).containsExactly(List.of("a", "b"), List.of("c"));
    }

    @Test
    void batchOfOneSharesNoBatch() {
        createAssembler(createSettingsBuilder(), true);

        addMessages("a");
        batchAssembler.addSequence(List.of(fixture.createAttempt("b", AttemptHistory.NONE.withBatchOfOne(true))));
        addMessages("c");

        assertThat(executeTasks()).containsExactly(List.of("a", "c"), List.of("b"));
    }

    @Test
    void batchIsCappedAt4MegabytesAndOversizedMessageGetsSeparateBatch() {
        createAssembler(createSettingsBuilder(), true);
        addMessages("x".repeat(3 << 20), "x".repeat(1 << 20), "x", "x".repeat(5 << 20), "x");

        assertThat(executeTasks().stream().map(List::size)).containsExactly(2, 1, 1, 1);
    }

    @Test
    void headersCountTowardsByteLimit() {
        createAssembler(createSettingsBuilder().batchSize(1000), true);
        MessageBody body = new MessageBody(Map.of("h", "x".repeat(8191)), new byte[0]);
        for (int i = 0; i < 600; i++) {
            batchAssembler.addSequence(List.of(fixture.createAttempt(
                    fixture.createClaim("lease", 1, "a", AttemptHistory.NONE).withBody(body))));
        }

        assertThat(executeTasks().stream().map(List::size)).containsExactly(512, 88);
    }

    @Test
    void messagesAtSameIndexOfTheirSequencesShareBatchUnlessBatchOfOne() {
        createAssembler(createSettingsBuilder(), true);
        for (List<String> payloads : List.of(List.of("a1", "a2", "a3"), List.of("b1", "b2", "b3"), List.of("c1"))) {
            batchAssembler.addSequence(payloads.stream()
                    .map(payload ->
                            fixture.createAttempt(payload, AttemptHistory.NONE.withBatchOfOne(payload.equals("a2"))))
                    .toList());
        }

        assertThat(executeTasks())
                .containsExactly(List.of("a1", "b1", "c1"), List.of("a2"), List.of("b2"), List.of("a3", "b3"));
    }

    @Test
    void requeuedMessagesAreNotExecuted() {
        createAssembler(createSettingsBuilder().batchSize(2).batchWait(Duration.ofHours(1)), true);
        addMessages("a", "b", "c");

        assertThat(batchAssembler.requeueAll())
                .hasSize(3)
                .allMatch(attempt -> attempt.getSettlement().disposition() == Disposition.REQUEUE);
        assertThat(executeTasks()).isEmpty();
    }
}
