/** Processes each order's events in sequence, even when one of them fails and is retried. */
@NullMarked
package io.delayqueue.sample.tracking;

import org.jspecify.annotations.NullMarked;
