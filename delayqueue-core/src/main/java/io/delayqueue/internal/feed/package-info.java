/** Runs feeds, which move items that other programs write to Redis into queues. Subpackages implement the kinds. */
@NullMarked
package io.delayqueue.internal.feed;

import org.jspecify.annotations.NullMarked;
