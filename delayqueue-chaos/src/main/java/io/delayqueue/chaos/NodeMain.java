package io.delayqueue.chaos;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.delayqueue.DelayQueueEvent;
import io.delayqueue.QueueSettings;
import io.delayqueue.RateLimit;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.engine.EngineBuilder;
import io.delayqueue.redis.RedisSettings;
import io.delayqueue.redis.RedisStore;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.redisson.api.RedissonClient;

/** The main class of a node under test: a producer or consumer JVM that reads {@link ControlCommand}s from stdin. */
public final class NodeMain {

    static final String QUEUE = "chaos";
    static final String DOWNSTREAM_QUEUE = "downstream";
    static final String ORDERED_QUEUE = "ordered";
    static final String LIMITED_QUEUE = "limited";
    static final String READY_PREFIX = "ready, clock readings: ";
    static final String STANDBY_LINE = "on standby";
    static final String STANDBY_COMMAND = "standby";
    static final String START_COMMAND = "start";
    static final String STOP_COMMAND = "stop";
    static final Duration LEASE = Duration.ofSeconds(3);
    /** The exit code of {@link #haltJvm}. */
    static final int HALT_EXIT_CODE = 99;

    private static final String REDISSON_THREAD_PREFIX = "redisson";

    enum Role {
        PRODUCER,
        CONSUMER
    }

    private NodeMain() {}

    /** Arguments: role, node id, event log file, seed, messages per second, topology, Redis addresses. */
    public static void main(String[] args) throws IOException, InterruptedException {
        Thread.setDefaultUncaughtExceptionHandler(NodeMain::onUncaughtException);
        EventLogWriter eventLog = new EventLogWriter(Path.of(args[2]));
        Topology topology = Topology.valueOf(args[5]);
        RedissonClient redisson = topology.createClient(args[6]);
        int nodeId = Integer.parseInt(args[1]);
        BufferedReader commandReader = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        String command = commandReader.readLine();
        if (STANDBY_COMMAND.equals(command)) {
            JvmWarmUp.consumeMessages(createEngineBuilder(redisson, topology), nodeId);
            System.out.println(STANDBY_LINE);
            command = commandReader.readLine();
        }
        if (!START_COMMAND.equals(command)) {
            System.exit(0);
        }
        EngineBuilder builder = createEngineBuilder(redisson, topology);
        boolean isConsumer = Role.valueOf(args[0]) == Role.CONSUMER;
        if (isConsumer) {
            for (String queueCode : List.of(QUEUE, DOWNSTREAM_QUEUE, ORDERED_QUEUE, LIMITED_QUEUE)) {
                builder.handler(Integer.class, new RecordingHandler(queueCode, eventLog));
            }
            builder.listener(event -> {
                if (event instanceof DelayQueueEvent.Expired) {
                    eventLog.writeEntry(EventLogEntry.Kind.EXPIRED, Long.parseLong(event.id()), 0, 0, 0);
                }
            });
        }
        try (DelayQueueEngine engine = builder.build()) {
            engine.start();
            RecordingProducer producer = new RecordingProducer(engine, eventLog, nodeId);
            Workload workload = new Workload(producer);
            if (!isConsumer) {
                workload.start(Long.parseLong(args[3]), Integer.parseInt(args[4]));
            }
            System.out.println(READY_PREFIX + System.currentTimeMillis() + " "
                    + Instant.now().toEpochMilli());
            executeCommands(commandReader, producer);
            workload.stop();
        }
        // Redisson's own shutdown takes seconds, and is not under test.
        System.exit(0);
    }

    private static EngineBuilder createEngineBuilder(RedissonClient redisson, Topology topology) {
        RedisSettings redisSettings = RedisSettings.DEFAULTS.toBuilder()
                .replicas(topology.replicaCount)
                .build();
        QueueSettings.QueueSettingsBuilder settingsBuilder =
                QueueSettings.DEFAULTS.toBuilder().concurrency(8).lease(LEASE).partitions(topology.partitionCount);
        // Enough retries that interrupts and heap exhaustion cause no dead letters.
        QueueSettings mainSettings = settingsBuilder
                .retryDelays(Collections.nCopies(50, Duration.ofMillis(100)))
                .build();
        QueueSettings downstreamSettings = settingsBuilder
                .concurrency(32)
                .retryDelays(List.of(Duration.ofSeconds(1)))
                .rateLimit(new RateLimit(20_000, Duration.ofSeconds(1)))
                .build();
        QueueSettings orderedSettings = mainSettings.toBuilder().partitions(1).build();
        QueueSettings limitedSettings = orderedSettings.toBuilder()
                .groupConcurrency(GroupScenario.CONCURRENCY_LIMIT)
                .groupRateLimit(new RateLimit(100, Duration.ofSeconds(1)))
                .build();
        return DelayQueueEngine.builder(new RedisStore(redisson, redisSettings))
                .queue(QUEUE, mainSettings)
                .queue(DOWNSTREAM_QUEUE, downstreamSettings)
                .queue(ORDERED_QUEUE, orderedSettings)
                .queue(LIMITED_QUEUE, limitedSettings);
    }

    private static void executeCommands(BufferedReader reader, RecordingProducer producer)
            throws IOException, InterruptedException {
        for (String line = reader.readLine(); line != null && !line.equals(STOP_COMMAND); line = reader.readLine()) {
            ControlCommand command = ControlCommand.valueOf(line);
            command.execute(producer);
            System.out.println(command.getCompletionLine());
        }
    }

    /** Halts the JVM if a Redisson thread dies of OutOfMemoryError, because Redisson does not replace the thread. */
    private static void onUncaughtException(Thread thread, Throwable error) {
        boolean isClientBroken =
                error instanceof OutOfMemoryError && thread.getName().startsWith(REDISSON_THREAD_PREFIX);
        while (true) {
            try {
                System.out.println("Uncaught exception in thread " + thread.getName());
                error.printStackTrace(System.out);
                if (isClientBroken) {
                    haltJvm();
                }
                return;
            } catch (OutOfMemoryError ignored) {
                LockSupport.parkNanos(50_000_000);
            }
        }
    }

    /** Simulates a crash: exits without running shutdown hooks. */
    static void haltJvm() {
        Runtime.getRuntime().halt(HALT_EXIT_CODE);
    }
}
