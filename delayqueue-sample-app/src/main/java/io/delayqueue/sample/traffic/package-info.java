/** Generates synthetic traffic for the dashboard when the {@code demo} profile is active. */
@NullMarked
package io.delayqueue.sample.traffic;

import org.jspecify.annotations.NullMarked;
