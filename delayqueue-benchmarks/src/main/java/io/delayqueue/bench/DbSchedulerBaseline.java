package io.delayqueue.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.kagkarlsson.scheduler.Scheduler;
import com.github.kagkarlsson.scheduler.SchedulerClient;
import com.github.kagkarlsson.scheduler.event.AbstractSchedulerListener;
import com.github.kagkarlsson.scheduler.serializer.Serializer;
import com.github.kagkarlsson.scheduler.task.ExecutionComplete;
import com.github.kagkarlsson.scheduler.task.Task;
import com.github.kagkarlsson.scheduler.task.TaskInstance;
import com.github.kagkarlsson.scheduler.task.helper.ScheduleAndData;
import com.github.kagkarlsson.scheduler.task.helper.Tasks;
import com.github.kagkarlsson.scheduler.task.schedule.CronSchedule;
import com.github.kagkarlsson.scheduler.task.schedule.Schedule;
import com.zaxxer.hikari.HikariDataSource;
import io.delayqueue.testbed.DatabaseServer;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import org.springframework.jdbc.core.JdbcTemplate;

/**
 * Runs recurring tasks on db-scheduler in its fastest configuration: lock-and-fetch polling, cached cron parsing, and
 * an unlogged PostgreSQL table.
 */
final class DbSchedulerBaseline implements AutoCloseable {

    private static final Map<String, Schedule> SCHEDULES_BY_CRON = new ConcurrentHashMap<>();

    private final DatabaseServer postgres = DatabaseServer.startPostgres(
            "fsync=off", "synchronous_commit=off", "shared_buffers=512MB", "autovacuum=off");
    private final HikariDataSource dataSource = new HikariDataSource();
    private final JdbcTemplate jdbc = new JdbcTemplate(dataSource);
    private final Task<TaskData> task =
            Tasks.recurringWithPersistentSchedule("bench", TaskData.class).execute((instance, context) -> {});
    private final int taskCount;

    record TaskData(String cron, String payload) implements ScheduleAndData {

        @Override
        public Schedule getSchedule() {
            return SCHEDULES_BY_CRON.computeIfAbsent(cron, text -> new CronSchedule(text, RecurringBenchmark.ZONE));
        }

        @Override
        public Object getData() {
            return payload;
        }
    }

    private static final class TextSerializer implements Serializer {

        @Override
        public byte[] serialize(Object data) {
            TaskData taskData = (TaskData) data;
            return (taskData.cron() + "|" + taskData.payload()).getBytes(UTF_8);
        }

        @Override
        public <T> T deserialize(Class<T> type, byte[] bytes) {
            String text = new String(bytes, UTF_8);
            int separatorIndex = text.indexOf('|');
            return type.cast(new TaskData(text.substring(0, separatorIndex), text.substring(separatorIndex + 1)));
        }
    }

    DbSchedulerBaseline(MessageSet messageSet) {
        taskCount = messageSet.count();
        dataSource.setJdbcUrl(postgres.getJdbcUrl());
        dataSource.setMaximumPoolSize(20);
        // Only the index that polling needs, since each additional index slows every update.
        jdbc.execute("""
                create unlogged table scheduled_tasks (
                  task_name text, task_instance text, primary key (task_name, task_instance),
                  execution_time timestamptz not null, version bigint not null, priority smallint, task_data bytea,
                  picked boolean not null, picked_by text, last_heartbeat timestamptz,
                  last_success timestamptz, last_failure timestamptz, consecutive_failures int
                ) with (fillfactor = 50);
                create index on scheduled_tasks (execution_time)""");
        TaskData taskData = new TaskData(
                RecurringBenchmark.toDailyCron(Instant.now().minus(DelayQueueAdapter.HOUR)),
                messageSet.createPayload());
        SchedulerClient.Builder.create(dataSource, task)
                .serializer(new TextSerializer())
                .build()
                .scheduleBatch(
                        IntStream.range(0, taskCount)
                                .<TaskInstance<?>>mapToObj(i -> task.instance(messageSet.getId(i), taskData))
                                .toList(),
                        Instant.now());
    }

    /** Makes all tasks due, then returns the time from the scheduler's start until the last task is rescheduled. */
    Duration timeDrain() {
        jdbc.execute("update scheduled_tasks set execution_time = now()");
        jdbc.execute("vacuum (full, analyze) scheduled_tasks");
        LongAdder completedCount = new LongAdder();
        Scheduler scheduler = Scheduler.create(dataSource, task)
                .serializer(new TextSerializer())
                .threads(16)
                .pollUsingLockAndFetch(4, 20)
                .pollingInterval(Duration.ofMillis(100))
                .addSchedulerListener(new AbstractSchedulerListener() {
                    @Override
                    public void onExecutionComplete(ExecutionComplete completion) {
                        completedCount.increment();
                    }
                })
                .build();
        Duration elapsed = LoadGenerator.measureDuration(() -> {
            scheduler.start();
            LoadGenerator.waitUntil(() -> completedCount.sum() >= taskCount);
        });
        scheduler.stop();
        Integer rescheduledCount =
                jdbc.queryForObject("select count(*) from scheduled_tasks where execution_time > now()", Integer.class);
        Comparisons.requireTrue(
                rescheduledCount != null && rescheduledCount == taskCount,
                "db-scheduler rescheduled " + taskCount + " tasks, but rescheduledCount is " + rescheduledCount);
        return elapsed;
    }

    @Override
    public void close() {
        dataSource.close();
        postgres.close();
    }
}
