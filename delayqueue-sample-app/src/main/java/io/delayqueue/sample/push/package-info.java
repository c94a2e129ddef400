/** Sends push notifications that expire if they cannot be delivered in time. */
@NullMarked
package io.delayqueue.sample.push;

import org.jspecify.annotations.NullMarked;
