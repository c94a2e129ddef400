package io.delayqueue.bench;

import java.time.Duration;
import java.util.function.IntConsumer;

/** Runs the benchmark's workloads on one library. Each {@code time...} method returns the elapsed time. */
interface QueueAdapter extends AutoCloseable {

    String getName();

    /** Schedules each message with one blocking call, from {@code callerCount} concurrent callers, due in an hour. */
    Duration timeSchedule(MessageSet messageSet, int callerCount);

    /** Schedules the messages with the library's fastest bulk API, due in one hour or more. */
    Duration timeBulkSchedule(MessageSet messageSet);

    /** Schedules each message with one call, without waiting for the previous call's reply. */
    default Duration timePipelinedSchedule(MessageSet messageSet) {
        return timeSchedule(messageSet, 1000);
    }

    /** Stores the messages, and returns when all are due. No consumer is running. */
    void createDueBacklog(MessageSet messageSet);

    /** Times from starting the workers until the last message is handled and, where supported, acknowledged. */
    Duration timeDrain(int messageCount, int workerCount, int handlerMillis);

    /** Returns the p99 of start time minus due time, for messages scheduled at 500 per second with a 500 ms delay. */
    double measureLatenessP99Millis(int messageCount);

    @Override
    default void close() {}

    /** A library that runs in this JVM, so the latency of each call can be measured. */
    interface InProcess extends QueueAdapter {

        /** Returns a blocking operation that schedules the message with the given index, due in an hour. */
        IntConsumer createScheduleOperation(MessageSet messageSet);

        @Override
        default Duration timeSchedule(MessageSet messageSet, int callerCount) {
            return LoadGenerator.runInParallel(messageSet.count(), callerCount, createScheduleOperation(messageSet));
        }
    }

    /** A library that addresses messages by id. The message numbers are shuffled over {@code [0, backlogSize)}. */
    interface IdAddressable extends QueueAdapter {

        /** Stores the messages numbered from 0 to {@code backlogSize - 1}, due in one hour or more. */
        default void createBacklog(int backlogSize) {
            timeBulkSchedule(MessageSet.of(backlogSize));
        }

        Duration timeCancel(MessageSet messageSet, int backlogSize, int callerCount);

        Duration timeReschedule(MessageSet messageSet, int backlogSize, int callerCount);
    }
}
