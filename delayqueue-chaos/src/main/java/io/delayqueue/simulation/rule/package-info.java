/**
 * The rules that an event log must satisfy. A rule must hold however slow the machine is: it relies on happens-before
 * order and on lower bounds of time, and never on how soon something happens.
 */
@NullMarked
package io.delayqueue.simulation.rule;

import org.jspecify.annotations.NullMarked;
