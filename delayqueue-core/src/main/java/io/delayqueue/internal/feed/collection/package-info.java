/** Feeds from Redis lists and sorted sets. */
@NullMarked
package io.delayqueue.internal.feed.collection;

import org.jspecify.annotations.NullMarked;
