/** A job table with a REST admin, as applications build on Quartz. Redis is restored from the table. */
@NullMarked
package io.delayqueue.sample.job;

import org.jspecify.annotations.NullMarked;
