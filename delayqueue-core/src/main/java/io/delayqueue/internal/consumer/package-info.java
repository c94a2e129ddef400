/**
 * The consumer's event loop: claims due messages, renews leases and sends settlements to the store. Start at
 * {@code QueueConsumer}. Handlers run in the {@code execution} subpackage. Internal API.
 */
@NullMarked
package io.delayqueue.internal.consumer;

import org.jspecify.annotations.NullMarked;
