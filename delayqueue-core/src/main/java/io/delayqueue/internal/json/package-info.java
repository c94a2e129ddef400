/** Payload serialization and validation, shared by the Jackson 2 and Jackson 3 codecs. */
@NullMarked
package io.delayqueue.internal.json;

import org.jspecify.annotations.NullMarked;
