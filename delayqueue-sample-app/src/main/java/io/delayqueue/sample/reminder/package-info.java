/** Sends a reminder months ahead, at a local time. */
@NullMarked
package io.delayqueue.sample.reminder;

import org.jspecify.annotations.NullMarked;
