/** The key-expiry feed, which creates messages from Redis keyspace notifications. */
@NullMarked
package io.delayqueue.internal.feed.expiry;

import org.jspecify.annotations.NullMarked;
