package io.delayqueue.internal.spring.telemetry;

import io.delayqueue.ConsumerStatus;
import io.delayqueue.FeedStatus;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.engine.Engine;
import io.delayqueue.internal.support.JobStatus;
import io.delayqueue.internal.support.LogSanitizer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * The health of the engine's consumers, feeds, jobs and transaction logs, independent of Spring Boot's health types, which
 * differ between 3.5 and 4. Creating a report sends no request to Redis.
 */
record HealthReport(String status, Map<String, Object> details) {

    static HealthReport of(DelayQueueEngine engine) {
        return of(
                engine.status(),
                engine.feedStatus(),
                Engine.getTransactionLogs(engine).getProblems(),
                Engine.unwrap(engine).getJobStatuses().getStatuses());
    }

    static HealthReport of(
            List<ConsumerStatus> consumers,
            List<FeedStatus> feeds,
            List<String> logProblems,
            Map<String, JobStatus> jobs) {
        Map<String, String> consumerDetails = new LinkedHashMap<>();
        consumers.forEach(consumer -> consumerDetails.put(consumer.queueCode(), describeConsumer(consumer)));
        Map<String, String> feedDetails = new LinkedHashMap<>();
        feeds.forEach(feed -> feedDetails.put(
                feed.queueCode() + "/" + feed.feed(), Objects.requireNonNullElse(feed.problem(), "started")));
        boolean healthy = consumers.stream().allMatch(ConsumerStatus::healthy)
                && feeds.stream().allMatch(FeedStatus::healthy)
                && logProblems.isEmpty();
        Map<String, Object> details = new TreeMap<>(Map.of("consumers", consumerDetails, "feeds", feedDetails));
        if (!logProblems.isEmpty()) {
            details.put("transactionLog", logProblems);
        }
        if (!jobs.isEmpty()) {
            Map<String, String> jobDetails = new LinkedHashMap<>();
            jobs.forEach((name, job) -> jobDetails.put(name, describeJob(job)));
            details.put("jobs", jobDetails);
        }
        if (!healthy) {
            return new HealthReport("DOWN", details);
        }
        // The problem of one schedule affects all instances at once, and outlasts a restart, so DOWN could take the
        // whole application out of service. Spring Boot ignores DEGRADED in the overall status.
        boolean degraded = consumers.stream().anyMatch(consumer -> consumer.unreadableRule() != null)
                || jobs.values().stream().anyMatch(job -> job.problem() != null);
        return new HealthReport(degraded ? "DEGRADED" : "UP", details);
    }

    private static String describeJob(JobStatus job) {
        String stateName = job.state().name().toLowerCase(Locale.ROOT).replace('_', ' ');
        return job.problem() == null ? stateName : stateName + ": " + job.problem();
    }

    private static String describeConsumer(ConsumerStatus consumer) {
        List<String> errors = new ArrayList<>();
        if (consumer.stalled()) {
            errors.add("stalled");
        }
        if (consumer.stuckHandlers() > 0) {
            errors.add("handlers stuck past their timeout: " + consumer.stuckHandlers()
                    + consumer.longestStuckHandlers().stream()
                            .map(handler -> ", " + LogSanitizer.quote(handler.id()) + " running for "
                                    + handler.runningTime().toSeconds() + " s")
                            .collect(Collectors.joining()));
        }
        if (consumer.unreadableRule() != null) {
            errors.add("postponing a schedule for another instance: " + consumer.unreadableRule());
        }
        if (consumer.outage() != null) {
            errors.add("cut off from Redis: " + consumer.outage());
        }
        if (errors.isEmpty()) {
            return consumer.started() ? "started" : "not started";
        }
        return String.join("; ", errors);
    }
}
