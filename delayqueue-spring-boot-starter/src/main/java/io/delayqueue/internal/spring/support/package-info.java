/** Utilities that several packages of the starter share. */
@NullMarked
package io.delayqueue.internal.spring.support;

import org.jspecify.annotations.NullMarked;
