/** Reconciles the schedules stored in Redis with the application's {@code @Recurring} rules. */
@NullMarked
package io.delayqueue.internal.spring.recurring;

import org.jspecify.annotations.NullMarked;
