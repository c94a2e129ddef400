package io.delayqueue.sample.job;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.MessageSummary;
import io.delayqueue.spring.Recurring;
import java.time.Duration;
import java.util.function.Consumer;
import lombok.RequiredArgsConstructor;
import org.springframework.stereotype.Component;
import org.springframework.transaction.support.TransactionTemplate;

/** Restores the schedules that Redis has lost from the job table. It changes none that matches its row. */
@Component
@RequiredArgsConstructor
final class JobRestorer {

    /** Keeps a paused job from running between the restoration of its schedule and that of its pause. */
    private static final Duration PAUSED_JOB_DELAY = Duration.ofMinutes(1);

    private final JobRepository jobs;
    private final DelayQueueService delayQueue;
    private final DelayQueueAdmin admin;
    private final TransactionTemplate transaction;

    /**
     * Runs within ten seconds after Redis has lost its data: the starter then registers this method again, and its first
     * run is due immediately. Later runs repair a partial loss, such as a restart from an old snapshot.
     */
    @Recurring(name = "restore-jobs", every = "${jobs.restore-interval:10m}")
    void restoreSchedules() {
        for (Job job : jobs.findAll()) {
            // Two transactions, since a schedule can be paused only after its transaction has committed.
            runWithRowLock(job.name(), this::restoreSchedule);
            runWithRowLock(job.name(), this::restorePause);
        }
    }

    private void restoreSchedule(Job job) {
        boolean matchesRow = delayQueue
                .find(Job.QUEUE, job.name())
                .map(MessageSummary::schedule)
                .filter(schedule -> schedule.rule().equals(job.toRule().toString()))
                .isPresent();
        if (!matchesRow) {
            // Fire times since the checkpoint count as missed, so the misfire policy runs the latest of them.
            DelayedMessage message = job.toMessage();
            delayQueue.schedule(
                    Job.QUEUE,
                    job.paused()
                            ? message.after(PAUSED_JOB_DELAY)
                            : message.at(job.checkpoint().plusMillis(1)));
        }
    }

    /** Never resumes a job, which an operator may have paused in the dashboard. */
    private void restorePause(Job job) {
        if (job.paused()) {
            admin.pauseSchedule(Job.QUEUE, job.name());
        }
    }

    /** Reads the row again under its lock, so that a concurrent edit or deletion is not undone. */
    private void runWithRowLock(String name, Consumer<Job> action) {
        transaction.executeWithoutResult(
                status -> jobs.findByNameForUpdate(name).ifPresent(action));
    }
}
