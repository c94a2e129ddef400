/** The application instances, their handlers and the caller of one scenario. */
@NullMarked
package io.delayqueue.simulation.runtime;

import org.jspecify.annotations.NullMarked;
