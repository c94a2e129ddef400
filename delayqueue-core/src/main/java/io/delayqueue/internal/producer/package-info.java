/** Validates and encodes service calls, and writes them to the store in batches. Internal API. */
@NullMarked
package io.delayqueue.internal.producer;

import org.jspecify.annotations.NullMarked;
