/** The messages, handler behavior and instance settings that are drawn from a seed. */
@NullMarked
package io.delayqueue.simulation.spec;

import org.jspecify.annotations.NullMarked;
