package io.delayqueue.chaos;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.zaxxer.hikari.HikariDataSource;
import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueService;
import io.delayqueue.Delivery;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.util.function.Consumer;
import javax.sql.DataSource;
import lombok.RequiredArgsConstructor;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;
import org.springframework.jdbc.core.JdbcTemplate;

/**
 * The main class of a {@link DatabaseRun}'s node: a Spring Boot application that uses the starter. A producer has a
 * database and no handler, and the consumer has a handler and no database. Both read commands from stdin.
 */
public final class SpringNodeMain {

    static final String READY_LINE = "application is ready";
    static final String RESUME_COMMAND = "resume workload";
    static final String PAUSE_COMMAND = "pause workload";
    static final String PAUSED_LINE = "workload is paused";
    static final String RESUME_THREAD_COMMAND = "resume thread";

    @EnableAutoConfiguration
    static class ProducerConfiguration {

        @Bean
        HikariDataSource dataSource(Environment environment) {
            HikariDataSource dataSource = new HikariDataSource();
            dataSource.setJdbcUrl(environment.getRequiredProperty("spring.datasource.url"));
            dataSource.setMaximumPoolSize(6);
            return dataSource;
        }

        @Bean
        BreakpointTransactionManager transactionManager(DataSource dataSource) {
            return new BreakpointTransactionManager(dataSource);
        }
    }

    // Boot 4 has this auto-configuration in a module that is not on the class path.
    @EnableAutoConfiguration(excludeName = "org.springframework.boot.autoconfigure.jdbc.DataSourceAutoConfiguration")
    static class ConsumerConfiguration {

        @Bean
        DeliveryRecorder deliveryRecorder(Environment environment) throws IOException {
            return new DeliveryRecorder(openEventLog(environment));
        }
    }

    /** Logs each delivery with its requested time, which tells a reschedule from the original schedule. */
    @RequiredArgsConstructor
    static final class DeliveryRecorder implements DelayQueueHandler<Integer> {

        private final EventLogWriter eventLog;

        @Override
        public String queueCode() {
            return NodeMain.QUEUE;
        }

        @Override
        public void execute(Integer payload, Delivery delivery) {
            long messageId = Long.parseLong(delivery.id());
            long requestedMicros = delivery.scheduledFor().toEpochMilli() * 1000;
            if (delivery.inDoubt()) {
                eventLog.writeEntry(EventLogEntry.Kind.IN_DOUBT, messageId, 0, requestedMicros, 0);
            }
            eventLog.writeEntry(EventLogEntry.Kind.ATTEMPT_STARTED, messageId, 0, requestedMicros, delivery.attempt());
        }
    }

    private SpringNodeMain() {}

    /** Arguments: the role, then Spring's options, which include {@code --chaos.event-log}. */
    public static void main(String[] args) throws IOException {
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace(System.out);
            NodeMain.haltJvm();
        });
        boolean isProducer = NodeMain.Role.valueOf(args[0]) == NodeMain.Role.PRODUCER;
        ConfigurableApplicationContext context = new SpringApplicationBuilder(
                        isProducer ? ProducerConfiguration.class : ConsumerConfiguration.class)
                .run(args);
        Consumer<String> commandHandler = isProducer ? startWorkload(context) : command -> {};
        System.out.println(READY_LINE);
        new BufferedReader(new InputStreamReader(System.in, UTF_8))
                .lines()
                .takeWhile(line -> !line.equals(NodeMain.STOP_COMMAND))
                .forEach(commandHandler);
        System.exit(0);
    }

    /** Returns the handler of the producer's commands. The name of a {@link CommitStep} sets a breakpoint. */
    private static Consumer<String> startWorkload(ConfigurableApplicationContext context) throws IOException {
        Environment environment = context.getEnvironment();
        BreakpointTransactionManager transactionManager = context.getBean(BreakpointTransactionManager.class);
        DatabaseWorkload workload = new DatabaseWorkload(
                context.getBean(DelayQueueService.class),
                transactionManager,
                new JdbcTemplate(context.getBean(DataSource.class)),
                openEventLog(environment),
                environment.getRequiredProperty("chaos.node-id", Integer.class),
                environment.getRequiredProperty("chaos.ordered", Boolean.class));
        workload.start();
        return command -> {
            switch (command) {
                case RESUME_COMMAND -> workload.resume();
                case PAUSE_COMMAND -> {
                    workload.pause();
                    System.out.println(PAUSED_LINE);
                }
                case RESUME_THREAD_COMMAND -> transactionManager.resumeThread();
                default -> transactionManager.setBreakpoint(CommitStep.valueOf(command));
            }
        };
    }

    private static EventLogWriter openEventLog(Environment environment) throws IOException {
        return new EventLogWriter(Path.of(environment.getRequiredProperty("chaos.event-log")));
    }
}
