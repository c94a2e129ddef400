/** The Redis implementation of the store contract: queues, partitions and the queue registry. */
@NullMarked
package io.delayqueue.internal.redis;

import org.jspecify.annotations.NullMarked;
