package io.delayqueue.sample.job;

import io.delayqueue.DelayedMessage;
import io.delayqueue.Repeat;
import java.time.Instant;
import java.time.ZoneId;

/**
 * A row of the job table. Its {@code name} is the id of its schedule.
 *
 * @param cron an expression in Quartz's dialect
 * @param checkpoint the time after which a restored schedule starts: that of the last successful run, or of the last
 *     change of {@code cron}
 */
record Job(String name, Task task, String cron, String zone, boolean paused, Instant checkpoint) {

    static final String QUEUE = "job";

    /** What a job does. */
    enum Task {
        DELETE_SENT_REMINDERS,
        /** Shows how failures appear in the run log and the dashboard. */
        ALWAYS_FAIL
    }

    Repeat toRule() {
        return Repeat.quartzCron(cron, ZoneId.of(zone));
    }

    DelayedMessage toMessage() {
        return DelayedMessage.of(name).id(name).repeat(toRule());
    }
}
