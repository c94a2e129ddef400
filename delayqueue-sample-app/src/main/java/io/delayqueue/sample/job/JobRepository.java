package io.delayqueue.sample.job;

import java.time.Instant;
import java.util.List;
import java.util.Optional;
import lombok.RequiredArgsConstructor;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Repository;

@Repository
@RequiredArgsConstructor
class JobRepository {

    private final JdbcClient jdbc;

    void insert(Job job) {
        jdbc.sql("insert into jobs (name, task, cron, zone, paused, checkpoint) values (?, ?, ?, ?, ?, ?)")
                .params(job.name(), job.task().name(), job.cron(), job.zone(), job.paused(), job.checkpoint())
                .update();
    }

    void updateCron(String name, String cron) {
        jdbc.sql("update jobs set cron = ? where name = ?").params(cron, name).update();
    }

    void updatePaused(String name, boolean paused) {
        jdbc.sql("update jobs set paused = ? where name = ?")
                .params(paused, name)
                .update();
    }

    void advanceCheckpoint(String name, Instant checkpoint) {
        jdbc.sql("update jobs set checkpoint = ? where name = ? and checkpoint < ?")
                .params(checkpoint, name, checkpoint)
                .update();
    }

    void delete(String name) {
        jdbc.sql("delete from jobs where name = ?").param(name).update();
    }

    List<Job> findAll() {
        return jdbc.sql("select * from jobs order by name").query(Job.class).list();
    }

    Optional<Job> findByName(String name) {
        return jdbc.sql("select * from jobs where name = ?")
                .param(name)
                .query(Job.class)
                .optional();
    }

    /** Locks the row until the transaction ends, so that the table and Redis apply changes in the same order. */
    Optional<Job> findByNameForUpdate(String name) {
        return jdbc.sql("select * from jobs where name = ? for update")
                .param(name)
                .query(Job.class)
                .optional();
    }
}
