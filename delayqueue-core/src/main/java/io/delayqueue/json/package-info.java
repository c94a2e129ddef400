/** Payload codecs for Jackson 2 and Jackson 3, which read each other's JSON. */
@NullMarked
package io.delayqueue.json;

import org.jspecify.annotations.NullMarked;
