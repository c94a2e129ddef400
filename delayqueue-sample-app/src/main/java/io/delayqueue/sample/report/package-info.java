/** Writes a report every night, on one instance only. */
@NullMarked
package io.delayqueue.sample.report;

import org.jspecify.annotations.NullMarked;
