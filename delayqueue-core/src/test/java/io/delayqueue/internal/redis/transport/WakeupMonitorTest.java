package io.delayqueue.internal.redis.transport;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.internal.support.DelayScheduler;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Tests {@link WakeupMonitor} in virtual time, with two masters. */
class WakeupMonitorTest implements DelayScheduler, WakeupMonitor.Requests {

    private final PriorityQueue<Task> tasks = new PriorityQueue<>(Comparator.comparingLong(Task::dueAtNanos));
    private final List<WakeupMonitor> monitors = new ArrayList<>();
    private final Set<String> silentHashTags = new HashSet<>();
    private CompletableFuture<Boolean> heartbeatReply = CompletableFuture.completedFuture(true);
    private WakeupMonitor monitor;
    private long nowNanos;
    private long clockOffsetMillis;
    private int probeCount;
    private int wakeupCount;

    private record Task(long dueAtNanos, Runnable action) {}

    @Override
    public long nanoTime() {
        return nowNanos;
    }

    @Override
    public void schedule(long delayNanos, Runnable task) {
        tasks.add(new Task(nowNanos + delayNanos, task));
    }

    @Override
    public List<String> listHashTags() {
        return List.of("first", "second");
    }

    @Override
    public void publishProbe(String hashTag) {
        probeCount++;
        long masterTimeMillis = nowNanos / 1_000_000 + clockOffsetMillis;
        if (!silentHashTags.contains(hashTag)) {
            schedule(
                    1_000_000, () -> monitors.forEach(receiver -> receiver.onProbeReceived(hashTag, masterTimeMillis)));
        }
    }

    @Override
    public CompletableFuture<Boolean> sendHeartbeat() {
        return heartbeatReply;
    }

    private void advanceMillis(long millis) {
        long endNanos = nowNanos + MILLISECONDS.toNanos(millis);
        while (!tasks.isEmpty() && tasks.peek().dueAtNanos() <= endNanos) {
            Task task = tasks.remove();
            nowNanos = Math.max(nowNanos, task.dueAtNanos());
            task.action().run();
        }
        nowNanos = endNanos;
    }

    private WakeupMonitor startMonitor() {
        WakeupMonitor newMonitor = new WakeupMonitor(this, this, () -> wakeupCount++);
        monitors.add(newMonitor);
        newMonitor.start();
        return newMonitor;
    }

    @BeforeEach
    void startVerifiedMonitor() {
        monitor = startMonitor();
        assertThat(monitor.isReliable()).isFalse();
        advanceMillis(10);
        assertThat(monitor.isReliable()).isTrue();
        wakeupCount = 0;
    }

    @Test
    void instancesShareProbesAndStayReliable() {
        for (int i = 0; i < 19; i++) {
            startMonitor();
            advanceMillis(5);
        }
        probeCount = 0;
        wakeupCount = 0;
        advanceMillis(60_000);
        assertThat(probeCount).isBetween(2 * 60, 2 * 100);
        assertThat(wakeupCount).isZero();
    }

    @Test
    void oneSilentMasterWakesConsumersWithinOneSecondUntilItsProbesArrive() {
        silentHashTags.add("second");
        advanceMillis(1000);
        assertThat(wakeupCount).isEqualTo(1);
        assertThat(monitor.isReliable()).isFalse();
        silentHashTags.clear();
        advanceMillis(2000);
        assertThat(wakeupCount).isEqualTo(2);
        assertThat(monitor.isReliable()).isTrue();
    }

    @Test
    void clockStepWakesConsumersWithinOneSecond() {
        clockOffsetMillis = 5000;
        advanceMillis(1000);
        assertThat(wakeupCount).isPositive();
    }

    @Test
    void lostHeartbeatWakesConsumers() {
        heartbeatReply = CompletableFuture.completedFuture(false);
        advanceMillis(2100);
        assertThat(wakeupCount).isPositive();
    }

    @Test
    void failingHeartbeatEndsReliability() {
        heartbeatReply = new CompletableFuture<>();
        advanceMillis(3100);
        assertThat(monitor.isReliable()).isFalse();
    }

    @Test
    void pauseOfJvmWakesConsumersEvenIfProbesArriveBeforeNextTick() {
        nowNanos += MILLISECONDS.toNanos(1500);
        listHashTags().forEach(hashTag -> monitor.onProbeReceived(hashTag, nowNanos / 1_000_000));
        assertThat(wakeupCount).isPositive();
    }
}
