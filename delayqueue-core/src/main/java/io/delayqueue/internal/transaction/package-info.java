/** Buffers a transaction's writes and applies them by two-phase commit. */
@NullMarked
package io.delayqueue.internal.transaction;

import org.jspecify.annotations.NullMarked;
