/** Metrics, tracing and health. */
@NullMarked
package io.delayqueue.internal.spring.telemetry;

import org.jspecify.annotations.NullMarked;
