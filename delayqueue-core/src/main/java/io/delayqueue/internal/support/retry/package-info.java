/** Retries of store requests, and logging of their failures. */
@NullMarked
package io.delayqueue.internal.support.retry;

import org.jspecify.annotations.NullMarked;
