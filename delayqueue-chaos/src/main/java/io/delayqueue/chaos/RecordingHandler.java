package io.delayqueue.chaos;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.Delivery;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;

/** Delegates each attempt to the message's {@link Scenario}, and writes its start and end to the event log. */
final class RecordingHandler implements DelayQueueHandler<Integer> {

    private final String queueCode;
    private final EventLogWriter eventLog;
    private final Map<ScenarioType, Scenario> scenarios = new EnumMap<>(ScenarioType.class);

    RecordingHandler(String queueCode, EventLogWriter eventLog) {
        this.queueCode = queueCode;
        this.eventLog = eventLog;
        for (ScenarioType scenarioType : ScenarioType.values()) {
            scenarios.put(scenarioType, scenarioType.createScenario());
        }
    }

    @Override
    public String queueCode() {
        return queueCode;
    }

    @Override
    public void execute(Integer payload, Delivery delivery) throws InterruptedException {
        long messageId = Long.parseLong(delivery.id());
        Scenario scenario = Objects.requireNonNull(scenarios.get(ScenarioType.fromMessageId(messageId)));
        int revision = scenario.getRevision(payload, delivery);
        long dueMicros = delivery.dueAt().toEpochMilli() * 1000;
        if (delivery.inDoubt()) {
            eventLog.writeEntry(EventLogEntry.Kind.IN_DOUBT, messageId, revision, dueMicros, 0);
        }
        eventLog.writeEntry(EventLogEntry.Kind.ATTEMPT_STARTED, messageId, revision, dueMicros, delivery.attempt());
        EventLogEntry.Kind endKind = EventLogEntry.Kind.ATTEMPT_FAILED;
        try {
            scenario.handleMessage(messageId, delivery);
            endKind = EventLogEntry.Kind.ATTEMPT_SUCCEEDED;
        } finally {
            eventLog.writeEntry(endKind, messageId, revision, dueMicros, delivery.attempt());
        }
    }
}
