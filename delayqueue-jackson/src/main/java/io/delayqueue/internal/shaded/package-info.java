/** Payload serialization on a relocated copy of Jackson 2. Not part of the API. */
@NullMarked
package io.delayqueue.internal.shaded;

import org.jspecify.annotations.NullMarked;
