/** Computes the fire times of recurring messages, in epoch milliseconds. */
@NullMarked
package io.delayqueue.internal.recurrence;

import org.jspecify.annotations.NullMarked;
