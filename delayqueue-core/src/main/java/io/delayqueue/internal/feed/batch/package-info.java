/** Moves items from Redis data structures into the engine in leased batches. Used by all feeds except key expiry. */
@NullMarked
package io.delayqueue.internal.feed.batch;

import org.jspecify.annotations.NullMarked;
