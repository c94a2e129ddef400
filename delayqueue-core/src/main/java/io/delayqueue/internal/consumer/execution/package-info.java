/**
 * Executes claimed messages: worker threads, handler invocation, dispositions and poison message detection. Start at
 * {@link io.delayqueue.internal.consumer.execution.DeliveryAttempt}. This package sends no request to the store and
 * does not depend on its parent package, which provides the event loop.
 */
@NullMarked
package io.delayqueue.internal.consumer.execution;

import org.jspecify.annotations.NullMarked;
