/** The public API of feeds, which create messages from an RDelayedQueue, a list, a sorted set or expiring keys. */
@NullMarked
package io.delayqueue.feed;

import org.jspecify.annotations.NullMarked;
