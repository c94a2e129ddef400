/** Implements payload serialization on Jackson 2. */
@NullMarked
package io.delayqueue.internal.json.jackson2;

import org.jspecify.annotations.NullMarked;
