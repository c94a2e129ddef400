package io.delayqueue.simulation.spec;

import java.time.Duration;
import java.util.List;
import lombok.Builder;
import org.jspecify.annotations.Nullable;

/**
 * One scheduled payload with its options. An option of 0 is not set.
 *
 * @param serial the payload; unique in a scenario, and ascending in call order
 * @param offsetMillis the requested time relative to the call
 * @param absolute whether the time is passed to {@code at} instead of {@code after}
 * @param retryDelays the message's own retry delays, or null
 * @param hasLongTimeout whether the message has its own timeout, which no execution reaches
 * @param behaviors the behavior of each execution in turn; later executions return
 * @param callbackFails whether the first call of the dead listener throws
 */
@Builder(toBuilder = true)
public record MessageSpec(
        int serial,
        String id,
        @Nullable String group,
        String tenant,
        long offsetMillis,
        boolean absolute,
        boolean ifAbsent,
        long expiryMillis,
        long maxWaitMillis,
        @Nullable List<Duration> retryDelays,
        boolean hasLongTimeout,
        @Nullable SeriesSpec series,
        List<Behavior> behaviors,
        boolean callbackFails) {

    public Behavior getBehavior(int executionIndex) {
        return executionIndex < behaviors.size() ? behaviors.get(executionIndex) : Behavior.RETURN;
    }

    @Override
    public String toString() {
        return "#" + serial + " id=" + id + " " + tenant
                + (group != null ? " group=" + group : "")
                + (absolute ? " at=" : " after=") + offsetMillis
                + (ifAbsent ? " ifAbsent" : "")
                + (expiryMillis > 0 ? " expiry=" + expiryMillis : "")
                + (maxWaitMillis > 0 ? " maxWait=" + maxWaitMillis : "")
                + (retryDelays != null ? " retryDelays=" + retryDelays : "")
                + (hasLongTimeout ? " longTimeout" : "")
                + (series != null ? " " + series : "")
                + (callbackFails ? " callbackFails " : " ") + behaviors;
    }
}
