package io.delayqueue.chaos;

import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A command that the harness sends to a node (a {@link NodeMain} JVM) as a line on its standard input. */
enum ControlCommand {
    DOWNSTREAM_UNAVAILABLE,
    DOWNSTREAM_AVAILABLE,
    SCHEDULE_BACKLOG,
    SCHEDULE_SLOW_MESSAGES,
    SCHEDULE_POISON_MESSAGE,
    HALT_AFTER_COMMIT,
    HALT_BEFORE_ROLLBACK,
    INTERRUPT_THREADS,
    FILL_HEAP;

    private static final int MIN_BLOCK_BYTES = 256;

    /** Returns the line that the node prints after executing this command. */
    String getCompletionLine() {
        return "done: " + this;
    }

    void execute(RecordingProducer producer) throws InterruptedException {
        switch (this) {
            case DOWNSTREAM_UNAVAILABLE, DOWNSTREAM_AVAILABLE ->
                DownstreamOutageScenario.setDownstreamUnavailable(this == DOWNSTREAM_UNAVAILABLE);
            case SCHEDULE_BACKLOG -> DownstreamOutageScenario.scheduleBacklog(producer);
            case SCHEDULE_SLOW_MESSAGES -> SlowHandlerScenario.scheduleSlowMessages(producer);
            case SCHEDULE_POISON_MESSAGE -> PoisonMessageScenario.schedulePoisonMessage(producer);
            case HALT_AFTER_COMMIT, HALT_BEFORE_ROLLBACK ->
                TransactionScenario.haltAfterPreparePhase(producer, this == HALT_AFTER_COMMIT);
            case INTERRUPT_THREADS -> interruptThreads();
            case FILL_HEAP -> {
                fillHeap();
                // Allows NodeMain's uncaught-exception handler to halt the JVM before completion is reported.
                Thread.sleep(500);
            }
        }
    }

    /** Interrupts the library's threads and the workload threads every 50 ms for one second. */
    private static void interruptThreads() throws InterruptedException {
        for (int i = 0; i < 20; i++) {
            Thread.getAllStackTraces().keySet().stream()
                    .filter(thread -> thread.getName().startsWith("delayqueue")
                            || thread.getName().equals(Workload.THREAD_NAME))
                    .forEach(Thread::interrupt);
            Thread.sleep(50);
        }
    }

    /** Exhausts the heap for 300 ms, so that other threads get an OutOfMemoryError. */
    @SuppressWarnings("ReachabilityFenceUsage") // The first fence only loads a class; nothing throws before the second.
    private static void fillHeap() {
        List<byte[]> retainedBlocks = new ArrayList<>(1 << 16);
        // Class loading allocates, so every class that the loop uses is loaded before the heap is full.
        long exhaustionDurationNanos = TimeUnit.MILLISECONDS.toNanos(300);
        long exhaustedSinceNanos = System.nanoTime();
        Reference.reachabilityFence(retainedBlocks);
        int blockBytes = 1 << 20;
        while (blockBytes > MIN_BLOCK_BYTES || System.nanoTime() - exhaustedSinceNanos < exhaustionDurationNanos) {
            try {
                retainedBlocks.add(new byte[blockBytes]);
            } catch (OutOfMemoryError e) {
                if (blockBytes > MIN_BLOCK_BYTES) {
                    blockBytes /= 64;
                    exhaustedSinceNanos = System.nanoTime();
                }
            }
        }
        Reference.reachabilityFence(retainedBlocks);
    }
}
