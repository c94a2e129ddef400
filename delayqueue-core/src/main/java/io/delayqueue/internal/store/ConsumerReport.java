package io.delayqueue.internal.store;

import org.jspecify.annotations.Nullable;

/**
 * The status that a consumer periodically stores for the admin API.
 *
 * @param workersBusy whether all workers were busy for most of the time since the previous report
 * @param commonError the most frequent error of the recent attempts if their failure rate is high, else null
 * @param stuckHandlers replaces those of the consumer's previous report
 */
public record ConsumerReport(
        String consumerId, boolean workersBusy, @Nullable String commonError, StuckHandlerReport stuckHandlers) {}
