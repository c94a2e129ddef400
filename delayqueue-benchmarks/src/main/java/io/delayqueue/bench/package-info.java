/** Benchmarks delayqueue against RDelayedQueue, BullMQ and db-scheduler, in alternating rounds on one machine. */
@NullMarked
package io.delayqueue.bench;

import org.jspecify.annotations.NullMarked;
