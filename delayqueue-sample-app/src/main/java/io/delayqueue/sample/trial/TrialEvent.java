package io.delayqueue.sample.trial;

/** An event of a free trial. The interface is sealed, so each subtype is deserialized without Jackson annotations. */
sealed interface TrialEvent {

    String trialId();

    record Welcome(String trialId, String name) implements TrialEvent {}

    record EndsSoon(String trialId, int daysLeft) implements TrialEvent {}

    record Ended(String trialId) implements TrialEvent {}
}
