/** The Redis store and its settings. */
@NullMarked
package io.delayqueue.redis;

import org.jspecify.annotations.NullMarked;
