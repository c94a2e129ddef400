package io.delayqueue.internal.consumer;

import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.support.JobStatusRegistry;
import io.delayqueue.internal.support.Ticker;
import java.util.concurrent.ThreadFactory;

/** The resources shared by all consumers of one engine. */
public record EngineContext(
        Store store,
        ConsumerEventLoopGroup eventLoopGroup,
        ThreadFactory workerThreadFactory,
        InFlightBytesLimiter bytesLimiter,
        Ticker ticker,
        JobStatusRegistry jobStatuses) {}
