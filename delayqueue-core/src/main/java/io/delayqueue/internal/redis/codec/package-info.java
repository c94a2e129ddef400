/** Lua script loading, and the encoding of records, script arguments and replies. */
@NullMarked
package io.delayqueue.internal.redis.codec;

import org.jspecify.annotations.NullMarked;
