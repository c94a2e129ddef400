/** Implements payload serialization on Jackson 3. Loaded only if Jackson 3 is on the class path. */
@NullMarked
package io.delayqueue.internal.json.jackson3;

import org.jspecify.annotations.NullMarked;
