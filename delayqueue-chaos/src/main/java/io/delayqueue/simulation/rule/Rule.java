package io.delayqueue.simulation.rule;

import io.delayqueue.simulation.event.Event;

/** A guarantee that is checked against the events of one scenario. */
interface Rule {

    void checkHistory(History history, Reporter reporter);

    /** Receives a rule's violations. */
    interface Reporter {

        void reportViolation(String description, Event... evidence);
    }
}
