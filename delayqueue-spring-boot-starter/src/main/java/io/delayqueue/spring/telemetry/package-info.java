/** Auto-configuration of metrics, tracing and the health indicator. */
@NullMarked
package io.delayqueue.spring.telemetry;

import org.jspecify.annotations.NullMarked;
