package io.delayqueue.internal.redis.transport;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.delayqueue.internal.support.DelayScheduler;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import lombok.RequiredArgsConstructor;

/**
 * Verifies that wake-ups from every master reach this instance, and sends the instance's heartbeat. A probe is a message
 * on the wake-up channel with the master's time. An instance requests one only if it has received none recently, so all
 * instances together cause about one per master every 0.7 seconds. Thread-safe.
 */
@RequiredArgsConstructor
final class WakeupMonitor {

    private static final long TICK_NANOS = MILLISECONDS.toNanos(100);
    private static final long PROBE_INTERVAL_NANOS = MILLISECONDS.toNanos(650);

    /** With one tick, this is the second by which a lost wake-up may delay a message. */
    private static final long PROBE_TIMEOUT_NANOS = MILLISECONDS.toNanos(900);

    private static final long PROBE_RETRY_NANOS = MILLISECONDS.toNanos(2000);
    private static final long HEARTBEAT_INTERVAL_NANOS = MILLISECONDS.toNanos(2000);

    /** Below the 4 seconds after which {@code list-instances.lua} omits an instance. */
    private static final long HEARTBEAT_TIMEOUT_NANOS = MILLISECONDS.toNanos(3000);

    /** A larger change of a master's clock offset between two probes counts as a step of its clock. */
    private static final long MAX_OFFSET_CHANGE_MILLIS = 250;

    private final Requests requests;
    private final DelayScheduler scheduler;

    /** Called when wake-ups may have been lost or due times have moved, and when wake-ups become reliable. */
    private final Runnable wakeAll;

    private Map<String, MasterState> statesByHashTag = Map.of();
    private long heartbeatSentAtNanos;
    private long heartbeatExpiresAtNanos;
    private boolean started;
    private boolean closed;
    private volatile boolean verified;
    private volatile long verifiedUntilNanos;

    /** The requests to Redis. None may block or throw. */
    interface Requests {

        /** Returns a hash tag on each master. */
        List<String> listHashTags();

        void publishProbe(String hashTag);

        /** Completes with whether Redis still had this instance's previous heartbeat. */
        CompletableFuture<Boolean> sendHeartbeat();
    }

    private static final class MasterState {
        private long receivedAtNanos;
        private long requestedAtNanos;
        private long clockOffsetMillis;

        MasterState(long nowNanos) {
            receivedAtNanos = nowNanos - PROBE_RETRY_NANOS;
            requestedAtNanos = receivedAtNanos;
        }
    }

    synchronized void start() {
        if (!started) {
            started = true;
            heartbeatExpiresAtNanos = scheduler.nanoTime();
            heartbeatSentAtNanos = heartbeatExpiresAtNanos - HEARTBEAT_INTERVAL_NANOS;
            scheduler.schedule(0, this::runTick);
        }
    }

    /** Returns whether every master's wake-ups were received within the last second. */
    boolean isReliable() {
        return verified && verifiedUntilNanos - scheduler.nanoTime() > 0;
    }

    synchronized void onProbeReceived(String hashTag, long masterTimeMillis) {
        MasterState state = statesByHashTag.get(hashTag);
        if (state != null) {
            long nowNanos = scheduler.nanoTime();
            long clockOffsetMillis = masterTimeMillis - Math.floorDiv(nowNanos, MILLISECONDS.toNanos(1));
            // After a pause of this JVM no tick has detected the timeout.
            if (!isReliable() || Math.abs(clockOffsetMillis - state.clockOffsetMillis) > MAX_OFFSET_CHANGE_MILLIS) {
                setVerified(false);
            }
            state.clockOffsetMillis = clockOffsetMillis;
            state.receivedAtNanos = nowNanos;
            updateVerification(nowNanos);
        }
    }

    private synchronized void runTick() {
        if (closed) {
            return;
        }
        scheduler.schedule(TICK_NANOS, this::runTick);
        long nowNanos = scheduler.nanoTime();
        if (nowNanos - heartbeatSentAtNanos >= HEARTBEAT_INTERVAL_NANOS) {
            heartbeatSentAtNanos = nowNanos;
            refreshMasters(nowNanos);
            // A network thread must not wait for this lock, which is held while requests are sent.
            requests.sendHeartbeat()
                    .thenAccept(known -> scheduler.schedule(0, () -> onHeartbeatStored(known, nowNanos)));
        }
        statesByHashTag.forEach((hashTag, state) -> {
            boolean lastRequestAnswered = state.receivedAtNanos - state.requestedAtNanos >= 0;
            if (nowNanos - state.receivedAtNanos >= PROBE_INTERVAL_NANOS
                    && (lastRequestAnswered || nowNanos - state.requestedAtNanos >= PROBE_RETRY_NANOS)) {
                state.requestedAtNanos = nowNanos;
                requests.publishProbe(hashTag);
            }
        });
        updateVerification(nowNanos);
    }

    private void refreshMasters(long nowNanos) {
        Map<String, MasterState> newStates = new HashMap<>();
        for (String hashTag : requests.listHashTags()) {
            newStates.put(hashTag, statesByHashTag.getOrDefault(hashTag, new MasterState(nowNanos)));
        }
        statesByHashTag = newStates;
    }

    private synchronized void onHeartbeatStored(boolean known, long sentAtNanos) {
        if (!known) {
            // Redis has lost its data, including the consumers' entries that refer to this instance.
            setVerified(false);
        }
        heartbeatExpiresAtNanos = sentAtNanos + HEARTBEAT_TIMEOUT_NANOS;
        updateVerification(scheduler.nanoTime());
    }

    private void updateVerification(long nowNanos) {
        long remainingNanos = statesByHashTag.isEmpty() || closed ? 0 : heartbeatExpiresAtNanos - nowNanos;
        for (MasterState state : statesByHashTag.values()) {
            remainingNanos = Math.min(remainingNanos, state.receivedAtNanos + PROBE_TIMEOUT_NANOS - nowNanos);
        }
        verifiedUntilNanos = nowNanos + remainingNanos;
        setVerified(remainingNanos > 0);
    }

    private void setVerified(boolean newValue) {
        if (verified != newValue) {
            verified = newValue;
            wakeAll.run();
        }
    }

    synchronized void close() {
        closed = true;
        setVerified(false);
    }
}
