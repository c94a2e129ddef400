/** Validation, log text, clocks and other helpers that depend on no other package of this project. */
@NullMarked
package io.delayqueue.internal.support;

import org.jspecify.annotations.NullMarked;
