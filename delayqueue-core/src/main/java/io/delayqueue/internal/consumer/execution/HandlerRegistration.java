package io.delayqueue.internal.consumer.execution;

import io.delayqueue.DelayQueueEvent;
import io.delayqueue.DelayQueueInterceptor;
import io.delayqueue.DelayQueueMeter;
import io.delayqueue.GroupOrder;
import io.delayqueue.PayloadCodec;
import io.delayqueue.QueueSettings;
import io.delayqueue.RateLimit;
import io.delayqueue.internal.store.BatchClaimOptions;
import io.delayqueue.internal.store.ClaimRequest;
import io.delayqueue.internal.store.GroupClaimOptions;
import io.delayqueue.internal.store.RateLimitParams;
import io.delayqueue.internal.support.MethodOverrides;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A queue's handler together with its resolved settings and collaborators.
 *
 * @param reader deserializes payloads as the handler's payload type
 * @param interceptors outermost first
 */
public record HandlerRegistration(
        HandlerDefinition definition,
        HandlerInvoker invoker,
        QueueSettings settings,
        PayloadCodec.Reader reader,
        List<DelayQueueInterceptor> interceptors,
        List<Consumer<DelayQueueEvent>> listeners,
        DelayQueueMeter meter) {

    public String getQueueCode() {
        return definition.queueCode();
    }

    /** Returns the maximum number of messages per handler invocation. */
    public int getBatchSize() {
        return definition.batchHandler() ? settings.batchSize() : 1;
    }

    /** Returns whether a group's later messages wait until a failed message's retries have finished. */
    static boolean hasStrictGroupOrder(QueueSettings settings) {
        return settings.groupConcurrency() == 1 && settings.groupOrder() == GroupOrder.STRICT;
    }

    /** Returns how messages form batches, or null if each runs alone. */
    public @Nullable BatchClaimOptions createBatchOptions() {
        if (getBatchSize() == 1) {
            return null;
        }
        boolean requiresEqualHeaders = !interceptors.stream()
                .allMatch(interceptor -> MethodOverrides.overridesMethod(
                        interceptor.getClass(), DelayQueueInterceptor.class, "aroundBatch"));
        return new BatchClaimOptions(getBatchSize(), settings.batchWait(), requiresEqualHeaders, 0);
    }

    /** Creates the claim request for one partition, with a limit of 0. The caller sets the limit for each request. */
    public ClaimRequest createClaimRequest(int partitionIndex, int partitionCount) {
        RateLimit rateLimit = settings.rateLimit();
        RateLimitParams rateParams = RateLimitParams.of(rateLimit, partitionIndex, partitionCount);
        BatchClaimOptions batchOptions = createBatchOptions();
        int permitsPerPeriod =
                rateLimit == null ? 0 : RateLimitParams.countWholePermits(rateLimit, partitionIndex, partitionCount);
        if (batchOptions != null && !batchOptions.maxWait().isZero() && permitsPerPeriod > 1) {
            rateParams = rateParams.allowBurst(Math.min(batchOptions.size(), permitsPerPeriod));
            batchOptions = batchOptions.withPermitsPerPeriod(permitsPerPeriod);
        }
        return ClaimRequest.of(0, settings.lease())
                .withExpireAfter(settings.expireAfter())
                .withDeadLetterCallbacks(definition.hasDeadLetterCallback())
                .withRateLimit(rateParams)
                .withBatchOptions(batchOptions)
                .withGroupOptions(new GroupClaimOptions(
                        settings.groupConcurrency(),
                        hasStrictGroupOrder(settings),
                        RateLimitParams.of(settings.groupRateLimit(), 0, 1),
                        1,
                        false));
    }
}
