/** Sends webhooks to a rate-limited partner, and retries failures with increasing delays. */
@NullMarked
package io.delayqueue.sample.webhook;

import org.jspecify.annotations.NullMarked;
