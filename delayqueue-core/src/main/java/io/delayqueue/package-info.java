/** The public API: the types that applications call and implement. */
@NullMarked
package io.delayqueue;

import org.jspecify.annotations.NullMarked;
