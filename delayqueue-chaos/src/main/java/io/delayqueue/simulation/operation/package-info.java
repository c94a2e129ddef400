/** The caller's operations. Each one draws its parameters from a seed, and records what it observes. */
@NullMarked
package io.delayqueue.simulation.operation;

import org.jspecify.annotations.NullMarked;
