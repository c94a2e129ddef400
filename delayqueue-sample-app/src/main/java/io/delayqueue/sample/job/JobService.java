package io.delayqueue.sample.job;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueService;
import io.delayqueue.FinishedMessage;
import io.delayqueue.MessageSummary;
import io.delayqueue.Outcome;
import io.delayqueue.ScheduleSummary;
import java.time.Clock;
import java.time.ZoneId;
import java.util.List;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.server.ResponseStatusException;

/** Changes a job's row and its schedule in one transaction. An invalid cron expression changes neither. */
@Service
@RequiredArgsConstructor
class JobService {

    private static final int MAX_CRON_LENGTH = 200;

    private final JobRepository jobs;
    private final DelayQueueService delayQueue;
    private final DelayQueueAdmin admin;
    private final Clock clock;

    /** A row with its state in Redis. {@code schedule} is null if the series has ended, or Redis has lost it. */
    record JobStatus(Job job, @Nullable ScheduleSummary schedule) {}

    @Transactional
    void createJob(String name, Job.Task task, String cron, ZoneId zone) {
        if (!name.matches("[\\w-]{1,64}")) {
            throw new IllegalArgumentException("The name must be 1 to 64 letters, digits, underscores or hyphens");
        }
        Job job = new Job(name, task, checkCronLength(cron), zone.getId(), false, clock.instant());
        jobs.insert(job);
        delayQueue.schedule(Job.QUEUE, job.toMessage());
    }

    @Transactional
    void changeCron(String name, String cron) {
        jobs.updateCron(name, checkCronLength(cron));
        jobs.advanceCheckpoint(name, clock.instant());
        delayQueue.schedule(Job.QUEUE, lockJob(name).toMessage());
    }

    /** The admin call takes effect immediately, so it comes last: if it throws, the row's update is rolled back. */
    @Transactional
    void setPaused(String name, boolean paused) {
        lockJob(name);
        jobs.updatePaused(name, paused);
        if (paused) {
            admin.pauseSchedule(Job.QUEUE, name);
        } else {
            admin.resumeSchedule(Job.QUEUE, name);
        }
    }

    @Transactional
    void deleteJob(String name) {
        lockJob(name);
        jobs.delete(name);
        delayQueue.cancel(Job.QUEUE, name);
    }

    void runNow(String name) {
        if (admin.runNow(Job.QUEUE, getJob(name).name()) == Outcome.NOT_FOUND) {
            throw new ResponseStatusException(
                    HttpStatus.CONFLICT, "The job has no schedule: it has ended, or has not been restored yet.");
        }
    }

    List<FinishedMessage> getRunLog(String name) {
        return admin.history(Job.QUEUE, getJob(name).name()).finished();
    }

    JobStatus getStatus(String name) {
        return toStatus(getJob(name));
    }

    List<JobStatus> listStatuses() {
        return jobs.findAll().stream().map(this::toStatus).toList();
    }

    private JobStatus toStatus(Job job) {
        return new JobStatus(
                job,
                delayQueue
                        .find(Job.QUEUE, job.name())
                        .map(MessageSummary::schedule)
                        .orElse(null));
    }

    private Job getJob(String name) {
        return jobs.findByName(name).orElseThrow(JobService::createNotFoundException);
    }

    private Job lockJob(String name) {
        return jobs.findByNameForUpdate(name).orElseThrow(JobService::createNotFoundException);
    }

    private static String checkCronLength(String cron) {
        if (cron.length() > MAX_CRON_LENGTH) {
            throw new IllegalArgumentException(
                    "The cron expression must be at most " + MAX_CRON_LENGTH + " characters");
        }
        return cron;
    }

    private static ResponseStatusException createNotFoundException() {
        return new ResponseStatusException(HttpStatus.NOT_FOUND, "There is no job with this name.");
    }
}
