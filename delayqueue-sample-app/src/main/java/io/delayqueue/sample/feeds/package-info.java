/** Imports messages from lists, sorted sets, key expiry and RDelayedQueue, without changes to their producers. */
@NullMarked
package io.delayqueue.sample.feeds;

import org.jspecify.annotations.NullMarked;
