package io.delayqueue.sample.job;

import io.delayqueue.Delivery;
import io.delayqueue.GiveUpException;
import io.delayqueue.spring.DelayQueueListener;
import lombok.RequiredArgsConstructor;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Component;
import org.springframework.transaction.annotation.Transactional;

@Component
@RequiredArgsConstructor
class JobHandler {

    private final JobRepository jobs;
    private final JdbcClient jdbc;

    /** The checkpoint commits with the task's changes, so a restored schedule does not repeat this run. */
    @DelayQueueListener(Job.QUEUE)
    @Transactional
    void runJob(String name, Delivery delivery) {
        jobs.findByName(name).ifPresent(job -> {
            switch (job.task()) {
                case DELETE_SENT_REMINDERS ->
                    jdbc.sql("delete from reminders where sent").update();
                case ALWAYS_FAIL -> throw new GiveUpException("The task ALWAYS_FAIL has failed");
            }
            jobs.advanceCheckpoint(name, delivery.scheduledFor());
        });
    }
}
