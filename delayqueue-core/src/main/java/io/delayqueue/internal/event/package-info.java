/** Publishes delivery failures to event listeners and to the log. Internal API. */
@NullMarked
package io.delayqueue.internal.event;

import org.jspecify.annotations.NullMarked;
