package io.delayqueue.sample.job;

import io.delayqueue.FinishedMessage;
import io.delayqueue.sample.job.JobService.JobStatus;
import java.time.ZoneId;
import java.util.List;
import lombok.RequiredArgsConstructor;
import org.springframework.dao.DuplicateKeyException;
import org.springframework.http.HttpStatus;
import org.springframework.http.ProblemDetail;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequestMapping("/jobs")
@RequiredArgsConstructor
final class JobController {

    private final JobService jobService;
    private final JobRestorer jobRestorer;

    @GetMapping
    List<JobStatus> listJobs() {
        return jobService.listStatuses();
    }

    @PostMapping
    JobStatus createJob(
            @RequestParam String name,
            @RequestParam(defaultValue = "DELETE_SENT_REMINDERS") Job.Task task,
            @RequestParam String cron,
            @RequestParam(defaultValue = "UTC") ZoneId zone) {
        jobService.createJob(name, task, cron, zone);
        return getJob(name);
    }

    @GetMapping("/{name}")
    JobStatus getJob(@PathVariable String name) {
        return jobService.getStatus(name);
    }

    @PostMapping("/{name}/cron")
    JobStatus changeCron(@PathVariable String name, @RequestParam String cron) {
        jobService.changeCron(name, cron);
        return getJob(name);
    }

    @PostMapping("/{name}/pause")
    JobStatus pauseJob(@PathVariable String name) {
        jobService.setPaused(name, true);
        return getJob(name);
    }

    @PostMapping("/{name}/resume")
    JobStatus resumeJob(@PathVariable String name) {
        jobService.setPaused(name, false);
        return getJob(name);
    }

    @PostMapping("/{name}/run")
    JobStatus runJobNow(@PathVariable String name) {
        jobService.runNow(name);
        return getJob(name);
    }

    @PostMapping("/{name}/delete")
    void deleteJob(@PathVariable String name) {
        jobService.deleteJob(name);
    }

    @GetMapping("/{name}/log")
    List<FinishedMessage> getRunLog(@PathVariable String name) {
        return jobService.getRunLog(name);
    }

    @PostMapping("/restore")
    List<JobStatus> restoreSchedules() {
        jobRestorer.restoreSchedules();
        return listJobs();
    }

    @ExceptionHandler(DuplicateKeyException.class)
    ProblemDetail handleDuplicateName() {
        return ProblemDetail.forStatusAndDetail(HttpStatus.CONFLICT, "A job with this name exists.");
    }
}
