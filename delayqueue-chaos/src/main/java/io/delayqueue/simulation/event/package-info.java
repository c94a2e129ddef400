/** What handlers, listeners and the caller observe, ordered by one logical clock. */
@NullMarked
package io.delayqueue.simulation.event;

import org.jspecify.annotations.NullMarked;
