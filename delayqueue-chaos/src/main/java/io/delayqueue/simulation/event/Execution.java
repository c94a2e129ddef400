package io.delayqueue.simulation.event;

import io.delayqueue.simulation.spec.HandlerResult;
import io.delayqueue.simulation.spec.InstanceSpec;
import io.delayqueue.simulation.spec.MessageSpec;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import lombok.Builder;
import org.jspecify.annotations.Nullable;

/**
 * One message's share of a handler call, until the work has ended. The id, group, attempt, times and {@code inDoubt}
 * are those of the {@code Delivery}.
 *
 * @param contextTenant the thread-local value that the interceptor had set
 * @param delayMillis the delay of {@code POSTPONE} and {@code RETRY_AFTER}
 * @param interrupted whether the handler was interrupted, which only a timeout causes
 */
@Builder(toBuilder = true)
public record Execution(
        Interval interval,
        MessageSpec message,
        InstanceSpec instance,
        String id,
        @Nullable String group,
        int attempt,
        long dueAtMillis,
        long scheduledForMillis,
        @Nullable String contextTenant,
        int batchSize,
        HandlerResult result,
        long delayMillis,
        boolean interrupted,
        boolean inDoubt)
        implements Event {

    public long getStartMillis() {
        return interval.start().millis();
    }

    /** Returns the message's own retry delays, or else those of the instance. */
    public List<Duration> getRetryDelays() {
        return Objects.requireNonNullElse(
                message.retryDelays(), instance.settings().retryDelays());
    }

    /** Returns whether it can time out. In a batch, another message may have the instance's timeout. */
    public boolean canTimeOut() {
        return instance.canTimeOut() && (batchSize > 1 || !message.hasLongTimeout());
    }

    @Override
    public String toString() {
        return "Execution[%s #%d id=%s group=%s attempt=%d dueAt=%d scheduledFor=%d %s %s batchSize=%d retries=%d %s delay=%d%s%s]"
                .formatted(
                        interval,
                        message.serial(),
                        id,
                        group,
                        attempt,
                        dueAtMillis,
                        scheduledForMillis,
                        contextTenant,
                        instance.handlerKind(),
                        batchSize,
                        getRetryDelays().size(),
                        result,
                        delayMillis,
                        interrupted ? " interrupted" : "",
                        inDoubt ? " inDoubt" : "");
    }
}
