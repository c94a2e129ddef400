/**
 * The seeded simulation. It draws scenarios that combine message options, handler kinds, handler behavior, settings and
 * operations, runs them on the real engine and a real Redis, and checks what handlers and callers observed.
 *
 * <p>To cover a feature, add a class to {@code operation} and list it in {@code ScenarioGenerator}; to check a
 * guarantee, add a class to {@code rule} and list it in {@code Checker}.
 */
@NullMarked
package io.delayqueue.simulation;

import org.jspecify.annotations.NullMarked;
