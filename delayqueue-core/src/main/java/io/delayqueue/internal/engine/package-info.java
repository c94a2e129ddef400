/** Manages the lifecycle of handlers, consumers and feeds. Internal API. */
@NullMarked
package io.delayqueue.internal.engine;

import org.jspecify.annotations.NullMarked;
