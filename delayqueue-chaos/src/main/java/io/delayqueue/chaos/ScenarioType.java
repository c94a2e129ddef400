package io.delayqueue.chaos;

import java.util.function.Function;

/**
 * The usage patterns that the harness exercises, each with its own range of message ids and its own invariants. To add
 * one, implement {@link Scenario} and add a constant here.
 */
// Ordinals are written and read by the same build, and the factories are stateless.
@SuppressWarnings({"EnumOrdinal", "ImmutableEnumChecker"})
enum ScenarioType {
    BASIC_SCHEDULE(NodeMain.QUEUE, scenarioType -> new BasicScheduleScenario()),
    TRANSACTION(NodeMain.QUEUE, scenarioType -> new TransactionScenario()),
    DOWNSTREAM_OUTAGE(NodeMain.DOWNSTREAM_QUEUE, scenarioType -> new DownstreamOutageScenario()),
    SLOW_HANDLER(NodeMain.QUEUE, scenarioType -> new SlowHandlerScenario()),
    POISON_MESSAGE(NodeMain.QUEUE, scenarioType -> new PoisonMessageScenario()),
    RECURRING(NodeMain.QUEUE, scenarioType -> new RecurringScenario()),
    EXPIRY(NodeMain.QUEUE, scenarioType -> new ExpiryScenario()),
    DEBOUNCE(NodeMain.QUEUE, scenarioType -> new DebounceScenario()),
    ORDERED_GROUPS(NodeMain.ORDERED_QUEUE, scenarioType -> new GroupScenario(scenarioType, 1)),
    LIMITED_GROUPS(
            NodeMain.LIMITED_QUEUE, scenarioType -> new GroupScenario(scenarioType, GroupScenario.CONCURRENCY_LIMIT));

    private static final long IDS_PER_NODE = 1_000_000_000L;
    private static final long IDS_PER_SCENARIO = 10_000 * IDS_PER_NODE;

    final String queueCode;

    private final Function<ScenarioType, Scenario> scenarioFactory;

    ScenarioType(String queueCode, Function<ScenarioType, Scenario> scenarioFactory) {
        this.queueCode = queueCode;
        this.scenarioFactory = scenarioFactory;
    }

    /** Returns a message id that encodes this scenario type and {@code producerId}. */
    long toMessageId(int producerId, long sequence) {
        return ordinal() * IDS_PER_SCENARIO + producerId * IDS_PER_NODE + sequence;
    }

    static ScenarioType fromMessageId(long messageId) {
        return values()[(int) (messageId / IDS_PER_SCENARIO)];
    }

    static int getProducerId(long messageId) {
        return (int) (messageId % IDS_PER_SCENARIO / IDS_PER_NODE);
    }

    Scenario createScenario() {
        return scenarioFactory.apply(this);
    }
}
